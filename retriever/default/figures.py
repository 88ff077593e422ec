"""Measures, signs and short codes, which words do not tell apart: 2.5 from 5.2, AA from AAA."""

import unicodedata
from collections.abc import Sequence
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import regex

_COST = 8.0  # in log odds
_NUMBER = regex.compile(
    r"((?<!\S)[-−])?(?:(?<![\d/])(\d\d?)[/⁄]([1-9]\d?)(?![\d/])|(\d{1,15}(?:[.,]\d{1,15}){0,5}))"
)
_SIGN = regex.compile(r"(?<=\w)[-+−](?![\w+])")
_SIZE = regex.compile(r"\d[\d.,]*(?: ?[x×*] ?\d[\d.,]*)+")
_CODE = regex.compile(r"\b[A-Z]{1,3}\b|(?<=\d ?)[a-zA-Z]{1,3}\b")
_HAS_FIGURE = regex.compile(rf"\p{{N}}|{_SIGN.pattern}|{_CODE.pattern}")


class _Figures(NamedTuple):
    values: list[set[object]]  # the ways to read each number or sign
    is_plain: bool  # whole numbers only, which the decider compares as words
    sizes: list[list[str]]
    codes: list[str]
    around_codes: list[str]


def has_figures(mention: str) -> bool:
    return bool(_HAS_FIGURE.search(mention))


def figure_log_odds(mention: str, names: Sequence[str]) -> np.ndarray:
    """Return what each name loses for a figure that differs from the mention's."""
    own = _figures(mention)
    return -_COST * np.array([_differ(own, _figures(name)) for name in names])


def _differ(one: _Figures, other: _Figures) -> bool:
    def lacks(first: _Figures, second: _Figures) -> bool:
        return any(all(map(own.isdisjoint, second.values)) for own in first.values)

    if not (one.is_plain and other.is_plain) and lacks(one, other) and lacks(other, one):
        return True
    if one.sizes and other.sizes and one.sizes != other.sizes:
        return True
    # Only among the same words, since another language has other abbreviations.
    is_reworded = one.around_codes != other.around_codes or not any(one.around_codes)
    return not is_reworded and sorted(one.codes) != sorted(other.codes)


@lru_cache(maxsize=4096)
def _figures(written: str) -> _Figures:
    text = unicodedata.normalize("NFKC", regex.sub(r"(?<=\d)(?=\p{No})", " ", written))
    numbers = list(_NUMBER.finditer(text))
    signs = _SIGN.findall(text.replace("−", "-"))
    return _Figures(
        [*map(_readings, numbers), *({sign} for sign in signs)],
        not signs and all(number[0].isdecimal() for number in numbers),
        [regex.findall(r"\d+", size) for size in _SIZE.findall(text)],
        [code.lower() for code in _CODE.findall(text)],
        [regex.sub(r"\W", "", part).casefold() for part in _CODE.split(text)],
    )


def _readings(number: regex.Match[str]) -> set[object]:
    """1,500 is one and a half in some languages."""
    sign = -1 if number[1] else 1
    if number[2]:
        return {sign * Fraction(int(number[2]), int(number[3]))}
    *groups, last = parts = regex.split(r"[.,]", number[4])
    values = [Fraction(int("".join(parts)), 10 ** len(last))] if groups else []
    if all(len(part) == 3 for part in parts[1:]):
        values.append(Fraction(int("".join(parts))))
    return {sign * value for value in values}
