"""An uploaded table as the indexer's source, read as the page's preview has shown it."""

import csv
import re
from collections.abc import Mapping
from pathlib import Path

from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.service.tables.upload import OpenTable, Upload
from pivotlink.textio.pipes import NamedCopy

# The indexer would take a name with .xml in it for a part of a dump.
_UNSAFE = re.compile(r'[\\/:*?"<>|\x00-\x1f]|\.(?=xml)')
_MOST_CHARS = 60


def as_source(
    table: OpenTable, upload: Upload, columns: Mapping[str, str]
) -> tuple[NamedCopy, SourceOptions]:
    """The file gets the upload's name, which the index notes and the page knows it by."""
    source, stored = table.source, Path(table.source.path)
    stem = _UNSAFE.sub("_", Path(upload.file_name).stem)[:_MOST_CHARS] or stored.stem
    if source.header_line and stored.suffix != ".txt":
        options = SourceOptions(upload.encoding, columns, sheet=source.sheet)
        return NamedCopy(str(source.path), stored.replace(stored.with_stem(stem))), options
    # The indexer needs a header, and takes each line of a .txt for one name.
    rows = [row.cells for row in source.rows() if row.line > source.header_line]
    with (copy := table.folder / f"{stem}.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([source.header, *rows])
    return NamedCopy(str(source.path), copy), SourceOptions(columns=columns)
