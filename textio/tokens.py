"""Splitting text into words, the same way for labels, mentions and documents.

Indexes store these words, so a change here needs a new index format.
"""

import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import regex
from anyascii import anyascii
from icu4py.breakers import WordBreaker

MAX_WORD_CHARS = 100

_JOINERS = r"\p{M}\u200c\u200d\u00ad"
_UNSPACED = (
    r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ーｰﾞﾟ]&&[\p{L}\p{Nl}]]"
)
_SPACED = rf"[[\p{{L}}\p{{Nl}}\p{{No}}]--{_UNSPACED}]"
_RUN = regex.compile(
    rf"(?P<spaced>{_SPACED}[{_SPACED}{_JOINERS}]*)"
    rf"|(?P<unspaced>{_UNSPACED}[{_UNSPACED}{_JOINERS}]*)"
    r"|\p{Nd}+"
    r"|(?<=\w)[+#]{1,2}(?![\w+#])",  # tells C++ and C# from C
    regex.V1,
)
# ChessPlayer and XMLParser split; McDonald and iPhone do not.
_CAMEL_HUMP = regex.compile(
    r"(?=\p{Lu})(?:(?<=(?:\p{L}\p{M}*){2}\p{Ll}\p{M}*)"
    r"|(?<=(?:\p{Lu}\p{M}*){2})(?=\p{Lu}\p{M}*(?:\p{Ll}\p{M}*){2}))"
)
# Accents and optional vowel points. Indic and Thai marks are letters in their own right.
_OPTIONAL_MARKS = regex.compile(
    r"[\u0300-\u036f\u0591-\u05c7\u0640\u064b-\u065f\u0670\ufe00-\ufe0f\p{Cf}\s]"
)
_LATIN = regex.compile(r"[[\p{Latin}\p{Nd}\u02b9-\u02bf]--\p{ASCII}]", regex.V1)
_NOT_ALPHANUMERIC = regex.compile(r"[^a-z0-9]")
_HAS_UNSPACED = regex.compile(_UNSPACED, regex.V1)
_QUALIFIER = regex.compile(r"(?<=\S) ?[(（][^()（）]*[)）]$")
_SURROGATES = regex.compile(r"\p{Cs}")


class Word(NamedTuple):
    """A word's folded form and its place, in code points of the text as it was given."""

    form: str
    start: int
    end: int


def split_words(text: str, segment: bool = True) -> list[Word]:
    """Split at punctuation, camel case and digits, and `segment` unspaced scripts with ICU."""
    return [
        Word(form, start, end)
        for start, end in _word_spans(text, segment)
        if (form := fold(text[start:end]))
    ]


def search_words(text: str) -> list[str]:
    """Return a name's folded words. A name of symbols alone, like `!!!`, is one word."""
    forms = [word.form for word in split_words(text)]
    return forms or [symbols for symbols in [fold(clean(text))] if symbols]


@lru_cache(maxsize=1 << 16)
def fold(word: str) -> str:
    """Lowercase a word, drop its accents and write its digits in ASCII."""
    decomposed = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", word).casefold())
    plain = _LATIN.sub(lambda letter: romanise(letter[0]), _OPTIONAL_MARKS.sub("", decomposed))
    return unicodedata.normalize("NFC", plain)[:MAX_WORD_CHARS]


def romanise(text: str) -> str:
    """Return a rough spelling in a-z and 0-9, with nothing between the words."""
    return _NOT_ALPHANUMERIC.sub("", anyascii(text).lower())


def clean(text: str) -> str:
    """Return text in one Unicode form, with single spaces and no stray surrogates."""
    return " ".join(unicodedata.normalize("NFC", _SURROGATES.sub(" ", text)).split())


def capitalised(text: str) -> str:
    """Start every word with a capital, so that a catalogue's habits of case do not matter."""
    return " ".join(word[:1].upper() + word[1:] for word in text.split())


def spaced_out(label: str) -> str:
    """Return a label as prose: `Chess Player` for `ChessPlayer` or `Chess_Player`."""
    text = clean(label.replace("_", " "))
    return text if " " in text else _CAMEL_HUMP.sub(" ", text)


def without_qualifier(name: str) -> str:
    """Return `Mercury` for `Mercury (planet)`."""
    return _QUALIFIER.sub("", name)


def has_surrogates(text: str) -> bool:
    """Tell whether the text holds halves of characters, as badly decoded text does."""
    return _SURROGATES.search(text) is not None


def is_unspaced(text: str) -> bool:
    """Tell whether the text has letters of a script that is written without spaces."""
    return _HAS_UNSPACED.search(text) is not None


def _word_spans(text: str, segment: bool) -> Iterator[tuple[int, int]]:
    for run in _RUN.finditer(text):
        if run.lastgroup == "unspaced" and segment:
            pieces = list(WordBreaker(run[0], ""))
        elif run.lastgroup == "spaced" and not run[0][1:].islower():
            pieces = _CAMEL_HUMP.split(run[0])
        else:
            pieces = [run[0]]
        start = run.start()
        for piece in pieces:
            yield start, start + len(piece)
            start += len(piece)
