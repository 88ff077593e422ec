"""Reading fastText and word2vec files: text a line at a time, and binary ones with gensim."""

import codecs
import mmap
import re
import struct
import sys
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.textio.errors import InputError, require_gensim
from pivotlink.textio.files import FilePath, format_suffix, open_bytes
from pivotlink.textio.progress import log

MAX_DIMENSIONS = 8192

_MAX_LINE_BYTES = 1 << 20
_MAX_WORD_BYTES = 1024
_FASTTEXT_VOCABULARY_SIZE_AT, _FASTTEXT_VOCABULARY_AT, _FASTTEXT_WORD_END_BYTES = 64, 92, 10
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_PICKLE_MARK = b"\x80"
_HEADER = re.compile(rb"(\d{1,12}) +(\d{1,12})\s*")
_TEXT_ROW = re.compile(rb"[^ ]+( [-+.\deE]+){2,}\s*")
_NOT_TEXT = "not UTF-8 text; convert it with iconv. A binary word2vec file's name must end in .bin"

_Table = tuple[list[str], np.ndarray]


def read_vectors(path: FilePath, limit: int) -> WordVectors:
    """Read the first `limit` words of a .vec, word2vec .bin or fastText .bin file."""
    try:
        with open_bytes(path) as stream:
            first = stream.readline(_MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
            if first.startswith(_FASTTEXT_MAGIC):
                return _usable_rows(path, *_load_fasttext(path, limit))
            count, dimensions = _parse_header(path, first)
            lines = iter(partial(stream.readline, _MAX_LINE_BYTES), b"")
            second = next(lines, b"\n")
            if format_suffix(path) == ".bin" and not _TEXT_ROW.fullmatch(second):
                return _usable_rows(path, *_load_binary(path, min(count, limit), dimensions))
            table = _load_text(path, chain([second], lines), count, dimensions, limit)
            return _usable_rows(path, *table)
    except MemoryError:
        cause = "does not fit in memory; lower --words, or use a .vec file"
        raise InputError(path, cause) from None
    except OSError as error:
        raise InputError(path, f"cannot be unpacked in the temporary folder: {error}") from None


def _parse_header(path: FilePath, line: bytes) -> tuple[int, int]:
    if line.startswith(_PICKLE_MARK):
        raise InputError(
            path, "is a pickle, which can run code; export it with gensim's save_word2vec_format"
        )
    header = _HEADER.fullmatch(line)
    if line and not header:
        cause = "expected the numbers of words and dimensions in UTF-8, such as '200000 300'"
        raise InputError(path, cause, 1)
    if not header or not int(header[1]):
        raise InputError(path, "holds no vectors")
    if not 1 <= int(header[2]) <= MAX_DIMENSIONS:
        raise InputError(
            path, f"{int(header[2]):,} dimensions; the range is 1 to {MAX_DIMENSIONS:,}", 1
        )
    return int(header[1]), int(header[2])


def _load_text(
    path: FilePath, lines: Iterator[bytes], count: int, dimensions: int, limit: int
) -> _Table:
    """gensim would name no line in its errors, and spread a lone number over a whole row."""
    words: list[str] = []
    values, number = array("f"), 1
    rows = ((number, line) for number, line in enumerate(lines, 2) if not line.isspace())
    for number, line in islice(rows, limit):
        try:
            word, *fields = line.rstrip().decode().split(" ")
            if len(words) == count:
                raise ValueError(f"more words than the {count:,} that its first line promises")
            if len(fields) != dimensions:
                cause = (
                    f"expected a word and {dimensions} numbers, one space apart, not {len(fields)}"
                )
                raise ValueError(cause if line.endswith(b"\n") else f"truncated: {cause}")
            values.extend(map(float, fields))
        except ValueError as error:
            unreadable = isinstance(error, UnicodeError) or b"\0" in line
            raise InputError(path, _NOT_TEXT if unreadable else str(error)[:120], number) from None
        words.append(word)
    if len(words) < min(count, limit):
        cause = f"truncated: it ends here, but its first line promises {count:,} words"
        raise InputError(path, cause, number)
    return words, np.frombuffer(values, np.float32).reshape(-1, dimensions)


def _load_binary(path: FilePath, count: int, dimensions: int) -> _Table:
    require_gensim(f"{path} is no .vec file, and reading it")
    from gensim.models import KeyedVectors

    with _for_gensim(path, (count + 1) * (4 * dimensions + _MAX_WORD_BYTES)) as plain:
        # word2vec cuts long words short, even in the middle of a character.
        loaded = KeyedVectors.load_word2vec_format(
            plain, binary=True, limit=count, unicode_errors="replace"
        )
    return _table(loaded, count)


def _load_fasttext(path: FilePath, limit: int) -> _Table:
    require_gensim(f"{path} is no .vec file, and reading it")
    from gensim.models.fasttext import load_facebook_vectors

    log.info("Loading %s whole; the model's .vec file would be much quicker", path)
    with Path(path).open("rb") as file:
        is_plain = file.read(len(_FASTTEXT_MAGIC)) == _FASTTEXT_MAGIC
    with _for_gensim(path, 0 if is_plain else sys.maxsize) as copy:
        plain = Path(path).resolve() if is_plain else copy
        _check_vocabulary_ends(plain)
        return _table(load_facebook_vectors(plain), limit)


@contextmanager
def _for_gensim(path: FilePath, most_bytes: int) -> Iterator[Path]:
    """Yield a plain copy of a file's start for gensim, which reads only from a path."""
    with TemporaryDirectory() as folder:
        plain = Path(folder, "vectors")
        with open_bytes(path) as stream, plain.open("wb") as copy:
            while copy.tell() < most_bytes and (block := stream.read(1 << 20)):
                copy.write(block)
        try:
            yield plain
        except NotImplementedError:
            raise InputError(path, "is a fastText classifier, not word vectors") from None
        except (AssertionError, EOFError, ValueError, ArithmeticError, LookupError, struct.error):
            raise InputError(path, "truncated or damaged") from None


def _check_vocabulary_ends(model: Path) -> None:
    """Raise if the file stops inside a word, for whose end gensim would wait for ever."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position = _FASTTEXT_VOCABULARY_AT
        for _ in range(struct.unpack_from("<i", data, _FASTTEXT_VOCABULARY_SIZE_AT)[0]):
            if (end := data.find(b"\0", position)) < 0:
                raise EOFError
            position = end + _FASTTEXT_WORD_END_BYTES


def _table(loaded: Any, limit: int) -> _Table:
    size = min(limit, len(loaded.key_to_index))  # repeated words leave unused rows at the end
    return loaded.index_to_key[:size], loaded.vectors[:size]


def _usable_rows(path: FilePath, words: list[str], vectors: np.ndarray) -> WordVectors:
    squares = np.einsum("ij,ij->i", vectors, vectors)
    if len(broken := np.flatnonzero(~np.isfinite(squares))):
        raise InputError(path, f"the vector of {words[broken[0]]!r} is infinite or not a number")
    rows = np.flatnonzero(squares)
    if not len(rows):
        raise InputError(path, "holds only vectors of zeros")
    if len(rows) < len(words):
        log.info("%s: left out %d words whose vectors are zero", path, len(words) - len(rows))
        words, vectors = [words[row] for row in rows], vectors[rows]
    return WordVectors.folded(words, vectors)
