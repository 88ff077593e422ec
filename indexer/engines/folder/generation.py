"""One generation in a folder: side files, and the names in tantivy."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pivotlink.indexer.engines.checksums import check_files
from pivotlink.indexer.engines.disk import sync
from pivotlink.indexer.engines.folder.names import NameSearcher, write_names
from pivotlink.indexer.engines.generation import Generation, GenerationDraft, generation_folder
from pivotlink.indexer.engines.query import Query
from pivotlink.indexer.engines.ranking import Ranked
from pivotlink.indexer.engines.store import seal, stamp
from pivotlink.textio.errors import PivotlinkError

if TYPE_CHECKING:
    import pyarrow as pa

_NAMES = "names"


class FolderSnapshot(Generation):
    def __init__(self, store: Path, record: dict[str, Any], reread: bool) -> None:
        root = generation_folder(store, record["manifest"]["generation"])
        check_files(root, record["files"], reread)
        super().__init__(root, record)
        self._names = NameSearcher(root / _NAMES)

    def _best(self, queries: Sequence[Query], limit: int, types: Sequence[str]) -> list[Ranked]:
        return self._names.search(queries, limit, types)


class FolderDraft(GenerationDraft):
    def __init__(self, record: Path, base: FolderSnapshot | None) -> None:
        self._record = record
        with self._writing():
            super().__init__(record.parent, base)

    def publish(self, manifest: dict[str, Any]) -> None:
        if not self._has_added:
            self.add_names([], 0)
        store, record = self._record.parent, self.root / self._record.name
        with self._writing():
            files = self._complete_files(f"{_NAMES}/{name}" for name in self._kept_engine_files)
            size = sum(file["bytes"] for file in files.values())
            stamped = stamp(manifest, self.generation, "tantivy", size)
            record.write_text(seal(stamped, self._name_count, files), "ascii")
            sync(record, self.folder, self.root / _NAMES, self.root, store)
            record.replace(self._record)
        sync(store, store.parent)

    def _add(self, batches: Iterator["pa.RecordBatch"], total: int) -> None:
        base = self._kept.root / _NAMES if self._kept else None
        with self._writing():
            self._kept_engine_files = write_names(self.root / _NAMES, batches, total, base)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise PivotlinkError(
                f"the index at {self._record.parent} could not be written: "
                f"{error.strerror or error}"
            ) from None
