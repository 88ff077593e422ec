"""Documents to link, and the passages that they are read in."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from pivotlink.retriever.retriever import check_mention
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import MAX_WORD_CHARS, Word, clean

MAX_DOCUMENT_CHARS = 5_000_000

Span = tuple[int, int]

_FEWEST_WORDS, _MOST_WORDS, _MOST_CHARS = 10, 70, 400
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}|\n")


class Document(NamedTuple):
    """With `spans`, exactly those are linked. `without` hides an entity from each, for training."""

    text: str
    lang: str | None = None
    spans: Sequence[Span] | None = None
    without: Sequence[int] = ()


class Passage(NamedTuple):
    """Some words of a document as the encoder reads them, and where each starts in `text`."""

    words: range
    text: str
    starts: np.ndarray
    ends: np.ndarray


def check_document(document: Document) -> None:
    length = len(document.text)
    if length > MAX_DOCUMENT_CHARS:
        raise PivotlinkError(
            f"the text is over the limit of {MAX_DOCUMENT_CHARS:,} characters; split it"
        )
    for start, end in document.spans or ():
        if not 0 <= start <= end <= length:
            raise PivotlinkError(
                f"the span {start}-{end} is not within the text's {length} characters"
            )
        check_mention(document.text[start:end])


def in_context(mention: str, context: str | None, lang: str | None) -> Document:
    """Return a document whose one span is the mention, where it stands in the context or before."""
    context = context or ""
    found = (
        regex.search(rf"(?<!\w){regex.escape(mention)}(?!\w)", context) if mention.strip() else None
    )
    if found:
        return Document(context, lang, [found.span()])
    return Document(f"{mention}, {context}" if context else mention, lang, [(0, len(mention))])


def passages(text: str, words: Sequence[Word]) -> Iterator[Passage]:
    """Cut a text at sentence ends into pieces that the encoder reads whole."""
    first = 0
    for last, word in enumerate(words):
        following = words[last + 1] if last + 1 < len(words) else None
        count = last + 1 - first
        if (
            following is None
            or count >= _MOST_WORDS
            or following.end - words[first].start > _MOST_CHARS
            or (count >= _FEWEST_WORDS and _ends_sentence(word, text[word.end : following.start]))
        ):
            yield _passage(text, words, range(first, last + 1))
            first = last + 1


def _ends_sentence(word: Word, gap: str) -> bool:
    is_abbreviation = gap.startswith(".") and (len(word.form) < 3 or gap == ".") and "\n" not in gap
    return bool(_SENTENCE_END.search(gap)) and not is_abbreviation


def _passage(text: str, words: Sequence[Word], numbers: range) -> Passage:
    """Normalise word by word, which keeps track of where each word lands."""
    opening = words[numbers.start].start
    shouted = text[opening : words[numbers.stop - 1].end].isupper() and len(numbers) > 1
    built, starts, ends = clean(text[max(opening - 1, 0) : opening]).strip("."), [], []
    for number in numbers:
        word = words[number]
        written = unicodedata.normalize("NFC", text[word.start : word.end])[:MAX_WORD_CHARS]
        starts.append(len(built))
        built += written.lower() if shouted else written
        ends.append(len(built))
        gap = text[word.end : words[number + 1].start if number + 1 < len(words) else len(text)]
        marks = clean(gap[:40])[:6]
        built += " " * (gap[:1].isspace() and bool(marks)) + marks + " " * gap[-1:].isspace()
    return Passage(numbers, built, np.array(starts), np.array(ends))
