"""Quantities, which agree when they are close, and identifiers, which must be the same."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import regex

from pivotlink.linker.fields.values import Verdicts, key_of, places

# Two sources' counts of one thing differ by their dates and methods.
CLOSE, FAR = 0.02, 0.25

_NUMBER = regex.compile(r"\p{Sc}?\s?([-+]?[\d.,]*\d(?:[eE][-+]?\d{1,2})?)\s?[\p{Sc}%]?")
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(\{0}\d{{2,3}})*\{0}\d{{3}}(\{1}\d+)?"
_ADDRESS = re.compile(r"(?i)^(https?://)?(www\.)?")


def quantities(text: str) -> list[float]:
    """Return what a number may be: 1,234 is a little over one, or over a thousand."""
    plain = re.sub(r"(?<=\d)[\s'’](?=\d{3})", "", unicodedata.normalize("NFKC", text))
    if len(plain) > 40 or not (found := _NUMBER.fullmatch(plain.replace("−", "-"))):
        return []
    digits, readings = found[1], set()
    for group, point in (",.", ".,"):
        if re.fullmatch(_GROUPED.format(group, point), digits) or (
            group not in digits and digits.count(point) < 2
        ):
            readings.add(float(digits.replace(group, "").replace(point, ".")))
    return sorted(readings)


class Numbers:
    kind = "numbers"

    def __init__(self, terms: Sequence[str]) -> None:
        read = list(map(quantities, terms))
        self._terms = np.repeat(np.arange(len(read)), list(map(len, read)))
        self._values = np.array([value for own in read for value in own])
        self._unread = np.flatnonzero([not own for own in read])

    def compare(self, value: str) -> Verdicts | None:
        if not (own := quantities(value)):
            return None
        column = np.array(own)[:, None]
        scale = np.maximum(np.maximum(abs(column), abs(self._values)), 1e-30)
        gaps = (abs(self._values - column) / scale).min(axis=0)
        unsure = np.union1d(self._terms[gaps <= FAR], self._unread)
        return Verdicts(np.unique(self._terms[gaps <= CLOSE]), unsure)


def _identifier(text: str) -> str:
    """Spreadsheets drop leading zeros, and add ".0"."""
    return key_of(_ADDRESS.sub("", text).removesuffix(".0")).replace("+", "").lstrip("0") or "0"


class Identifiers:
    kind = "identifiers"

    def __init__(self, terms: Sequence[str]) -> None:
        self._terms_of: dict[str, list[int]] = defaultdict(list)
        for term, text in enumerate(terms):
            for key in self._keys(text):
                self._terms_of[key].append(term)

    def compare(self, value: str) -> Verdicts | None:
        if re.fullmatch(r"\d[.,]\d+E\+\d+", value):  # a spreadsheet has rounded it
            return None
        return Verdicts(
            places([t for key in self._keys(value) for t in self._terms_of.get(key, ())])
        )

    @staticmethod
    def _keys(text: str) -> set[str]:
        """A list's items count, and so does the end of an address such as an IRI."""
        parts = [text, *re.split(r",\s", text)]
        if "://" in text and re.search(r"\d", last := text.rstrip("/").rpartition("/")[2]):
            parts.append(last)
        return set(map(_identifier, parts))
