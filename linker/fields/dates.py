"""Dates of any precision. One that can be read in several ways is read in all of them."""

import re
from collections.abc import Sequence
from datetime import date, timedelta

import numpy as np
import regex

from pivotlink.linker.fields.cldr import months_named
from pivotlink.linker.fields.values import Verdicts

Period = tuple[int, int]  # its first and last day, written as yyyymmdd

_TIME = re.compile(r"[T\s]\d{1,2}:\d\d.*")
_YEARS = re.compile(r"(\d{4})\s*[-–—/]\s*(\d{4})")
_PACKED = re.compile(r"(\d{4})(\d\d)(\d\d)")
_WORD = regex.compile(r"[\p{L}\p{M}]{3,}")
_ROUGHLY = re.compile(r"(?i)^(c|ca|circa|about|around|um|vers)\b|[~?]")
_OPEN_ENDED = re.compile(r"(?i)\b(before|after|bce?|century)\b|[<>]|^-")
_EXCEL_EPOCH = date(1899, 12, 30)


def periods(text: str) -> list[Period]:
    """Return every period that a text may mean: none if it is no date."""
    text = _TIME.sub("", text).removesuffix(".0")
    if len(text) > 60 or _OPEN_ENDED.search(text):
        return []
    if years := _YEARS.fullmatch(text):
        return [(int(years[1]) * 10_000, int(years[2]) * 10_000 + 9999)]
    if len(text) == 5 and text.isdecimal():  # a spreadsheet's count of days
        text = str(_EXCEL_EPOCH + timedelta(int(text)))
    if packed := _PACKED.fullmatch(text):
        return periods("-".join(packed.groups())) + periods(f"{text[:2]}/{text[2:4]}/{text[4:]}")
    numbers = re.findall(r"\d+", text)
    named = {month for word in _WORD.findall(text) for month in months_named(word)}
    if len(numbers) == 1 and not named and len(numbers[0]) in (3, 4):
        year, slack = int(numbers[0]), 5 * bool(_ROUGHLY.search(text))
        last = year + 9 * text.endswith("0s")
        return [((year - slack) * 10_000, (last + slack) * 10_000 + 9999)]
    return sorted({one for parts in _orders(numbers, named) for one in _spelled(*parts)})


def _orders(numbers: list[str], named: set[int]) -> list[tuple[str, int, int]]:
    """Return each way to take the numbers as a year, a month and a day, which may be 0."""
    if not numbers or max(map(len, numbers)) > 4:
        return []
    ways = []
    for year, *rest in (numbers, [numbers[-1], *numbers[:-1]]):
        others = list(map(int, rest))
        if named and len(others) < 2:
            ways += [(year, month, sum(others)) for month in named if others or len(year) > 2]
        elif len(others) == 1 and len(year) == 4:
            ways.append((year, others[0], 0))
        elif len(others) == 2:
            ways.append((year, others[0], others[1]))
            if len(numbers[0]) < 3 and year == numbers[-1]:
                ways.append((year, others[1], others[0]))
    return ways


def _spelled(year: str, month: int, day: int) -> list[Period]:
    if month > 12 or day > 31 or (day and not month) or len(year) < 2:
        return []
    years = [int(year)] if len(year) > 2 else [hundred + int(year) for hundred in (1900, 2000)]
    start, end = month * 100 + day, (month or 99) * 100 + (day or 99)
    return [(one * 10_000 + start, one * 10_000 + end) for one in years]


class Dates:
    kind = "dates"

    def __init__(self, terms: Sequence[str]) -> None:
        read = list(map(periods, terms))
        rows = [(term, *period) for term, own in enumerate(read) for period in own]
        self._terms, self._firsts, self._lasts = np.array(rows, np.int64).reshape(-1, 3).T
        self._unread = np.flatnonzero([not own for own in read])
        # Registers write the first of January where they know only the year.
        self._is_new_year = self._lasts % 10_000 == 101

    def compare(self, value: str) -> Verdicts | None:
        if not (own := periods(value)):
            return None
        agrees, may = np.zeros((2, len(self._terms)), bool)
        for first, last in own:
            agrees |= (self._firsts <= last) & (first <= self._lasts)
            same_year = self._firsts // 10_000 == first // 10_000
            may |= same_year & (self._is_new_year | (last % 10_000 == 101))
        return Verdicts(np.unique(self._terms[agrees]), np.union1d(self._terms[may], self._unread))
