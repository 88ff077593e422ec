"""Feeding names to an engine."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa

from pivotlink.textio.progress import progress

# Rows turned into Python objects at a time, however large the caller's batches are.
_ROWS = 10_000


def in_order(batches: Iterable[pa.RecordBatch], first: int, total: int) -> Iterator[pa.RecordBatch]:
    """Yield small batches with a progress bar, checking that `total` names run on from `first`."""
    done = first
    with progress("Indexing names", total, "names") as bar:
        for batch in batches:
            for start in range(0, len(batch), _ROWS):
                rows = batch.slice(start, _ROWS)
                if not np.array_equal(rows["name"].to_numpy(), np.arange(done, done + len(rows))):
                    raise ValueError(f"the names from {done:,} on are not numbered in order")
                yield rows
                done += len(rows)
                bar.update(len(rows))
    if done - first != total:
        raise ValueError(f"{total:,} names were announced and {done - first:,} given")
