"""One generation in a folder: side files, and the names in tantivy."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

from pivotlink.indexer.engines.checksums import find_damage
from pivotlink.indexer.engines.disk import sync
from pivotlink.indexer.engines.folder.names import NameSearcher, write_names
from pivotlink.indexer.engines.generation import Draft, Generation, generation_folder
from pivotlink.indexer.engines.query import Query
from pivotlink.indexer.engines.ranking import Ranked
from pivotlink.indexer.engines.store import seal, stamp

_NAMES = "names"


class FolderSnapshot(Generation):
    def __init__(self, store: Path, record: dict[str, Any], reread: bool) -> None:
        root = generation_folder(store, record["manifest"]["generation"])
        if problems := find_damage(root, record["files"], reread):
            raise ValueError(next(iter(problems.values())))
        super().__init__(root, record)
        self._names = NameSearcher(root / _NAMES)

    def _best(self, queries: Sequence[Query], limit: int, types: Sequence[str]) -> list[Ranked]:
        return self._names.search(queries, limit, types)


class FolderDraft(Draft):
    def __init__(self, record: Path, base: FolderSnapshot | None) -> None:
        self._record = record
        super().__init__(record.parent, base)

    def _publish(self, manifest: dict[str, Any]) -> None:
        store, record = self._record.parent, self.root / self._record.name
        files = self._complete_files(f"{_NAMES}/{name}" for name in self._kept_engine_files)
        size = sum(file["bytes"] for file in files.values())
        stamped = stamp(manifest, self.generation, "tantivy", size)
        record.write_text(seal(stamped, self._name_count, files), "ascii")
        sync(record, self.folder, self.root / _NAMES, self.root, store)
        record.replace(self._record)
        sync(store, store.parent)

    def _add(self, batches: Iterator[pa.RecordBatch], total: int) -> None:
        base = self._kept.root / _NAMES if self._kept else None
        self._kept_engine_files = write_names(self.root / _NAMES, batches, total, base)
