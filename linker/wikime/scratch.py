"""The working space of a training run: a folder, and a database that spills into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb
import pyarrow as pa

from pivotlink.indexer.merge import MAX_THREADS, MEMORY_LIMIT
from pivotlink.textio.errors import PivotlinkError


class Scratch(NamedTuple):
    folder: Path
    db: duckdb.DuckDBPyConnection


@contextmanager
def open_scratch(parent: Path) -> Iterator[Scratch]:
    threads = min(MAX_THREADS, pa.cpu_count())
    with (
        TemporaryDirectory(prefix="wikime-", dir=parent) as folder,
        duckdb.connect(
            Path(folder, "pages.duckdb"), config={"memory_limit": MEMORY_LIMIT, "threads": threads}
        ) as db,
    ):
        db.execute("SET enable_progress_bar = false")
        try:
            yield Scratch(Path(folder), db)
        except (duckdb.OperationalError, duckdb.FatalException) as error:
            cause = str(error).splitlines()[0]
            raise PivotlinkError(f"no room to work in {parent}: {cause}") from None
        except RuntimeError as error:
            raise (KeyboardInterrupt() if str(error) == "Query interrupted" else error) from None
