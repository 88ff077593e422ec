"""What the decider learns from users' kinds of catalogue: terms, places, people and firms.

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
_PEOPLE = [6, 12, 12, 30, 30, 80, 150, 400]
_TINY = [3, 3, 4, 6, 10, 20, 40, 90]
_LABEL_LANGUAGES = {"shop": ["de", "ja"], "unicode-names": ["zh", "ru"], "eurovoc": ["fr", "de"]}
_PERSON_SEPARATORS = {"ja": "・", "zh": "·"}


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
    yield from _people(read_rows(folder / "words" / "person-names.train.tsv.gz"), rng)
    yield from _firms(full, read_rows(folder / "words" / "legal-forms.tsv.gz"), rng)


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


def _people(rows: list[dict[str, str]], rng: random.Random) -> Iterator[Course]:
    """Lists of people who share given names and have like surnames."""
    by_language = defaultdict(list)
    for row in rows:
        if is_for_decider(row["english"]) and row["english"].isalpha():
            by_language[row["lang"]].append((row["english"].title(), row["mention"].title()))
    for language, words in sorted(by_language.items()):
        for size in _PEOPLE:
            given, start = (
                some(words, 3 + size // 20, rng),
                rng.randrange(max(len(words) - 3 * size, 1)),
            )
            surnames = some(sorted(words)[start : start + 3 * size], size, rng)
            people = [[*some(given, rng.choice([1, 2]), rng), surname] for surname in surnames]
            people += [[rng.choice(given), person[-1]] for person in people[: size // 6]]
            names = [[" ".join(side) for side in zip(*person, strict=True)] for person in people]
            separator = _PERSON_SEPARATORS.get(language, " ")
            asked = [
                (own.replace(" ", separator) if rng.random() < 0.8 else english, english)
                for english, own in names
            ]
            yield Course(list_index([english for english, _ in names]), asked, 0.35)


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


def _as_typed(text: str, rng: random.Random) -> str:
    singular = text[:-1] if text.endswith("s") else text + "s" * text[-1:].islower()
    return rng.choice([text, text, text.lower(), singular])
