"""The working space of a training run: a folder, and a database that spills into it."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import duckdb

from pivotlink.indexer.catalogue.merge import working_database


class Scratch(NamedTuple):
    folder: Path
    db: duckdb.DuckDBPyConnection


@contextmanager
def open_scratch(parent: Path) -> Iterator[Scratch]:
    with (
        TemporaryDirectory(prefix="wikime-", dir=parent) as folder,
        working_database(Path(folder), "work", on_disk=True) as db,
    ):
        yield Scratch(Path(folder), db)
