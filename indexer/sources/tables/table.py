"""A user's CSV or TSV file or workbook."""

from collections.abc import Iterator

import pyarrow as pa

from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.tables.cells import CellReader
from pivotlink.indexer.sources.tables.columns import HOW_TO_NAME, assign_roles, header_names
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log
from pivotlink.textio.tables.reading import NoHeaderError, open_table


def read_table(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Return the facts of a table with a header."""
    options = reading.options
    try:
        table = open_table(path, header_names(options), options.encoding, options.sheet)
    except NoHeaderError as error:
        cause = f"no column of ids or names among {error.columns}; {HOW_TO_NAME}"
        raise InputError(path, f"{cause}, or save a plain list of names as .txt") from None
    roles = assign_roles(path, table.header, options)
    if table.header_line > 1:
        log.info("%s: the header is taken to be line %d", path, table.header_line)
    if not roles["id"]:
        log.info("%s has no id column: names serve as ids", path)
    if further := [table.header[place] for place in roles["field"] if table.header[place]]:
        log.info("%s: kept as fields: %s", path, ", ".join(further))
    return CellReader(path, reading).read((table.header, roles, rows) for rows in table.batches)
