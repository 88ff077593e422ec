"""Telling what kind of values a field has, from its name and a sample of them."""

import re
from collections.abc import Sequence

from pivotlink.linker.fields.countries import Countries, countries_in
from pivotlink.linker.fields.dates import Dates, periods
from pivotlink.linker.fields.numbers import Identifiers, Numbers, quantities
from pivotlink.linker.fields.texts import Encode, Texts
from pivotlink.linker.fields.truths import Truths, are_truths
from pivotlink.linker.fields.values import Comparer, mostly
from pivotlink.textio.tokens import search_words

_CODE_WORDS = frozenset(
    """id code no nr number zip postcode postal isbn issn sku ean gtin vat phone tel telephone
    email mail url website iata icao lei orcid doi""".split()  # noqa: SIM905
)
_DATE_WORDS = frozenset(("date", "year", "born", "birth", "died", "death", "dob", "founded"))
_COUNTRY_WORDS = frozenset(("country", "nation", "nationality", "citizenship"))
_REGION_WORDS = frozenset(("state", "province", "region", "language", "lang"))


def comparer_for(name: str, terms: Sequence[str], encode: Encode) -> Comparer:
    words = set(search_words(name))
    is_code = bool(words & _CODE_WORDS) and "of" not in words  # as in "number of staff"
    if are_truths(terms) and not _are_country_codes(terms, words):
        return Truths(terms)
    if not is_code and mostly(terms, periods if words & _DATE_WORDS else is_plainly_a_date):
        return Dates(terms)
    if mostly(terms, quantities):
        is_code = is_code or _are_numeric_codes(terms)
        return Identifiers(terms) if is_code else Numbers(terms)
    if mostly(terms, _is_plainly_a_code):
        return Identifiers(terms)
    # The codes of states and languages are often those of countries too.
    share = 0.5 if words & _COUNTRY_WORDS else 0.9
    if (share < 0.9 or not words & _REGION_WORDS) and mostly(terms, countries_in, share):
        return Countries(terms, Texts(terms, encode))
    return Identifiers(terms) if is_code else Texts(terms, encode)


def is_plainly_a_date(term: str) -> bool:
    if quantities(term):
        return bool(re.fullmatch(r"(1[5-9]|20)\d\d(\.0)?", term))
    return bool(re.search(r"\d{4}|\d\d?/\d\d?/\d\d", term) and periods(term)) and not re.match(
        r"[A-Za-z]+-?\d+$", term
    )


def _are_country_codes(terms: Sequence[str], words: set[str]) -> bool:
    """NO is Norway, and SI Slovenia."""
    may_be = bool(words & _COUNTRY_WORDS) or all(map(str.isupper, terms))
    return may_be and all(len(term) == 2 and countries_in(term) for term in terms)


def _is_plainly_a_code(term: str) -> bool:
    return not re.search(r"\s[^\W\d]{3}|[^\W\d]{4}\s", term) and bool(re.search(r"\d|@|://", term))


def _are_numeric_codes(terms: Sequence[str]) -> bool:
    """Quantities have no leading zeros, and many of them are seldom all of one length."""
    lengths = set(map(len, terms))
    is_uniform = len(lengths) == 1 and (len(terms) >= 20 or min(lengths) > 8) and min(lengths) > 3
    return all(map(str.isdecimal, terms)) and (
        is_uniform or any(term[0] == "0" != term for term in terms)
    )
