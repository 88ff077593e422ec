"""RDF syntax: N-Triples and N-Quads, where a bad line costs only itself, and Turtle."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain

from pyoxigraph import Quad, RdfFormat

from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.iris import canonical_id
from pivotlink.indexer.sources.rdf.nesting import parse_lines, parse_rdf
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import MAX_LINE_CHARS, FilePath, open_bytes
from pivotlink.textio.progress import log

BLOCK_BYTES = 1 << 18
MAX_OPENING_FAULTS = 10_000  # with no sound line before them, the file is something else

_DIRECTIVE = re.compile(rb"^[ \t]*(@prefix|@base|PREFIX|BASE)\s", re.MULTILINE | re.IGNORECASE)
_TURTLE_SHORTHAND = re.compile(rb'^<[^<>\s]*>\s+a\s|[>"\w] ?;[ \t\r]*\n[ \t]+<', re.MULTILINE)
_DBPEDIA_IRI = re.compile(r"(?<![^\s])<(http://dbpedia\.org/resource/[^<>]*)>")
_UNFINISHED_LANGUAGE = re.compile(r'(?<!\\)("@[a-z]+)-x(?=\s)')  # DBpedia has written "@lt-x"
_UNICODE_ESCAPE = re.compile(r"(?:\\u[0-9A-Fa-f]{4}|\\U[0-9A-Fa-f]{8})+")


def read_statements(path: FilePath, reading: Reading) -> Iterator[Quad]:
    """Return a file's statements. DBpedia calls N-Triples `.ttl`, so content decides."""
    with open_bytes(path) as stream:
        start = stream.read(BLOCK_BYTES)
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raise InputError(path, "RDF must be UTF-8, and this file is UTF-16")
    mark = len(codecs.BOM_UTF8) if start.startswith(codecs.BOM_UTF8) else 0
    is_turtle = _DIRECTIVE.search(start[mark:]) or _TURTLE_SHORTHAND.search(start[mark:])
    quads = _turtle(path, mark) if is_turtle else _line_by_line(path, mark, reading)
    if (first := next(quads, None)) is None:
        log.warning("%s is empty", path)
        return iter(())
    return chain([first], quads)


def _turtle(path: FilePath, skip: int) -> Iterator[Quad]:
    with open_bytes(path) as stream:
        stream.read(skip)
        try:
            yield from parse_rdf(stream, RdfFormat.TRIG)
        except SyntaxError as error:
            raise InputError(path, f"not valid Turtle ({_cause(error)})", error.lineno) from None


def _line_by_line(path: FilePath, skip: int, reading: Reading) -> Iterator[Quad]:
    faults_before, any_sound = reading.malformed_lines, False
    for first_line, block in _blocks(path, skip):
        try:
            quads = parse_lines(block)
        except SyntaxError:
            quads = [
                quad
                for number, text in enumerate(block.splitlines(), first_line)
                for quad in _one_line(path, number, text, reading)
            ]
        any_sound = any_sound or bool(quads)
        if not any_sound and reading.malformed_lines - faults_before > MAX_OPENING_FAULTS:
            break
        yield from quads
    if not any_sound and reading.malformed_lines > faults_before:
        raise InputError(path, "no line of it is valid N-Triples or N-Quads")


def _blocks(path: FilePath, skip: int) -> Iterator[tuple[int, bytes]]:
    """Yield runs of whole lines, each with the number of its first."""
    with open_bytes(path) as stream:
        stream.read(skip)
        line = 1
        while block := stream.read(BLOCK_BYTES):
            rest_of_line = stream.readline(MAX_LINE_CHARS)
            last_line = line + block.count(b"\n")
            if len(rest_of_line) == MAX_LINE_CHARS:
                raise InputError(path, f"longer than {MAX_LINE_CHARS:,} bytes", last_line)
            yield line, block + rest_of_line
            line = last_line + 1


def _one_line(path: FilePath, number: int, line: bytes, reading: Reading) -> list[Quad]:
    try:
        return parse_lines(line)
    except SyntaxError as error:
        cause = _cause(error)
    if _DIRECTIVE.match(line):
        raise InputError(path, "Turtle's prefixes must come at the top of the file", number)
    try:
        text = _UNFINISHED_LANGUAGE.sub(r"\1", _DBPEDIA_IRI.sub(_repaired, line.decode()))
        quads = parse_lines(text.encode())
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
