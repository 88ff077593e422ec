"""A plain list of names, one on each line. Each name is its own id."""

from collections.abc import Iterator

import pyarrow as pa

from pivotlink.indexer.sources.facts import MAX_NAME_CHARS, Fact, Reading, facts_from_columns
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, batched, numbered_content
from pivotlink.textio.tables.headers import column_key

BATCH_NAMES = 25_000
HEADINGS = ("name", "names", "label", "labels")


def read_names(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Yield a label for each line that is not blank."""
    headings = {*HEADINGS, *map(column_key, reading.options.columns)}
    count = 0
    for batch in batched(_names(path, reading), BATCH_NAMES):
        if not count and column_key(batch[0]) in headings:
            reading.columns_seen.add(column_key(batch.pop(0)))
        count += len(batch)
        column = pa.array(batch, pa.string())
        yield facts_from_columns(Fact.LABEL, column, column)
    if not count:
        raise InputError(path, "the file is empty")


def _names(path: FilePath, reading: Reading) -> Iterator[str]:
    for number, line in numbered_content(path, reading.options.encoding):
        if len(name := line.removeprefix("\ufeff").strip()) > MAX_NAME_CHARS:
            raise InputError(path, f"a name is longer than {MAX_NAME_CHARS:,} characters", number)
        if name:
            yield name
