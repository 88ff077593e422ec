"""Links a column of a Dask DataFrame, when that is computed."""

from collections.abc import Mapping
from typing import Any
from uuid import uuid4

import dask

from pivotlink.batch.partitions.linker import TableLinker, Versioned, for_frames
from pivotlink.textio.tables.frames import with_columns

_MERGED_AT_ONCE = 32


def link_lazily(linker: Versioned, frame: Any, column: object, options: Mapping[str, Any]) -> Any:
    """The options are checked now, on no rows."""
    blank = for_frames(linker, frame._meta, column, options)
    # Named, it is not pickled to be hashed.
    table_linker = dask.delayed(blank, name=f"pivotlink-{uuid4().hex}", traverse=False)
    if blank.depends_on_rows:
        # Mapped, this is fused with reading, so partitions are read again and not all kept.
        unchecked = {"meta": (None, object), "enforce_metadata": False}
        found = frame.map_partitions(_excerpt, table_linker, **unchecked).to_delayed()
        while len(found) > 1:
            starts = range(0, len(found), _MERGED_AT_ONCE)
            found = [table_linker.merged(*found[at : at + _MERGED_AT_ONCE]) for at in starts]
        table_linker = table_linker.settled_by(*found)
    meta = with_columns(frame._meta, blank.blank)
    return frame.map_partitions(_link_partition, table_linker, meta=meta)


def _excerpt(partition: Any, table_linker: TableLinker) -> list[list[str]]:
    return table_linker.excerpt_of(partition)


def _link_partition(partition: Any, table_linker: TableLinker) -> Any:
    return table_linker(partition)
