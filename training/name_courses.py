"""Made-up lists of people and firms, in which most of a name is shared with others."""

import random
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from rapidfuzz.distance import Indel

from pivotlink.retriever.index.opening import Index
from training.catalogues import list_index
from training.concept_courses import is_for_decider
from training.courses import Course
from training.made_mentions import some
from training.splits import read_rows
from training.step import SEED

Words = list[tuple[str, str]]  # in English, and in one other language

_PEOPLE = [6, 12, 12, 30, 30, 80, 150, 400]
_NEAR_MISSES = [4, 4, 8, 8, 15, 15, 30, 60, 120, 300]
_SAME_SURNAME = 0.75  # from this likeness on, two may be spellings of one name
_SEPARATORS = {"ja": "・", "zh": "·"}


def name_courses(data: Path, full: Index) -> Iterator[Course]:
    rng, folder = random.Random(SEED), data / "catalogues" / "words"
    by_language = defaultdict(list)
    for row in read_rows(folder / "person-names.train.tsv.gz"):
        if is_for_decider(row["english"]) and row["english"].isalpha():
            by_language[row["lang"]].append((row["english"].title(), row["mention"].title()))
    for language, words in sorted(by_language.items()):
        separator = _SEPARATORS.get(language, " ")
        yield from (_people(sorted(words), size, separator, rng) for size in _PEOPLE)
        yield from (_near_misses(words, size, separator, rng) for size in _NEAR_MISSES)
    yield from _firms(full, read_rows(folder / "legal-forms.tsv.gz"), rng)


def _people(words: Words, size: int, separator: str, rng: random.Random) -> Course:
    """People who share given names and have like surnames."""
    given, start = some(words, 3 + size // 20, rng), rng.randrange(max(len(words) - 3 * size, 1))
    surnames = some(words[start : start + 3 * size], size, rng)
    people = [[*some(given, rng.choice([1, 2]), rng), surname] for surname in surnames]
    people += [[rng.choice(given), person[-1]] for person in people[: size // 6]]
    asked = [_asked(person, separator, rng) for person in people]
    return Course(list_index(english for _, english in asked), asked, 0.35)


def _near_misses(words: Words, size: int, separator: str, rng: random.Random) -> Course:
    """Half of the people are not listed, but someone with their given names and a like surname."""
    asked, listed = [], []
    for _ in range(size):
        *given, (surname, _) = person = some(words, rng.choice([2, 3, 3]), rng)
        others = [
            (Indel.normalized_similarity(surname, one), one) for one, _ in some(words, 400, rng)
        ]
        _, other = max(pair for pair in others if pair[0] < _SAME_SURNAME)
        asked.append(_asked(person, separator, rng))
        listed.append(" ".join([*(english for english, _ in given), rng.choice([surname, other])]))
    return Course(list_index(listed), asked, 0)


def _asked(person: Words, separator: str, rng: random.Random) -> tuple[str, str]:
    english, own = zip(*person, strict=True)
    return separator.join(own) if rng.random() < 0.8 else " ".join(english), " ".join(english)


def _firms(full: Index, forms: list[dict[str, str]], rng: random.Random) -> Iterator[Course]:
    """A legal form may be left out or differ. It never makes a match."""
    short = [
        form
        for row in forms
        for form in row["abbreviations"].split(";")
        if form.isascii() and 1 < len(form) < 9
    ]
    english = [
        form
        for row in forms
        if row["lang"] == "en"
        for form in row["abbreviations"].split(";")
        if 1 < len(form) < 9
    ]
    rare = [
        word.title()
        for word in full.catalogue.words[100_000:400_000].to_pylist()
        if word.isascii() and word.isalpha()
    ]
    common = [word.title() for word in full.catalogue.words[200:3000].to_pylist() if word.isalpha()]
    for size in (3, 3, 5, 8, 20, 60, 300, 900):
        usual, trades = (
            rng.sample(english, 3 + size // 20) + rng.sample(short, 1 + size // 20),
            rng.sample(common, 2 + size // 15),
        )
        stems = [
            rng.choice(rare) + rng.choice(["", f" {rng.choice(trades)}"])
            for _ in range(max(2 * size, 30) * 3 // 4)
        ]
        firms = {stem: f"{stem} {rng.choice(usual)}" for stem in stems}
        asked = [
            (rng.choice([stem, label, label.upper(), f"{stem} {rng.choice(usual)}"]), label)
            for stem, label in firms.items()
        ]
        yield Course(
            list_index(list(firms.values())[:size]), asked + asked[:size] * (12 // size), 0
        )
