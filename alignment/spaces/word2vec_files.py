"""Loading fastText and word2vec files with gensim, and catching the damage that it lets by."""

import codecs
import mmap
import re
import shutil
import struct
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from gensim.models import KeyedVectors
from gensim.models.fasttext import load_facebook_vectors

from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, format_suffix, open_bytes, take
from pivotlink.textio.progress import log

MAX_DIMENSIONS = 8192

_MAX_LINE_BYTES = 1 << 20
_MAX_WORD_BYTES = 1024
_BATCH_ROWS = 5000
_NUMBER_BYTES = b"0123456789+-.eE "
_FASTTEXT_VOCABULARY_SIZE_AT, _FASTTEXT_VOCABULARY_AT, _FASTTEXT_WORD_END_BYTES = 64, 92, 10
_FASTTEXT_MAGIC = struct.pack("<i", 793712314)
_PICKLE_MARK = b"\x80"
_HEADER = re.compile(rb"(\d{1,12}) +(\d{1,12})\s*")
_TEXT_ROW = re.compile(rb"[^ ]+( [-+.\deE]+){2,}\s*")

_Table = tuple[list[str], np.ndarray]


def read_vectors(path: FilePath, limit: int) -> WordVectors:
    """Read the first `limit` words of a .vec, word2vec .bin or fastText .bin file."""
    with open_bytes(path) as stream:
        first = stream.readline(_MAX_LINE_BYTES).removeprefix(codecs.BOM_UTF8)
        second = stream.readline(_MAX_LINE_BYTES)
    try:
        # gensim reads only from a path, so what we decompress or check reaches it through one.
        with TemporaryDirectory() as folder:
            scratch = Path(folder, "vectors")
            if first.startswith(_FASTTEXT_MAGIC):
                table = _load_fasttext(path, limit, scratch)
            else:
                count, dimensions = _parse_header(path, first)
                binary = format_suffix(path) == ".bin" and not _TEXT_ROW.fullmatch(second)
                load = _load_binary if binary else _load_text
                table = load(path, count, dimensions, limit, scratch)
    except MemoryError:
        cause = "does not fit in memory; lower --words, or use a .vec file"
        raise InputError(path, cause) from None
    except OSError as error:
        raise InputError(path, f"cannot be unpacked in the temporary folder: {error}") from None
    return _usable_rows(path, *table)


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


def _load_text(path: FilePath, count: int, dimensions: int, limit: int, scratch: Path) -> _Table:
    rows = _checked_rows(path, count, dimensions, limit)
    words: list[str] = []
    parts = []
    while batch := take(rows, _BATCH_ROWS):  # in batches, so that progress shows
        scratch.write_bytes(b"\n".join([b"%d %d" % (len(batch), dimensions), *batch]))
        try:
            batch_words, vectors = _table(KeyedVectors.load_word2vec_format(scratch), limit)
        except ValueError as error:
            raise InputError(path, f"after word {len(words):,}: {error}") from None
        words += batch_words
        parts.append(vectors)
    return words, np.concatenate(parts)


def _checked_rows(path: FilePath, count: int, dimensions: int, limit: int) -> Iterator[bytes]:
    """Yield the rows to load. gensim names no line, and spreads a lone number over a whole row."""
    found, number = 0, 1
    with open_bytes(path) as stream:
        stream.readline(_MAX_LINE_BYTES)
        while found < limit and (line := stream.readline(_MAX_LINE_BYTES)):
            number += 1
            if line.isspace():
                continue
            if found == count:
                cause = f"more words than the {count:,} that its first line promises"
                raise InputError(path, cause, number)
            if fault := _fault(line, dimensions):
                raise InputError(path, fault, number)
            found += 1
            yield line.rstrip()
    if found < min(count, limit):
        cause = f"truncated: it ends here, but its first line promises {count:,} words"
        raise InputError(path, cause, number)


def _fault(line: bytes, dimensions: int) -> str | None:
    word, _, numbers = line.rstrip().partition(b" ")
    if b"\0" in numbers:
        return "not text; the name of a binary word2vec file must end in .bin"
    if (found := line.rstrip().count(b" ")) != dimensions:
        cause = f"expected a word and {dimensions} numbers, one space apart, not {found}"
        return cause if line.endswith(b"\n") else f"truncated: {cause}"
    if numbers.translate(None, _NUMBER_BYTES):
        field = next(field for field in numbers.split(b" ") if field.translate(None, _NUMBER_BYTES))
        return f"{field[:30].decode(errors='replace')!r} is not a number such as -0.25"
    try:
        word.decode()
    except UnicodeDecodeError:
        return "not UTF-8 text; convert it with iconv"
    return None


def _load_binary(path: FilePath, count: int, dimensions: int, limit: int, scratch: Path) -> _Table:
    with open_bytes(path) as stream, scratch.open("wb") as copy:
        for _ in range(min(count, limit) + 1):
            if not copy.write(stream.read(4 * dimensions + _MAX_WORD_BYTES)):
                break
    try:
        # word2vec cuts long words short, even in the middle of a character.
        loaded = KeyedVectors.load_word2vec_format(
            scratch, binary=True, limit=limit, unicode_errors="replace"
        )
    except (EOFError, ValueError):
        cause = f"truncated or damaged: it lacks some of the {count:,} words that it promises"
        raise InputError(path, cause) from None
    return _table(loaded, limit)


def _load_fasttext(path: FilePath, limit: int, scratch: Path) -> _Table:
    log.info("Loading %s whole; the model's .vec file would be much quicker", path)
    model = Path(path).resolve()
    with model.open("rb") as file:
        compressed = file.read(len(_FASTTEXT_MAGIC)) != _FASTTEXT_MAGIC
    if compressed:
        model = scratch
        with open_bytes(path) as stream, model.open("wb") as copy:
            shutil.copyfileobj(stream, copy)
    try:
        _check_vocabulary_ends(model)
        return _table(load_facebook_vectors(model), limit)
    except NotImplementedError:
        raise InputError(path, "is a fastText classifier, not word vectors") from None
    except (AssertionError, EOFError, ValueError, ArithmeticError, LookupError, struct.error):
        raise InputError(path, "the fastText model is truncated or damaged") from None


def _check_vocabulary_ends(model: Path) -> None:
    """Raise if the file stops inside a word, for whose end gensim would wait for ever."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        position = _FASTTEXT_VOCABULARY_AT
        for _ in range(struct.unpack_from("<i", data, _FASTTEXT_VOCABULARY_SIZE_AT)[0]):
            if (end := data.find(b"\0", position)) < 0:
                raise EOFError
            position = end + _FASTTEXT_WORD_END_BYTES


def _table(loaded: KeyedVectors, limit: int) -> _Table:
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
