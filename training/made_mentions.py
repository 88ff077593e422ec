"""Labelled mentions for fitting the decider, all from train files or made from catalogue labels."""

import random
import re
import string

import numpy as np

from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.indexer.catalogue.analysis import MINOR_WORDS
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.textio.tokens import spaced_out, without_qualifier
from training.documents import Record
from training.spelling_examples import mistype

Labelled = list[tuple[str, str]]


def linked_mentions(documents: list[Record], excluded: set[str]) -> Labelled:
    """Mentions as running text has them."""
    found = {
        (document["text"][span["start"] : span["end"]], span["gold"])
        for document in documents
        for span in document["mentions"]
        if span.get("gold") and span["gold"] not in excluded
    }
    return sorted(found)


def is_phrase(title: str, gold: str) -> bool:
    """Tell whether a title translates a common noun of several words, like `Washing machine`."""
    first, *rest = (english := english_title(gold)).split()
    plain = all(word.isalpha() and word.islower() for word in rest)
    return bool(rest) and plain and first != "List" and title != english


def branded(
    phrases: Labelled, similar: list[list[str]], brands: list[str], rng: random.Random
) -> tuple[list[str], Labelled]:
    """Return labels as a shop has them, a brand before each of several like things, and mentions.

    One mention in six names a thing that the labels lack.
    """
    labels, mentions = [], []
    for (title, gold), others, brand in zip(phrases, similar, brands, strict=True):
        size = rng.choice(["", "", f" {rng.randrange(2, 900)}", f" {rng.randrange(1, 99)} cm"])
        right = f"{brand} {english_title(gold)}{size}"
        labels += [label for other in others if (label := f"{brand} {other}{size}") != right]
        labels += [right] * (rng.random() > 1 / 6)
        words = rng.sample([brand, without_qualifier(title).lower()], 2)
        mentions.append((" ".join(words) + size * (rng.random() < 0.5), right))
    return list(dict.fromkeys(labels)), mentions


def reworded_labels(
    catalogue: Catalogue, count: int, excluded: set[str], rng: random.Random
) -> Labelled:
    """Labels as people shorten and mistype them, for entities of every degree of fame."""
    size = len(catalogue.entities)
    rows = [
        rng.randrange(size) if rng.random() < 0.4 else int(size ** rng.uniform(0.4, 1)) - 1
        for _ in range(count)
    ]
    ids, labels = (catalogue.field(column, np.array(rows)) for column in ("id", "label"))
    return [
        (_reworded(spaced_out(label), row < max(size // 100, 5000), rng), id_)
        for row, id_, label in zip(rows, ids, labels, strict=True)
        if id_ not in excluded
    ]


def numbered_labels(
    catalogue: Catalogue, count: int, excluded: set[str], rng: random.Random
) -> Labelled:
    """Labels with a number changed, which then name nothing, or another entity."""
    rows = np.array(rng.sample(range(min(len(catalogue.entities), 500_000)), 30 * count))
    labelled = []
    for label in catalogue.field("label", rows):
        changed = re.sub(
            r"\d(?!\d)",
            lambda digit: str((int(digit[0]) + rng.randrange(1, 10)) % 10),
            label,
            count=1,
        )
        if changed != label and len(label.split()) > 1:
            labelled.append((changed, "dbr:" + changed.replace(" ", "_")))
    return [pair for pair in labelled if pair[1] not in excluded][:count]


def abbreviated_labels(catalogue: Catalogue, count: int, rng: random.Random) -> Labelled:
    """Long labels with their acronyms, for catalogues that hold only the acronym."""
    rows = np.array(rng.sample(range(500_000, len(catalogue.entities)), 12 * count))
    labels = catalogue.field("label", rows)
    pairs = [
        (label, "".join(word[0] for word in label.split() if word[0].isupper())) for label in labels
    ]
    return [pair for pair in pairs if len(pair[1]) >= 3 and "," not in pair[0]][:count]


def stray_cells(count: int, rng: random.Random) -> Labelled:
    """Numbers, dates and codes, which turn up in columns of names and name nothing."""
    shapes = ["9", "9", "99", "999", "9999", "9.9", "9/9", "99-99", "9999-99-99", "99%", "A", "a"]
    shapes += ["A9", "A-99", "a/a", "A/A", "A-A", "aa", "aaa", "9a"]
    pools = {"9": "1112223456789", "A": string.ascii_uppercase, "a": string.ascii_lowercase}
    return [
        ("".join(rng.choice(pools.get(mark, mark)) for mark in rng.choice(shapes)), "")
        for _ in range(count)
    ]


def _reworded(label: str, famous: bool, rng: random.Random) -> str:
    words = without_qualifier(label).split()
    main = [word for word in words if word.lower() not in MINOR_WORDS and word[0].isalpha()]
    long = [place for place, word in enumerate(words) if len(word) > 4 and word.isalpha()]
    way = rng.choice(["as it is", "mistyped", "mistyped", "initial", "shuffled", "joined"])
    if famous and len(main) >= 3 and rng.random() < 0.6:
        return "".join(word[0] for word in main).upper()
    if way == "mistyped" and long:
        place = rng.choice(long)
        words[place] = mistype(words[place], rng)
    elif way == "initial" and len(main) == len(words) > 1:
        words[0] = words[0][0] + "."
    elif way == "shuffled" and len(main) > 1:
        words = [word for word in words[1:] + words[:1] if word.lower() not in MINOR_WORDS]
    elif way == "joined" and len(words) > 1:
        words[:2] = [words[0] + words[1].lower()]
    else:
        return label
    return " ".join(words)


def some(items: list, count: int, rng: random.Random) -> list:
    return rng.sample(items, min(count, len(items)))
