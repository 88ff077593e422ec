"""Documents to link, and the passages that they are read in."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import regex

from pivotlink.retriever.results import Selection
from pivotlink.retriever.retriever import TooLong, check_mention
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import MAX_WORD_CHARS, Word, clean

MAX_DOCUMENT_CHARS = 5_000_000
MAX_FIELD_CHARS = 10_000

Span = tuple[int, int]

_FEWEST_WORDS, _MOST_WORDS, _MOST_CHARS = 10, 70, 400
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}")
_WRAPPED_LINE = 45
_TAG = regex.compile(r"</?([A-Za-z][A-Za-z0-9]*)(?:\s[^<>]{0,500}=[^<>]{0,500})?\s?/?>")
_INLINE_TAGS = {"a", "abbr", "b", "em", "font", "i", "mark", "small", "span", "strong", "u"}


class Document(NamedTuple):
    """With `spans`, exactly those are linked, and with `among` only to those entities.

    `without` hides an entity from each span, for training.
    """

    text: str
    lang: str | None = None
    spans: Sequence[Span] | None = None
    without: Sequence[int] = ()
    among: Selection | None = None


class Name(NamedTuple):
    """One whole mention, such as a table's cell. `fields` pairs fields' names with its values."""

    text: str
    lang: str | None = None
    context: str | None = None
    fields: tuple[tuple[str, str], ...] = ()

    def without_blanks(self) -> "Name":
        """Only decisions tell a blank cell from one that was not given."""
        fields = tuple((field, value) for field, value in self.fields if value)
        return Name(self.text, self.lang or None, self.context or None, fields)


class Passage(NamedTuple):
    """Some words of a document as the encoder reads them, and where each starts in `text`."""

    words: range
    text: str
    starts: np.ndarray
    ends: np.ndarray


def check_document(document: Document) -> None:
    length = len(document.text)
    if length > MAX_DOCUMENT_CHARS:
        raise TooLong(f"the text is over the limit of {MAX_DOCUMENT_CHARS:,} characters; split it")
    for start, end in document.spans or ():
        if not 0 <= start <= end <= length:
            raise PivotlinkError(
                f"the span {start}-{end} is not within the text's {length} characters"
            )
        check_mention(document.text[start:end])


def field_columns(rows: Sequence[Iterable[tuple[str, str]]]) -> dict[str, list[str | None]]:
    """Turn the `fields` of several names into the form that `Linker.link_names` takes."""
    cells = list(map(dict, rows))
    names = dict.fromkeys(name for row in cells for name in row)
    return {name: [row.get(name) for row in cells] for name in names}


def check_name(name: Name) -> None:
    check_mention(name.text)
    for field, value in name.fields:
        if len(value) > MAX_FIELD_CHARS:
            raise TooLong(f"the value for {field!r} has over {MAX_FIELD_CHARS:,} characters")
    if name.context:  # this is the longest text that `in_context` makes of the two
        check_document(Document(f"{name.text}, {name.context}"))


def in_context(mention: str, context: str | None, lang: str | None) -> Document:
    """Return a document whose one span is the mention, where it stands in the context or before."""
    context = context or ""
    # Scripts without case also lack spaces, or attach particles to a name.
    edge = r"[\p{Cased}\p{Nd}]"
    pattern = rf"(?<!{edge}){regex.escape(mention)}(?!{edge})"
    may_be_there = mention.strip() and mention.casefold() in context.casefold()  # saves compiling
    if may_be_there and (found := regex.search(pattern, context, regex.IGNORECASE)):
        return Document(
            context[: found.start()] + mention + context[found.end() :],
            lang,
            [(found.start(), found.start() + len(mention))],
        )
    return Document(f"{mention}, {context}" if context else mention, lang, [(0, len(mention))])


def without_tags(text: str) -> str:
    """Blank out HTML tags, keeping every offset. All but inline tags end a line."""
    return _TAG.sub(
        lambda tag: ("" if tag[1].lower() in _INLINE_TAGS else "\n\n").ljust(len(tag[0])), text
    )


def passages(text: str, words: Sequence[Word], names: Iterable[Span]) -> Iterator[Passage]:
    """Cut a text at sentence ends into pieces that the encoder reads whole.

    Where a sentence is too long, it is cut at punctuation, and not inside the runs in `names`.
    """
    gaps = _gaps(text, words)
    inside = {word for first, end in names for word in range(first, end - 1)}

    def fitness_to_end(last: int) -> tuple[bool, bool, bool, int]:
        capitals = text[words[last].start].isupper() and text[words[last + 1].start].isupper()
        return gaps[last].strip(" -'’") != "", not capitals, last not in inside, last

    first = 0
    for last, word in enumerate(words):
        count, end = last + 1 - first, None
        if last + 1 == len(words) or (count >= _FEWEST_WORDS and _ends_sentence(word, gaps[last])):
            end = last + 1
        elif count >= _MOST_WORDS or words[last + 1].end - words[first].start > _MOST_CHARS:
            end = max(range(first + count // 2, last + 1), key=fitness_to_end) + 1
        if end:
            yield _passage(text, words, gaps, range(first, end))
            first = end


def _gaps(text: str, words: Sequence[Word]) -> list[str]:
    """What follows each word, cut short. A line that was merely wrapped leaves a space."""
    gaps, line_start = [], 0
    for word, end in zip(words, [*(word.start for word in words[1:]), len(text)], strict=False):
        gap = text[word.end : end]
        marks = clean(gap.strip()[:40])[:6]
        if breaks := gap.count("\n"):
            if not marks and (breaks > 1 or word.end - line_start < _WRAPPED_LINE):
                gap, marks = ". ", "."
            line_start = end
        gaps.append(" " * (gap[:1].isspace() and bool(marks)) + marks + " " * gap[-1:].isspace())
    return gaps


def _ends_sentence(word: Word, gap: str) -> bool:
    is_abbreviation = gap.startswith(".") and (len(word.form) < 3 or gap == ".")
    return bool(_SENTENCE_END.search(gap)) and not is_abbreviation


def _passage(text: str, words: Sequence[Word], gaps: list[str], numbers: range) -> Passage:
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
        built += gaps[number]
    return Passage(numbers, built, np.array(starts), np.array(ends))
