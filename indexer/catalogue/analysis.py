"""What is worked out from a name's text: its search words, qualifier, numbers and initials."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.textio.tokens import search_words, without_qualifier

# Both engines count a label's length exactly up to here.
MAX_NAME_WORDS = 40
MAX_INITIALS = 8
# English words that acronyms skip and that other languages often have no word for.
MINOR_WORDS = ("of", "the", "and", "in", "for", "on", "a", "to", "at", "s", "by", "with")

_ROMAN_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
_ROMAN = {"x" * (number // 10) + _ROMAN_UNITS[number % 10]: number for number in range(1, 40)}
# Most names need only lowercasing, which Arrow does fifty times faster than `search_words`.
_PLAIN = r"^[A-Za-z][a-z]{0,30}( [A-Za-z][a-z]{0,30}){0,30}$"


class AnalysedNames(NamedTuple):
    """Each name's words, joined by spaces, and how many precede its comma and its bracket."""

    words: pa.Array
    before_comma: np.ndarray
    before_bracket: np.ndarray


def analyse_names(texts: pa.Array) -> AnalysedNames:
    words = pc.ascii_lower(texts)
    before_comma = pc.add(pc.count_substring(words, " "), 1).to_numpy().astype(np.uint8)
    before_bracket = before_comma.copy()
    other = pc.invert(pc.match_substring_regex(texts, _PLAIN))
    if rows := [_analyse(text) for text in texts.filter(other).to_pylist()]:
        where = other.to_numpy(zero_copy_only=False)
        joined, before_comma[where], before_bracket[where] = zip(*rows, strict=True)
        words = pc.replace_with_mask(words, other, pa.array(joined))
    return AnalysedNames(words, before_comma, before_bracket)


def number_value(word: str) -> int:
    """Return the value of a folded word of digits or a small Roman numeral, or -1."""
    if word.isascii() and word.isdigit():
        return int(word) % (1 << 62)
    return _ROMAN.get(word, -1)


def initials_key(letters: Iterable[str]) -> np.uint64:
    """Pack up to `MAX_INITIALS` ASCII letters, a byte each."""
    return np.uint64(int.from_bytes("".join(letters).encode("ascii"), "little"))


def _analyse(text: str) -> tuple[str, int, int]:
    words = search_words(text)[:MAX_NAME_WORDS] or ["_"]
    head = without_qualifier(text)
    before_bracket = len(words) if head == text else min(len(search_words(head)), len(words))
    first, comma, _ = head.partition(", ")
    before_comma = min(len(search_words(first)), before_bracket) if comma else before_bracket
    return " ".join(words), max(before_comma, 1), max(before_bracket, 1)
