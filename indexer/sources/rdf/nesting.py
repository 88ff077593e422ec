"""pyoxigraph's parser, kept from input that is nested too deeply for it.

It recurses into triple terms, and some ten thousand deep takes the process down. Every other
open bracket costs it 600 bytes. It tells neither depth, so brackets are counted as they go in.
"""

import io
from collections.abc import Iterator
from typing import IO

from pyoxigraph import NamedNode, Quad, RdfFormat, parse

MAX_TRIPLE_TERMS = 1_000  # between two statements
MAX_BRACKETS = 500_000  # between two statements about named things

_TERM = b"<<("
_BRACKETS = (b"(", b"[", b"{", b"<<")
_PIECE_WITH_TERMS = 2_048


def parse_rdf(stream: IO[bytes], syntax: RdfFormat) -> Iterator[Quad]:
    """Yield the statements, or raise SyntaxError."""
    counted = _Counted(stream)
    try:
        for quad in parse(counted, syntax):  # type: ignore[arg-type]
            counted.terms = 0
            if counted.brackets and isinstance(quad.subject, NamedNode):
                counted.brackets = 0
            yield quad
    except MemoryError:  # how the parser says that its buffer is full
        raise SyntaxError("a literal or name of over 16 MB; is a quote left open?") from None


def parse_lines(lines: bytes) -> list[Quad]:
    """Return the statements of some N-Triples or N-Quads, or raise SyntaxError."""
    if lines.count(_TERM) <= MAX_TRIPLE_TERMS:
        return list(parse(lines, RdfFormat.N_QUADS))
    return list(parse_rdf(io.BytesIO(lines), RdfFormat.N_QUADS))


class _Counted:
    """Counts what the parser reads. The counts are put back as its statements come out."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._ahead, self._place, self._tail = b"", 0, b""
        self.terms = self.brackets = 0

    def read(self, size: int) -> bytes:
        if self._place == len(self._ahead):
            self._ahead, self._place = self._stream.read(size), 0
        # In small pieces, the terms of the statements still to come do not add up.
        term = self._ahead.find(_TERM, self._place, self._place + size)
        if term >= 0:
            size = min(size, term - self._place + _PIECE_WITH_TERMS)
        piece = self._ahead[self._place : self._place + size]
        self._place += len(piece)
        joined = self._tail + piece
        self._tail = joined[1 - len(_TERM) :]
        self.terms += joined.count(_TERM)
        self.brackets += sum(map(piece.count, _BRACKETS))
        if self.terms > MAX_TRIPLE_TERMS:
            raise SyntaxError(f"<<( comes over {MAX_TRIPLE_TERMS:,} times in one statement")
        if self.brackets > MAX_BRACKETS:
            raise SyntaxError(f"over {MAX_BRACKETS:,} brackets in one statement")
        return piece
