"""The names of countries and months in every language, from CLDR and ISO 3166."""

import gettext
from collections import defaultdict
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pycountry
from babel import localedata
from babel.core import get_global

from pivotlink.linker.fields.values import key_of

Codes = frozenset[str]


class _Names(NamedTuple):
    countries: dict[str, Codes]
    months: dict[str, set[int]]


def countries_named(text: str) -> Codes:
    """Return the ISO codes of the countries that a name or code may mean."""
    key = key_of(text.removeprefix("The ").removeprefix("the "))
    return _codes().get(key) or _names().countries.get(key, Codes())


def months_named(word: str) -> set[int]:
    """One abbreviation can mean different months in different languages."""
    return _names().months.get(key_of(word), set())


def subdivisions_named(text: str) -> Codes:
    """Return codes such as US-TX, for "Texas", "TX" or "US-TX"."""
    key = key_of(text)
    return _subdivisions().get(key, Codes()) if len(key) > 3 or text.isupper() else Codes()


def divisions_of(text: str) -> dict[str, Codes]:
    """Return the regions that a text may name, under what they divide: "US State", or the world."""
    found = defaultdict(set, {"world": set(countries_named(text))} if len(text) > 3 else {})
    for code in subdivisions_named(text):
        found[f"{code[:2]} {pycountry.subdivisions.get(code=code).type}"].add(code)
    return {level: Codes(codes) for level, codes in found.items() if codes}


@cache
def overlapping(code: str) -> Codes:
    """Return the countries that ISO also lists as part of this one, or this one as part of."""
    return Codes(other for pair in _dependencies() if code in pair for other in pair) - {code}


@cache
def _dependencies() -> list[tuple[str, str]]:
    return [
        (part.country_code, own.alpha_2)
        for part in pycountry.subdivisions
        if (own := pycountry.countries.get(alpha_2=part.code[3:])) and own.name[:4] == part.name[:4]
    ]


@cache
def _codes() -> dict[str, Codes]:
    aliases = get_global("territory_aliases")
    codes = {old.lower(): Codes(new) for old, new in aliases.items() if old.isalpha()}
    return codes | {one.alpha_2.lower(): Codes([one.alpha_2]) for one in pycountry.countries}


@cache
def _subdivisions() -> dict[str, Codes]:
    named = defaultdict(set)
    for part in pycountry.subdivisions:
        for name in (part.code, part.code[3:], *part.name.split("[")):
            if not name.isdecimal():
                named[key_of(name)].add(part.code)
    return {key: Codes(codes) for key, codes in named.items()}


@cache
def _names() -> _Names:
    spellings, months = set(_iso_names()), defaultdict(set)
    for locale in localedata.locale_identifiers():
        if "_" in locale and not locale.endswith(("_Hant", "_Latn", "_Cyrl", "_PT")):
            continue
        was_loaded = locale in localedata._cache
        data = localedata.load(locale, merge_inherited=False)
        if not was_loaded:  # Babel would keep all of every locale, and without what it inherits
            del localedata._cache[locale]
        spellings.update(data.get("territories", {}).items())
        for widths in data.get("months", {}).values():
            for names in (widths.get("wide"), widths.get("abbreviated")):
                for number, name in names.items() if isinstance(names, dict) else ():
                    months[key_of(name)].add(number)
    countries = defaultdict(set)
    for code, name in spellings:
        if code.isalpha() and code not in ("ZZ", "EU", "EZ", "UN", "QO", "XA", "XB"):
            countries[key_of(name)].add(code)
    return _Names({key: Codes(codes) for key, codes in countries.items()}, dict(months))


def _iso_names() -> list[tuple[str, str]]:
    """These add the official forms, such as "Russian Federation" and "Republic of Korea"."""
    english = [
        (one.alpha_2, name)
        for one in pycountry.countries
        for form in ("name", "official_name", "common_name")
        if (name := getattr(one, form, None))
    ]
    names = [(code, " ".join(name.split(", ")[::-1])) for code, name in english] + english
    for folder in Path(pycountry.LOCALES_DIR).iterdir():
        words = gettext.translation("iso3166-1", folder.parent, [folder.name], fallback=True)
        names += [(code, words.gettext(name)) for code, name in english]
    return names
