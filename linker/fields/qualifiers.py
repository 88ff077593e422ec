"""Words in a cell that are values of a field, such as the state in "Paris, Texas"."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from pivotlink.linker.fields.cldr import countries_named, subdivisions_named
from pivotlink.linker.fields.countries import Countries
from pivotlink.linker.fields.matching import Field, Match, either
from pivotlink.linker.fields.texts import Texts
from pivotlink.linker.fields.values import Verdicts, key_of

Qualifier = dict[Field, Verdicts]  # as each field that knows it reads it

_WITH_DIGITS = re.compile(r"\S*\d\S*")
_MOST_WORDS, _MOST_IN_AN_ENDING = 5, 3
_CODE_LETTERS, _LINKING_LETTERS = 3, 5


def without_postcodes(text: str) -> str:
    return _WITH_DIGITS.sub("", text)


def split_ending(text: str, fields: Sequence[Field]) -> tuple[str, list[Qualifier]]:
    """Take off the places that a name ends in. AG and CO end more firms' names than addresses."""
    name, found = _split_ending(text, fields)
    ending = key_of("".join(text.split()[len(name.split()) :]))
    return (name, found) if len(ending) > _CODE_LETTERS or ending in ("usa", "uk") else (text, [])


def _split_ending(text: str, fields: Sequence[Field]) -> tuple[str, list[Qualifier]]:
    """A place that follows a word such as "of" stays."""
    words = text.split()
    found: list[Qualifier] = []
    while len(found) < _MOST_IN_AN_ENDING:
        for cut in range(max(1, len(words) - _MOST_WORDS), len(words)):
            ending = " ".join(without_postcodes(" ".join(words[cut:])).split())
            is_tied = words[cut - 1].islower() and len(words[cut - 1]) <= _LINKING_LETTERS
            is_free = not (is_tied or words[cut].islower())
            if is_free and (own := _values(ending, fields)):
                words, found = words[:cut], found + own
                break
        else:
            break
    return " ".join(words), found


def qualifiers_in(part: str, fields: Sequence[Field], is_alone: bool) -> list[Qualifier]:
    """Read a part as one value, or as several with no comma between them, postcodes aside."""
    words = without_postcodes(part).split()
    if len(words) > _MOST_WORDS:
        return []
    if whole := _values(" ".join(words), fields):
        return whole
    start, ending = _split_ending(" ".join(words), fields)
    if ending and len(key_of(start)) > _CODE_LETTERS and (first := _values(start, fields)):
        return first + ending
    if is_alone and len(words) < 3 and not key_of(part).isascii():
        compared = {field: field.comparer.compare(part) for field in fields}
        translated = {field: own for field, own in compared.items() if own and len(own.agreeing)}
        return [translated] if translated else []
    return []


def _values(text: str, fields: Sequence[Field]) -> list[Qualifier]:
    """A state tells two things: itself, and its country. "Georgia" tells one of two."""
    is_code = len(key := key_of(text)) <= _CODE_LETTERS and key.isascii()
    if len(key) < 2 or (is_code and text.islower()):
        return []
    countries, states = countries_named(text), subdivisions_named(text.upper())
    named: Qualifier = {}
    for field in fields:
        comparer = field.comparer
        if not isinstance(comparer, Texts) or (
            is_code and (countries or states) and not is_coarse(field)
        ):
            continue
        if len(terms := comparer.spelled_as(text.upper() if is_code else text)):
            named[field] = Verdicts(terms)
        elif states and comparer.holds_regions and (alike := comparer.compare(text)):
            named[field] = alike
    # A town may merely share a state's name.
    if countries or all(map(is_coarse, named)):
        codes = countries | {state[:2] for state in states}
    else:
        codes = countries
    lands = {
        field: field.comparer.compare_codes(codes)
        for field in fields
        if codes and isinstance(field.comparer, Countries)
    }
    return list(filter(None, [named | lands] if countries else [named, lands]))


def qualifier_matches(values: list[Qualifier], is_alone: bool) -> tuple[list[Match], list[Match]]:
    """Return the matches that support or rule out, and those that only cast doubt.

    An address may name a suburb, or two places, so it rules out only what none of it fits.
    """
    groups: dict[tuple[Field, ...], list[Qualifier]] = defaultdict(list)
    for value in values:
        groups[tuple(value if is_alone else filter(is_coarse, value))].append(value)
    supporting = [
        field.match_terms(_terms(value[field].agreeing for value in values if field in value), None)
        for field in dict.fromkeys(field for value in values for field in value)
    ]
    ruling: list[Match] = []
    doubting: list[Match] = []
    for deciding, own in groups.items():
        fields = dict.fromkeys(field for value in own for field in value)
        (ruling if deciding else doubting).append(either(*(_ruling(one, own) for one in fields)))
    return supporting + ruling, doubting


def _ruling(field: Field, values: list[Qualifier]) -> Match:
    agreeing, unsure = zip(*(value[field] for value in values if field in value), strict=True)
    return field.match_terms(_terms(agreeing), _terms(unsure))


def _terms(parts: Iterable[np.ndarray]) -> tuple[int, ...]:
    return tuple(sorted({term for part in parts for term in part.tolist()}))


def is_coarse(field: Field) -> bool:
    """Tell whether a field holds countries or their regions."""
    return not isinstance(field.comparer, Texts) or field.comparer.holds_regions
