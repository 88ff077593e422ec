"""Which pieces of a cell of several parts are searched for, as they may be the name."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.fields.qualifiers import Qualifier, is_coarse, without_postcodes
from pivotlink.textio.tokens import search_words, split_words

# How words start, in English and its neighbours. Other languages do without these hints.
SUBUNIT = re.compile(
    r"(?i)\b(d[eéi]part|dept?\b|divis|fa[ck][uo]l|school|se[cz]t?ion|lab|unit\b|group|program"
    r"|chair|college of|servi[cz])"
)
UNIVERSITY = re.compile(r"(?i)\buni[vw]")
_INSTITUTION = re.compile(r"(?i)\b(in?stit|a[ck]adem|hospi|clini|cent(er|r[eo])|college|minist)")

_MOST_WORDINGS, _MOST_RUN_WORDS, _MOST_WORDS = 12, 12, 60
_LONGER_THAN_A_NAME = 50  # characters


class Part(NamedTuple):
    text: str
    name: str  # the text without the qualifiers that it ends in
    qualifiers: list[Qualifier]


class Wording(NamedTuple):
    """The whole cell, or a part of it. Each flag has a fitted weight."""

    text: str
    is_part: bool = False
    is_only_name: bool = False
    is_one_word: bool = False
    is_before_another: bool = False
    is_after_another: bool = False
    has_qualifier: bool = False
    lacks_address: bool = False
    is_subunit: bool = False
    is_university: bool = False
    is_beside_university: bool = False
    is_cut_short: bool = False
    is_run: bool = False
    is_run_across_parts: bool = False
    is_in_a_longer_name: bool = False


def is_affiliation(parts: Sequence[Part]) -> bool:
    """Tell whether any part may be the name. In "Smith, John Paul" none is."""
    names = " ".join(part.name for part in parts)
    hints = (SUBUNIT, UNIVERSITY, _INSTITUTION)
    is_long = len(names) > _LONGER_THAN_A_NAME and any(part.qualifiers for part in parts)
    return is_long or any(hint.search(names) for hint in hints)


def wordings_of(parts: Sequence[Part], catalogue: Catalogue) -> list[Wording]:
    names = [place for place, part in enumerate(parts) if part.name]
    long = [p for p in names if " " in parts[p].name and not re.search(r"\d", parts[p].name)]
    has_university = any(UNIVERSITY.search(part.name) for part in parts)
    joined = ", ".join(parts[place].name for place in names)
    found: dict[str, Wording] = {}
    pieces, runs = list(_pieces(parts)), list(_names_within(parts, catalogue))
    if not is_affiliation(parts):
        pieces, runs = [piece for piece in pieces if piece[0] == 0], []
        pieces.append((0, joined, []))
    longer = [" ".join(search_words(text)) for _, text, _ in runs]
    for place, text, flag in [*pieces, *runs]:
        key = " ".join(search_words(text))
        is_university = bool(UNIVERSITY.search(text))
        wording = Wording(
            text,
            is_part=True,
            is_only_name=text == joined,
            is_one_word=" " not in key,
            is_before_another=any(other > place for other in long),
            is_after_another=any(other < place for other in long),
            lacks_address=not any(part.qualifiers for part in parts),
            is_subunit=not is_university and _is_subunit(text),
            is_university=is_university,
            is_beside_university=has_university and not is_university,
            is_in_a_longer_name=any(key in run and key != run for run in longer),
            **dict.fromkeys(flag, True),
        )
        found.setdefault(key, wording)
    return sorted(found.values(), key=lambda one: one.is_subunit)[:_MOST_WORDINGS]


_Piece = tuple[int, str, list[str]]  # its part's place, its text, and any flag


def _pieces(parts: Sequence[Part]) -> Iterator[_Piece]:
    for place, part in enumerate(parts):
        if not part.name or (place and " " not in part.text and _is_one_plain_word(part.text)):
            continue
        if len(parts) > 1:
            yield place, part.text, []
        if part.name != part.text:
            yield place, part.name, ["is_cut_short"]
        if len(parts) > 2 and _may_be_campus(*parts[place : place + 2]):
            yield place, f"{part.text}, {parts[place + 1].text}", ["has_qualifier"]


def _names_within(parts: Sequence[Part], catalogue: Catalogue) -> Iterator[_Piece]:
    """Yield the longest runs of words that are names, since commas go missing or astray."""
    words = [
        (place, word.form, part.text[word.start : word.end])
        for place, part in enumerate(parts)
        for word in split_words(part.text)
    ][:_MOST_WORDS]
    places, forms, written = zip(*words, strict=True) if words else ((), (), ())
    reached = 0
    for first, place in enumerate(places):
        is_acronym = written[first].isupper() and len(written[first]) > 2
        shortest = first + (1 if is_acronym and not parts[place].text.isupper() else 2)
        ends = range(min(len(words), first + _MOST_RUN_WORDS), max(shortest - 1, reached), -1)
        end = next((end for end in ends if len(catalogue.exact_names(forms[first:end]))), 0)
        if end and parts[place].name and max(map(len, forms[first:end])) > 2:
            reached = end
            flag = "is_run" if places[end - 1] == place else "is_run_across_parts"
            yield place, " ".join(written[first:end]), [flag]


def _may_be_campus(part: Part, following: Part | None = None) -> bool:
    """Tell whether a part and the town after it may together be one name."""
    if not following or following.name or _is_subunit(part.text) or re.search(r"\d", part.text):
        return False
    is_town = not all(is_coarse(field) for own in following.qualifiers for field in own)
    return is_town and without_postcodes(following.text).strip() not in part.text


def _is_subunit(text: str) -> bool:
    return bool((found := SUBUNIT.search(text)) and text[: found.start()].count(" ") < 2)


def _is_one_plain_word(text: str) -> bool:
    return len(search_words(text)) == 1 and not text.isupper()
