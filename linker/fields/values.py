"""What all kinds of field share: blanks, lists, and the answer of a comparison."""

import ast
import re
from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol

import numpy as np
import regex

from pivotlink.textio.tokens import clean, fold

NONE = np.empty(0, np.int64)

_SAMPLE = 200
_BLANK = re.compile(r"(?i)[-–—?.\s]*|nan|nat|n[/.]?a\.?|<na>|null|none|unknown|\\N|#[\w/]+[!?]?")
_QUOTED_LIST = re.compile(r"""\[\s*(("[^"\\\n]*"|'[^'\\\n]*')\s*(,\s*|(?=\])))*\]""")
_NOT_A_WORD = regex.compile(r"[^\p{L}\p{N}\p{M}+#]+")


class Verdicts(NamedTuple):
    """The places of the terms that agree with a value, and of those that may. Others contradict."""

    agreeing: np.ndarray
    unsure: np.ndarray = NONE


class Comparer(Protocol):
    """Compares a value with all the terms of a field: the distinct items in its cells."""

    kind: str

    def compare(self, value: str) -> Verdicts | None:
        """Return None for a value that cannot be read as this kind."""


def items_of(cell: str) -> list[str]:
    """Split a cell that may be a list, and leave out what stands for a missing value."""
    is_list = _QUOTED_LIST.fullmatch(cell) and cell.isprintable()
    items = ast.literal_eval(cell) if is_list else re.split(r"[|;\r\n]", cell)
    return [item for item in map(clean, items) if not _BLANK.fullmatch(item)]


def key_of(text: str) -> str:
    """Return a spelling without case, accents, spaces or punctuation."""
    return fold(_NOT_A_WORD.sub("", text))


def mostly(terms: Sequence[str], test: Callable[[str], object], share: float = 0.8) -> bool:
    sample = terms[:: max(1, len(terms) // _SAMPLE)]
    return sum(bool(test(term)) for term in sample) >= share * len(sample) > 0


def places(found: list[int]) -> np.ndarray:
    return np.unique(np.array(found, np.int64))
