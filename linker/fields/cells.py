"""Cells that hold more than a name: "Paris, Texas", or an affiliation with its address."""

import re
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import regex

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.fields.abbreviations import Abbreviations
from pivotlink.linker.fields.matching import Field, Match, Matcher
from pivotlink.linker.fields.qualifiers import (
    is_coarse,
    qualifier_matches,
    qualifiers_in,
    split_ending,
    without_postcodes,
)
from pivotlink.linker.fields.values import key_of
from pivotlink.linker.fields.wordings import (
    SUBUNIT,
    UNIVERSITY,
    Part,
    Wording,
    is_affiliation,
    wordings_of,
)
from pivotlink.textio.tokens import search_words, without_qualifier

_ESCAPED_SPACE = re.compile(r"#(TAB|N|R)#")  # as in bibliographic dumps
_BETWEEN_PARTS = re.compile(r"[,;()\[\]，、；（）،\n]|\s[-/]\s|\s?[–—]\s")
_FULL_STOP = regex.compile(r"(?<=\p{Ll}{5})\.\s")
_MOST_PARTS, _MOST_WHOLE_WORDS, _MOST_QUALIFIED_WORDS = 20, 12, 3
_MOST_REGIONS = 6000
_MOST_SPELLED_OUT = 160  # characters, so that the result is within a mention's limits


class Cell(NamedTuple):
    """`doubts` are places of an address that count against an entity, but do not rule it out."""

    wordings: list[Wording]
    words: Sequence[str] = ()  # as written and spelled out, if it has several parts
    qualifiers: Sequence[Match] = ()
    doubts: Sequence[Match] = ()
    may_be_one_name: bool = False  # the qualifiers have no mark before them


class CellReader:
    def __init__(self, catalogue: Catalogue, matcher: Matcher) -> None:
        self._catalogue, self._matcher = catalogue, matcher
        self._abbreviations = Abbreviations(catalogue)

    def expect(self, texts: Sequence[str]) -> None:
        """Have a server send at once what tells whether these cells are names as they stand."""

        def wordings() -> Iterator[list[str]]:
            for text in texts if self._catalogue.fields.names else ():
                yield from map(search_words, (text, without_qualifier(text)))

        self._catalogue.expect_wordings(wordings())
        self._catalogue.expect_texts(self._catalogue.exact_names(one)[:1000] for one in wordings())

    def read(self, text: str, given: Collection[str] = ()) -> Cell:
        """Tell the parts that are values of a field from those that may be the name.

        For the fields that are `given`, the row's own values count instead.
        """
        plain, spaced = Cell([Wording(text)]), _ESCAPED_SPACE.sub(" ", text)
        if not self._catalogue.fields.names or not (texts := _parts_of(spaced)):
            return plain
        if (len(texts) == 1 and " " not in spaced) or self._has(text):
            return plain
        # Only things that have a place have an address.
        has_addresses = any(map(is_coarse, self._matcher.worded_fields(_MOST_REGIONS)))
        if (len(texts) == 1 and not has_addresses) or not (fields := self._matcher.worded_fields()):
            return plain
        parts = self._parts(texts, fields)
        found = [qualifier for part in parts for qualifier in part.qualifiers]
        whole = self._spelled_out(spaced)
        if len(parts) == 1 and not _is_an_address(parts[0], given):
            return Cell([Wording(one) for one in dict.fromkeys([text, whole])])
        is_unknown_qualifier = len(parts) == 2 and _may_qualify(parts[1].text)
        if not found and (is_unknown_qualifier or not (has_addresses and is_affiliation(parts))):
            return plain
        is_qualified = len(parts) == 2 and not parts[1].name
        is_qualified &= len(parts[0].text.split()) <= _MOST_QUALIFIED_WORDS
        matches, doubts = (
            [match for match in own if not set(match.fields) & set(given)]
            for own in qualifier_matches(found, is_qualified)
        )
        wordings = [Wording(whole)] * (len(whole.split()) <= _MOST_WHOLE_WORDS)
        wordings += wordings_of(parts, self._catalogue)
        words = [*search_words(whole), *(w for part in parts for w in search_words(part.text))]
        return Cell(wordings or plain.wordings, words, matches, doubts, len(parts) == 1)

    def _parts(self, texts: list[str], fields: Sequence[Field]) -> list[Part]:
        parts: list[Part] = []
        for written in texts:
            # A full stop parts them too, once it is known not to end an abbreviation.
            is_value = qualifiers_in(written, fields, False) if parts else []
            for text in [written] if is_value else _FULL_STOP.split(self._spelled_out(written)):
                if parts and (found := is_value or qualifiers_in(text, fields, len(texts) == 2)):
                    parts.append(Part(text, "", found))
                elif self._is_a_name(text):
                    parts.append(Part(text, text, []))
                else:
                    parts.append(Part(text, *split_ending(text, fields)))
        return parts

    def _spelled_out(self, text: str) -> str:
        if len(text) > _MOST_SPELLED_OUT or self._is_a_name(text):
            return text
        return self._abbreviations.spelled_out(text)

    def _is_a_name(self, text: str) -> bool:
        return bool(len(self._catalogue.exact_names(search_words(text))))

    def _has(self, text: str) -> bool:
        """Tell whether the whole cell, qualifier and all, is one of the catalogue's names."""
        words, catalogue = search_words(text), self._catalogue
        bare = catalogue.exact_names(search_words(without_qualifier(text)))[:1000]
        names = [*catalogue.texts(catalogue.exact_names(words)[:1000]), *catalogue.texts(bare)]
        return words in map(search_words, names)


def _parts_of(text: str) -> list[str]:
    parts = (part.strip(" *") for part in _BETWEEN_PARTS.split(text))
    return [part for part in parts if key_of(without_postcodes(part))][:_MOST_PARTS]


def _is_an_address(part: Part, given: Collection[str]) -> bool:
    """Tell whether a cell with no commas is more than a name. One town may well end a name."""
    fields = [field for own in part.qualifiers for field in own]
    if any(is_coarse(field) and field.name not in given for field in fields):
        return True
    return len(part.qualifiers) > 1 or bool(
        SUBUNIT.search(part.text) and UNIVERSITY.search(part.text)
    )


def _may_qualify(part: str) -> bool:
    return len(part.split()) < 2 and not UNIVERSITY.search(part)
