"""What the term model learns from: concepts, titles and personal names, each with its English."""

from collections.abc import Callable
from pathlib import Path

from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.textio.tokens import without_qualifier
from training.splits import (
    catalogue_pairs,
    read_rows,
    taught_catalogues,
    train_titles,
)

Pairs = list[tuple[str, str]]

# How many times each pair is seen, by source. Catalogues are all other sources.
_PASSES = {"titles": 5.0, "people": 1.5, "nouns": 6.0, "synonyms": 4.0}
_CATALOGUE_PASSES = 8.0


def term_sources(data: Path, is_kept_out: Callable[[str], bool]) -> dict[str, tuple[Pairs, float]]:
    """Return each source's pairs, and how many passes it gets."""
    words = data / "catalogues" / "words"
    sources = {name: catalogue_pairs(data, name) for name in taught_catalogues()}
    sources["nouns"] = word_pairs(words / "wordnet-nouns.train.tsv.gz")
    synonyms = (row["names"].split("|") for row in read_rows(words / "wordnet-english.tsv.gz"))
    sources["synonyms"] = [(other, first) for first, *others in synonyms for other in others]
    sources["people"] = word_pairs(words / "person-names.train.tsv.gz")
    sources = {
        name: [pair for pair in pairs if not is_kept_out(pair[1])]
        for name, pairs in sources.items()
    }
    sources["titles"] = [
        (without_qualifier(title), without_qualifier(english_title(gold)))
        for pairs in train_titles(data).values()
        for title, gold in pairs
    ]
    return {
        name: (differing, _PASSES.get(name, _CATALOGUE_PASSES))
        for name, pairs in sources.items()
        if (differing := [(own, english) for own, english in pairs if own != english])
    }


def word_pairs(path: Path) -> Pairs:
    return [(row["mention"], row["english"]) for row in read_rows(path)]
