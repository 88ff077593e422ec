"""What the entities of one column may have in common.

A trait is a type, a word of a label or the start of a description, being well known, or
a pattern: how the label extends the cell, such as "lake _" for Lake Van under "Van".
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.options import TRAIT_CHARS
from pivotlink.linker.profiles import FUNCTION_WORDS
from pivotlink.textio.tokens import search_words

CELL = "_"  # stands for the cell in a pattern

_FOOTNOTE = re.compile(r"\[[^\]]{1,6}\]")
_DESCRIPTION_WORDS, _DESCRIPTION_CHARS = 12, 300
_MOST_ADDED_WORDS = 5
_WELL_KNOWN = np.log(50)  # among the most popular fiftieth


class Looks(NamedTuple):
    """An entity as a candidate for a cell. `added` has its label's words beyond the cell's."""

    traits: set[str]
    pattern: str  # blank if the label lacks the cell
    added: set[str]
    about: set[str]


def without_footnotes(text: str) -> str:
    return _FOOTNOTE.sub(" ", text).strip(" *†") or text


def looks_of(
    catalogue: Catalogue, cell: list[str], entities: np.ndarray, about: Sequence[str | None]
) -> list[Looks]:
    labels, types = (catalogue.field(one, entities) for one in ("label", "types"))
    are_known = (catalogue.prominence[entities] >= _WELL_KNOWN).tolist()
    return [_looks(cell, *row) for row in zip(labels, types, about, are_known, strict=True)]


def _looks(
    cell: list[str], label: str, types: Sequence[str], description: str | None, is_known: bool
) -> Looks:
    words = search_words(label)
    named, said = telling(words), telling(search_words((description or "")[:_DESCRIPTION_CHARS]))
    traits = {word for word in (*named, *said[:_DESCRIPTION_WORDS]) if not word.isdigit()}
    traits.update(f"type {name}"[:TRAIT_CHARS] for name in types)
    traits.update(["well known"] * is_known)
    return Looks(traits, _pattern(cell, words), set(named) - set(cell), set(said) - set(cell))


def telling(words: Sequence[str]) -> list[str]:
    """Of numbers, only years tell anything."""
    return [w for w in words if w not in FUNCTION_WORDS and (len(w) == 4 or not w.isdigit())]


def is_pattern(trait: str) -> bool:
    return CELL in trait.split() and not trait.startswith("type ")


def filled(pattern: str, cell: Sequence[str]) -> list[str]:
    return pattern.replace(CELL, " ".join(cell)).split()


def _pattern(cell: list[str], label: list[str]) -> str:
    extra = len(label) - len(cell)
    for start in range(extra + 1 if extra <= _MOST_ADDED_WORDS else 0):
        if label[start : start + len(cell)] == cell:
            return " ".join([*label[:start], CELL, *label[start + len(cell) :]])[:TRAIT_CHARS]
    return ""
