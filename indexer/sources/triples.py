"""RDF syntax: N-Triples and N-Quads, where a bad line costs only itself, and Turtle."""

import codecs
import re
from collections.abc import Iterator
from itertools import islice

from pyoxigraph import Quad, RdfFormat, parse

from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.iris import canonical_id
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import MAX_LINE_CHARS, FilePath, open_bytes
from pivotlink.textio.progress import log

BLOCK_BYTES = 1 << 18
TURTLE_BATCH = 10_000

_DIRECTIVE = re.compile(rb"^[ \t]*(@prefix|@base|PREFIX|BASE)\s", re.MULTILINE | re.IGNORECASE)
_TURTLE_SHORTHAND = re.compile(rb'^<[^<>\s]*>\s+a\s|[>"\w] ?;[ \t\r]*\n[ \t]+<', re.MULTILINE)
_DBPEDIA_IRI = re.compile(r"(?<![^\s])<(http://dbpedia\.org/resource/[^<>]*)>")
_UNFINISHED_LANGUAGE = re.compile(r'(?<!\\)("@[a-z]+)-x(?=\s)')  # DBpedia has written "@lt-x"
_UNICODE_ESCAPE = re.compile(r"(?:\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8})+")


def read_statements(path: FilePath, reading: Reading) -> Iterator[list[Quad]]:
    """Yield a file's statements in batches. DBpedia calls N-Triples `.ttl`, so content decides."""
    with open_bytes(path) as stream:
        start = stream.read(BLOCK_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(path, "RDF must be UTF-8, and this file is UTF-16")
    mark = len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0
    is_turtle = _DIRECTIVE.search(start[mark:]) or _TURTLE_SHORTHAND.search(start[mark:])
    malformed_before, count = reading.malformed_lines, 0
    for quads in _turtle(path, mark) if is_turtle else _line_by_line(path, mark, reading):
        count += len(quads)
        yield quads
    if not count and reading.malformed_lines > malformed_before:
        raise InputError(path, "no line of it is valid N-Triples or N-Quads")
    if not count:
        log.warning("%s is empty", path)


def _turtle(path: FilePath, skip: int) -> Iterator[list[Quad]]:
    with open_bytes(path) as stream:
        stream.read(skip)
        quads = parse(stream, RdfFormat.TRIG)
        try:
            while batch := list(islice(quads, TURTLE_BATCH)):
                yield batch
        except SyntaxError as error:
            raise InputError(path, f"not valid Turtle ({_cause(error)})", error.lineno) from None


def _line_by_line(path: FilePath, skip: int, reading: Reading) -> Iterator[list[Quad]]:
    with open_bytes(path) as stream:
        stream.read(skip)
        first_line = 1
        while block := stream.read(BLOCK_BYTES):
            rest_of_line = stream.readline(MAX_LINE_CHARS)
            if len(rest_of_line) == MAX_LINE_CHARS:
                line = first_line + block.count(b"\n")
                raise InputError(path, f"longer than {MAX_LINE_CHARS:,} bytes", line)
            block += rest_of_line
            try:
                quads = list(parse(block, RdfFormat.N_QUADS))
            except SyntaxError:
                quads = [
                    quad
                    for number, text in enumerate(block.splitlines(), first_line)
                    for quad in _one_line(path, number, text, reading)
                ]
            yield quads
            first_line += block.count(b"\n")


def _one_line(path: FilePath, number: int, line: bytes, reading: Reading) -> list[Quad]:
    try:
        return list(parse(line, RdfFormat.N_QUADS))
    except SyntaxError as error:
        cause = _cause(error)
    if _DIRECTIVE.match(line):
        raise InputError(path, "Turtle's prefixes must come at the top of the file", number)
    try:
        text = _UNFINISHED_LANGUAGE.sub(r"\1", _DBPEDIA_IRI.sub(_repaired, line.decode()))
        quads = list(parse(text, RdfFormat.N_QUADS))
    except (SyntaxError, UnicodeError):
        reading.malformed(path, number, cause)
        return []
    reading.repaired_lines += 1
    return quads


def _repaired(iri: re.Match[str]) -> str:
    """Escape the characters that some DBpedia releases left bare in titles."""
    text = _UNICODE_ESCAPE.sub(lambda run: run[0].encode().decode("unicode_escape"), iri[1])
    return f"<{canonical_id(text.encode('utf-16', 'surrogatepass').decode('utf-16'))}>"


def _cause(error: SyntaxError) -> str:
    """Drop the parser's own account of the place, and keep a hostile line from filling the log."""
    cause = re.sub(r"^Parser error [^:]*: ", "", error.msg)[:200]
    return cause if cause.isprintable() else repr(cause)
