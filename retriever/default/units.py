"""The pieces of a mention that may each match an English word.

A mention is a row of slots, one for each word or half of a compound. A unit covers some
adjacent slots: a word, a part of one, a word without its ending, or several words together.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from functools import lru_cache
from itertools import accumulate, pairwise
from typing import NamedTuple

import regex

from pivotlink.indexer.catalogue.analysis import MAX_INITIALS, number_value
from pivotlink.textio.tokens import (
    Word,
    clean,
    fold,
    is_unspaced,
    romanise,
    search_words,
    split_words,
    without_qualifier,
)

IsCommon = Callable[[str], bool]
CountTokens = Callable[[str], int]

_LONGEST_RUN = 4
_LETTERS = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_GRAPHEME = regex.compile(r"\X")
# What tables hold where a value is missing. N/A is nobody's initials.
_NO_VALUE = regex.compile(r"(?i)#?n/a|#(value!|ref!|name\?|div/0!|null!|num!)")
# Too little to match in part: 2 does not name World War II.
_SMALL_NUMBERS = regex.compile(r"(?:\d\d?+(?!\d)|\W)++")


class Kind(IntEnum):
    WORD = 0
    PART = 1
    STEM = 2
    RUN = 3
    WHOLE = 4
    INITIALS = 5


class Unit(NamedTuple):
    """`words` are folded. `text` is what the encoder reads, or empty if it is spared this unit."""

    kind: Kind
    words: tuple[str, ...]
    text: str
    slots: range
    number: int = -1

    @property
    def form(self) -> str:
        return "".join(self.words)


class Slot(NamedTuple):
    form: str
    in_brackets: bool


class AnalysedMention(NamedTuple):
    """The last of the `units`, if there are any, is the whole mention."""

    text: str
    forms: list[str]
    slots: list[Slot]
    units: list[Unit]


def analyse_mention(typed: str, is_common: IsCommon, count_tokens: CountTokens) -> AnalysedMention:
    """Cut a mention into units. `is_common` tells which strings are likely to be words."""
    written = clean(typed.replace("_", " "))
    if _NO_VALUE.fullmatch(written):
        return AnalysedMention(written, [], [], [])
    if _SMALL_NUMBERS.fullmatch(written):
        return AnalysedMention(written, search_words(written), [], [])
    text = _usual_case(written, count_tokens)
    if not (words := split_words(text)):
        return AnalysedMention(text, search_words(text), [], [])
    head_end = len(without_qualifier(text))
    slots: list[Slot] = []
    units: list[Unit] = []
    bounds = [0]
    for word in words:
        surface = text[word.start : word.end]
        parts, stem = _split_word(surface, is_common)
        first = len(slots)
        slots += [Slot(fold(part), word.start >= head_end) for part in parts or [surface]]
        covered = range(first, len(slots))
        # A lone lowercase i or v is more often a word of some language than a numeral.
        number = -1 if surface in ("i", "v", "x", "vi") else number_value(word.form)
        units.append(Unit(Kind.WORD, (word.form,), surface, covered, number))
        for slot, part in enumerate(parts, first):
            part = _known_case(part, count_tokens)
            units.append(Unit(Kind.PART, (fold(part),), part, range(slot, slot + 1)))
        if stem:
            units.append(Unit(Kind.STEM, (fold(stem),), stem, covered))
        bounds.append(len(slots))
    forms = [word.form for word in words]
    for start, end in _runs(text, words):
        run, form = text[words[start].start : words[end - 1].end], "".join(forms[start:end])
        encoded = run if is_unspaced(run) and end - start == 2 else ""
        number = number_value(form) if form.isdigit() else -1
        covered = range(bounds[start], bounds[end])
        units.append(Unit(Kind.RUN, tuple(forms[start:end]), encoded, covered, number))
    capitals = [w.form[0] for w in split_words(written) if written[w.start].isupper()]
    if 3 <= len(capitals) <= MAX_INITIALS and len(words) < len("".join(forms)):
        initials = romanise("".join(capitals)) or "_"
        units.append(Unit(Kind.INITIALS, (initials,), "", range(len(slots))))
    head = tuple(word.form for word in words if word.start < head_end) or tuple(forms)
    whole = Unit(Kind.WHOLE, head, text, range(len(slots)))
    return AnalysedMention(text, forms, slots, [*units, whole])


def _usual_case(text: str, count_tokens: CountTokens) -> str:
    """Undo capitals that say nothing, and supply missing ones. Short acronyms stay as they are.

    The encoder knows a common noun far better in lowercase, and a name with its capital.
    """
    if text.islower() or (text.isupper() and sum(map(str.isalpha, text)) > 5):
        return _LETTERS.sub(lambda word: _known_case(word[0], count_tokens), text.lower())
    return _LETTERS.sub(lambda word: _known_case(word[0], count_tokens), text, count=1)


def _known_case(word: str, count_tokens: CountTokens) -> str:
    if word.islower() or word.istitle():
        return min(word, word.lower(), word.capitalize(), key=count_tokens)
    return word


def _split_word(word: str, is_common: IsCommon) -> tuple[list[str], str]:
    """Return the halves of a compound, or else the word without an ending or attached particle."""
    if not word[0].isalpha() or is_unspaced(word) or len(romanise(word)) < 6 or is_common(word):
        return [], ""
    cuts = [grapheme.start() for grapheme in _GRAPHEME.finditer(word)][1:]
    size = [0, *accumulate(map(_roman_length, word))]
    total = size[-1]
    lefts = [cut for cut in cuts if size[cut] >= 3 and is_common(word[:cut])]
    rights = [cut for cut in cuts if total - size[cut] >= 4 and is_common(word[cut:])]
    # Up to two letters may link the halves, as in Arbeit-s-amt.
    halves = [
        (size[left] * (total - size[right]), left, right)
        for left in lefts
        for right in rights
        if 0 <= right - left <= 2
    ]
    if halves:
        _, left, right = max(halves)
        return [word[:left], word[right:]], ""
    if lefts and size[lefts[-1]] >= max(4, 0.6 * total):
        return [], word[: lefts[-1]]
    if rights and size[rights[0]] <= 3:
        return [], word[rights[0] :]
    if rights and total - size[rights[0]] >= 5:
        return [word[: rights[0]], word[rights[0] :]], ""
    return [], ""


@lru_cache(maxsize=4096)
def _roman_length(letter: str) -> int:
    return len(romanise(letter))


def _runs(text: str, words: list[Word]) -> Iterator[tuple[int, int]]:
    """Yield the runs of words that may be one English word: pairs, and more if unspaced."""
    glued = [
        before.end == after.start and is_unspaced(text[before.end - 1 : after.end])
        for before, after in pairwise(words)
    ]
    for start in range(len(words) - 1):
        end = start + 2
        while end - start < len(words):
            opens = start == 0 or not glued[start - 1]
            closes = end == len(words) or not glued[end - 1]
            if end - start <= _LONGEST_RUN or (opens and closes):
                yield start, end
            if closes or not glued[end - 2]:
                break
            end += 1
