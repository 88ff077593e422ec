"""What the decider learns from users' kinds of catalogue: terms, places and organisations.

Only concepts that the rehearsal's term model has not seen are asked for.
"""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Selection
from training.catalogues import list_index, small_index, write_rows
from training.courses import Course
from training.made_mentions import Labelled, reworded_labels, some, stray_cells
from training.splits import (
    CONCEPT_CATALOGUES,
    kept_from_all,
    kept_from_rehearsal,
    qald_entities,
    read_rows,
    taught_catalogues,
)
from training.step import SEED
from training.term_pairs import word_pairs

_HIDDEN = 0.27
_ASKED = {"places": 2500, "map-features": 3200}
_USUALLY_ASKED = 6500
_TINY = [3, 3, 4, 6, 10, 20, 40, 90]
_LABEL_LANGUAGES = {"shop": ["de", "ja"], "unicode-names": ["zh", "ru"], "eurovoc": ["fr", "de"]}


def is_for_decider(english: str) -> bool:
    return kept_from_rehearsal(english) and not kept_from_all(english)


def concept_courses(data: Path, full: Index) -> Iterator[Course]:
    rng, folder = random.Random(SEED), data / "catalogues"
    for name in taught_catalogues():
        yield from _real_courses(folder / name, rng)
    nouns = word_pairs(folder / "words" / "wordnet-nouns.train.tsv.gz")
    nouns = some([pair for pair in nouns if is_for_decider(pair[1])], 9000, rng)
    labels = sorted({english for _, english in nouns})
    yield Course(list_index(labels), nouns[:4000], _HIDDEN)
    yield from _tiny_courses(nouns[4000:], labels, rng)
    yield _common_nouns(full, nouns[5000:], qald_entities(data))


def _real_courses(folder: Path, rng: random.Random) -> Iterator[Course]:
    source, name = folder / "catalogue.tsv.gz", folder.name
    labels = {row["id"]: row["label"] for row in read_rows(source)}
    rows = [row for row in read_rows(folder / "train.tsv.gz") if row["gold"] in labels]
    asked = [(row["mention"], row["gold"]) for row in rows if is_for_decider(labels[row["gold"]])]
    rng.shuffle(asked)
    index, count = small_index(source), _ASKED.get(name, _USUALLY_ASKED)
    yield Course(index, asked[:count], _HIDDEN)
    # As typed by someone who knows the catalogue's language. Trained ids only: no dev label.
    trained = {row["gold"] for row in rows}
    typed = [
        pair for pair in reworded_labels(index.catalogue, 1200, set(), rng) if pair[1] in trained
    ]
    yield Course(index, [(_as_typed(text, rng), gold) for text, gold in typed[:700]], 0.4)
    if name == "organisations":
        yield _articles(index, {gold: labels[gold] for gold in sorted(trained)}, rng)
    if name not in CONCEPT_CATALOGUES:
        return
    for size in (60, 150, 400, 1000):
        chosen = some(asked, size // 3, rng)
        ids = [gold for _, gold in chosen] + some(list(labels), 2 * size // 3, rng)
        entities = np.unique(list(index.catalogue.find_entities(ids).values()))
        yield Course(index, chosen, 0.4, among=Selection(entities))
    by_label = [(text, labels[gold]) for text, gold in asked]
    yield from _tiny_courses(by_label, sorted(labels.values()), rng)
    # A dictionary of other concepts' wordings, which knows some of the words.
    own = [row for row in rows if row["lang"] == "de"]
    lexicon = Lexicon(
        (row["mention"], labels[row["gold"]])
        for row in own
        if not kept_from_rehearsal(labels[row["gold"]])
    )
    wanted = set(asked)
    yield Course(
        index,
        [p for row in own if (p := (row["mention"], row["gold"])) in wanted],
        _HIDDEN,
        [lexicon],
    )
    for language in _LABEL_LANGUAGES.get(name, []):
        yield _in_another_language(rows, labels, asked, language, rng)
    if name == "map-features":
        yield _with_aliases(rows, labels, asked, rng)


def _articles(index: Index, labels: dict[str, str], rng: random.Random) -> Course:
    """A leading article comes and goes."""
    pairs = [(label, gold) for gold, label in labels.items() if label.isascii()]
    dropped = [(label[4:], gold) for label, gold in pairs if label.startswith("The ")]
    added = [(f"The {label}", gold) for label, gold in pairs if not label.startswith("The ")]
    return Course(index, dropped * 3 + some(added, 200, rng), 0.15)


def _in_another_language(
    rows: list[dict[str, str]],
    labels: dict[str, str],
    asked: Labelled,
    language: str,
    rng: random.Random,
) -> Course:
    theirs = {row["gold"]: row["mention"] for row in rows if row["lang"] == language}
    golds = sorted({gold for _, gold in asked if gold in theirs})
    # The data lists like concepts together, so a run of ids has siblings in it.
    ids = sorted(theirs)
    places = {id_: place for place, id_ in enumerate(ids)}
    kept = {id_ for gold in golds for id_ in ids[max(places[gold] - 3, 0) : places[gold] + 4]}
    index = small_index(
        write_rows(language, [("id", "label"), *((id_, theirs[id_]) for id_ in sorted(kept))])
    )
    others = some([pair for pair in asked if pair[1] in theirs], 700, rng)
    return Course(index, [(labels[gold], gold) for gold in golds] + others, _HIDDEN)


def _with_aliases(
    rows: list[dict[str, str]], labels: dict[str, str], asked: Labelled, rng: random.Random
) -> Course:
    aliases = defaultdict(list)
    for row in rows:
        if rng.random() < 0.06 and not {"|", ";"} & set(row["mention"]):
            aliases[row["gold"]].append(row["mention"])
    table = [(id_, label, "|".join(aliases[id_])) for id_, label in labels.items()]
    return Course(
        small_index(write_rows("aliases", [("id", "label", "alias"), *table])),
        asked[-1500:],
        _HIDDEN,
    )


def _tiny_courses(pairs: Labelled, labels: list[str], rng: random.Random) -> Iterator[Course]:
    """Catalogues of a few rows, which lack half of what is asked. Ids are the labels."""
    by_label = defaultdict(list)
    for text, label in pairs:
        by_label[label].append(text)
    for size in _TINY:
        golds = some(sorted(by_label), size + 1, rng)
        listed = golds[: len(golds) // 2]
        asked = [
            (text, gold) for gold in golds for text in some(by_label[gold], 2 + 40 // size, rng)
        ]
        rows = listed + some(labels, size - len(listed), rng)
        yield Course(list_index(rows), asked + stray_cells(3, rng), 0)


def _common_nouns(full: Index, nouns: Labelled, excluded: set[str]) -> Course:
    """Nouns asked of the knowledge base, where their English is a well-known title."""
    pairs = [(text, "dbr:" + english.capitalize().replace(" ", "_")) for text, english in nouns]
    numbers = full.catalogue.find_entities([gold for _, gold in pairs if gold not in excluded])
    known = {gold for gold, number in numbers.items() if full.catalogue.prominence[number] > 0}
    return Course(full, [pair for pair in pairs if pair[1] in known], 0.1)


def _as_typed(text: str, rng: random.Random) -> str:
    singular = text[:-1] if text.endswith("s") else text + "s" * text[-1:].islower()
    return rng.choice([text, text, text.lower(), singular])
