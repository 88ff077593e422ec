"""Cells that hold more than a name: "Paris, Texas", or an affiliation with its address."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from pivotlink.linker.fields.cldr import countries_named, subdivisions_named
from pivotlink.linker.fields.countries import Countries
from pivotlink.linker.fields.matching import Field, Match, Matcher, either
from pivotlink.linker.fields.texts import Texts
from pivotlink.linker.fields.values import Verdicts, key_of
from pivotlink.textio.tokens import search_words

_BETWEEN_PARTS = re.compile(r"[,;()\[\]，、；（）،\n]|\s[-–—/]\s")
_WITH_DIGITS = re.compile(r"\S*\d\S*")
_MOST_PARTS, _MOST_WORDINGS = 20, 10
_MOST_QUALIFIER_WORDS, _MOST_WHOLE_WORDS = 5, 12


class Wording(NamedTuple):
    """What is searched for: the whole cell, or a part of it that may be the name."""

    text: str
    is_part: bool = False
    is_one_word: bool = False
    is_before_another: bool = False
    has_qualifier: bool = False
    lacks_address: bool = False


class Cell(NamedTuple):
    wordings: list[Wording]
    qualifiers: list[Match]


def parts_of(text: str) -> list[str]:
    parts = (part.strip(" *") for part in _BETWEEN_PARTS.split(text))
    return [part for part in parts if key_of(_WITH_DIGITS.sub("", part))][:_MOST_PARTS]


def read_cell(text: str, matcher: Matcher, given: Collection[str]) -> Cell:
    """Tell the parts that are values of a field from those that may be the name.

    For the fields that are `given`, the row's own values count instead.
    """
    parts = parts_of(text)
    if len(parts) < 2 or not (fields := matcher.worded_fields()):
        return Cell([Wording(text)], [])
    found = [_values_in(part, fields, len(parts) == 2) if n else [] for n, part in enumerate(parts)]
    names = [place for place, own in enumerate(found) if not own]
    # An unknown qualifier may rule namesakes out, and only things with a place have addresses.
    if (is_bare := len(names) == len(parts)) and (
        (len(parts) == 2 and len(parts[1].split()) < 2) or not any(map(_is_coarse, fields))
    ):
        return Cell([Wording(text)], [])

    wordings = []
    for place in names:
        is_one_word = len(search_words(parts[place])) == 1
        is_before = any(len(parts[other].split()) > 1 for other in names if other > place)
        if not is_one_word or not place or parts[place].isupper():
            wordings.append(Wording(parts[place], True, is_one_word, is_before, False, is_bare))
        if len(parts) > 2 and any(found[place + 1 : place + 2]):  # as a campus is named
            joined = ", ".join(parts[place : place + 2])
            wordings.append(Wording(joined, True, False, is_before, True))
    whole = [Wording(text)] * (len(text.split()) <= _MOST_WHOLE_WORDS)
    values = [own for part in found for own in part]
    qualifiers = _matches(values, len(parts) == 2)
    kept = [match for match in qualifiers if not set(match.fields) & set(given)]
    return Cell(whole + wordings[:_MOST_WORDINGS], kept)


_Value = dict[Field, Verdicts]  # one qualifier, as each field that knows it reads it


def _values_in(part: str, fields: Sequence[Field], is_alone: bool) -> list[_Value]:
    """Read a part as one value, or as two with no comma between them, postcodes aside."""
    words = _WITH_DIGITS.sub("", part).split()
    if len(words) > _MOST_QUALIFIER_WORDS:
        return []
    if whole := _values(" ".join(words), fields):
        return whole
    for cut in range(1, len(words)):
        halves = [_values(" ".join(half), fields) for half in (words[:cut], words[cut:])]
        if all(halves):
            return halves[0] + halves[1]
    if is_alone and len(words) < 3 and not key_of(part).isascii():
        compared = {field: field.comparer.compare(part) for field in fields}
        translated = {field: own for field, own in compared.items() if own and len(own.agreeing)}
        return [translated] if translated else []
    return []


def _values(text: str, fields: Sequence[Field]) -> list[_Value]:
    """A state tells two things: itself, and its country. "Georgia" tells one of two."""
    if len(key_of(text)) < 2 or (len(key_of(text)) < 4 and text.islower() and text.isascii()):
        return []
    countries, states = countries_named(text), subdivisions_named(text)
    named: _Value = {}
    for field in fields:
        if not isinstance(comparer := field.comparer, Texts):
            continue
        if len(terms := comparer.spelled_as(text)):
            named[field] = Verdicts(terms)
        elif states and comparer.holds_regions and (alike := comparer.compare(text)):
            named[field] = alike
    # A town may merely share a state's name.
    if countries or all(map(_is_coarse, named)):
        codes = countries | {state[:2] for state in states}
    else:
        codes = countries
    lands = {
        field: field.comparer.compare_codes(codes)
        for field in fields
        if codes and isinstance(field.comparer, Countries)
    }
    return list(filter(None, [named | lands] if countries else [named, lands]))


def _matches(values: list[_Value], is_alone: bool) -> list[Match]:
    """An address may name a suburb, or two places, so it rules out only what none of it fits."""
    groups: dict[tuple[Field, ...], list[_Value]] = defaultdict(list)
    for value in values:
        groups[tuple(value)].append(value)
    supporting = [
        field.match_terms(_terms(value[field].agreeing for value in values if field in value), None)
        for field in dict.fromkeys(field for value in values for field in value)
    ]
    ruling = [
        either(*(_ruling(field, own) for field in fields))
        for fields, own in groups.items()
        if is_alone or all(map(_is_coarse, fields))
    ]
    return supporting + ruling


def _ruling(field: Field, values: list[_Value]) -> Match:
    agreeing, unsure = zip(*(value[field] for value in values), strict=True)
    return field.match_terms(_terms(agreeing), _terms(unsure))


def _terms(parts: Iterable[np.ndarray]) -> tuple[int, ...]:
    return tuple(sorted({term for part in parts for term in part.tolist()}))


def _is_coarse(field: Field) -> bool:
    return not isinstance(field.comparer, Texts) or field.comparer.holds_regions
