"""A plain list of names, one on each line. Each name is its own id."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from pivotlink.indexer.sources.facts import MAX_NAME_CHARS, Fact, Reading, facts_from_columns
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import NOT_TEXT, FilePath, read_lines, without_fences
from pivotlink.textio.tables.reading import column_key

BATCH_NAMES = 25_000
HEADINGS = ("name", "names", "label", "labels")


def read_names(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Yield a label for each line that is not blank."""
    names = _names(path, reading)
    empty = True
    while batch := list(islice(names, BATCH_NAMES)):
        empty = False
        column = pa.array(batch, pa.string())
        yield facts_from_columns(Fact.LABEL, column, column)
    if empty:
        raise InputError(path, "the file is empty")


def _names(path: FilePath, reading: Reading) -> Iterator[str]:
    headings = {*HEADINGS, *map(column_key, reading.options.columns)}
    at_top = True
    lines = without_fences(read_lines(path, reading.options.encoding))
    for number, line in enumerate(lines, 1):
        name = line.removeprefix("\ufeff").strip()
        if "\0" in name:
            raise InputError(path, NOT_TEXT, number)
        if len(name) > MAX_NAME_CHARS:
            raise InputError(path, f"a name is longer than {MAX_NAME_CHARS:,} characters", number)
        if at_top and column_key(name) in headings:
            at_top = False
            reading.columns_seen.add(column_key(name))
        elif name:
            at_top = False
            yield name
