"""Cuts a long text into sections, between which other requests get their turn."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import regex

from pivotlink.linker.documents import Document
from pivotlink.results import Mention

SECTION_CHARACTERS = 10_000
SECTION_SPANS = 500

# Best first, and each searched from the end.
_BREAKS = [
    regex.compile(f"(?r){pattern}")
    for pattern in (r"\n\s*\n", r"\p{Sentence_Terminal}\n", r"\w{3}[.!?]\s|[。।]", r"\n", r"\s")
]


class Section(NamedTuple):
    """`rows` says which of the whole text's spans are this section's, if it had any."""

    document: Document
    start: int
    rows: Sequence[int] = ()


def split(document: Document) -> list[Section]:
    text, spans = document.text, document.spans
    bounds = list(pairwise(_cuts(text)))
    if spans is None:
        return [Section(document._replace(text=text[start:end]), start) for start, end in bounds]
    owned: list[list[int]] = [[] for _ in bounds]
    later_starts = [start for start, _ in bounds[1:]]
    for row, (first, _) in enumerate(spans):
        owned[bisect_left(later_starts, first + 1)].append(row)
    sections = []
    for (start, end), own in zip(bounds, owned, strict=True):
        for skipped in range(0, len(own), SECTION_SPANS):
            rows = own[skipped : skipped + SECTION_SPANS]
            reach = max(end, *(spans[row][1] for row in rows))  # a span is never cut
            moved = [(spans[row][0] - start, spans[row][1] - start) for row in rows]
            sections.append(Section(Document(text[start:reach], document.lang, moved), start, rows))
    return sections


def join(sections: Sequence[Section], linked: Sequence[list[Mention]]) -> list[Mention]:
    """Return the mentions with the whole text's offsets; given spans keep their order."""
    mentions = [
        replace(mention, start=mention.start + section.start, end=mention.end + section.start)
        for section, own in zip(sections, linked, strict=True)
        for mention in own
    ]
    rows = [row for section in sections for row in section.rows] or range(len(mentions))
    by_row = dict(zip(rows, mentions, strict=True))
    return [by_row[row] for row in range(len(mentions))]


def _cuts(text: str) -> Iterator[int]:
    start = 0
    yield start
    while len(text) - start > SECTION_CHARACTERS:
        middle, end = start + SECTION_CHARACTERS // 2, start + SECTION_CHARACTERS
        found = (pattern.search(text, middle, end) for pattern in _BREAKS)
        start = next((match.end() for match in found if match), end)
        yield start
    yield len(text)
