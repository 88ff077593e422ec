"""The files of one generation, which both engines lay out alike, and the draft that makes them.

An appending update deletes no name. It lists those that it supersedes in `removed.npy`, to be left
out of the hits, so the engines' term statistics stay equal whatever segments they merge.
"""

import shutil
import uuid
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pivotlink.indexer.engines.checksums import Checksum, checksum, content_states, note_whole
from pivotlink.indexer.engines.disk import link, sync
from pivotlink.indexer.engines.query import Hits, Query
from pivotlink.indexer.engines.ranking import Ranked, best_hits, hits_to_fetch, is_enough
from pivotlink.indexer.engines.remote import Remote, RemoteDraft
from pivotlink.textio.arrays import among
from pivotlink.textio.progress import log, progress

SIDE_FILES = "files"
# The start of a generation's id, which updates inherit, so that all their copies can be found.
LINEAGE_DIGITS = 12
_REMOVED = "removed.npy"
_DEEPER = 4
# Rows turned into Python objects at a time, however large the caller's batches are.
_ROWS = 10_000


class Generation(ABC):
    """A published generation, with its side files in `folder`. The next one may unlink them."""

    remote: Remote | None = None

    def __init__(self, root: Path, record: dict[str, Any]) -> None:
        self.root, self.record = root, record
        self.manifest = record["manifest"]
        self.name_count: int = record["names"]  # with the removed ones
        self.removed = np.empty(0, np.uint32)
        if _REMOVED in record["files"]:
            self.removed = np.load(root / _REMOVED).astype(np.int64)

    @property
    def folder(self) -> Path:
        """All the side files. With a `remote`, they are downloaded when first asked for."""
        return self.root / SIDE_FILES

    def search(self, queries: Sequence[Query], top: int, types: Sequence[str] = ()) -> list[Hits]:
        """Return each query's best names, among those with any of `types` if some are given."""
        # Fetching the expected number of removed names too spares most queries a second search.
        kept_share = 1 - len(self.removed) / max(self.name_count, 1)
        limit = int(hits_to_fetch(top) / max(kept_share, 1 / _DEEPER))
        results = []
        for query, ranked in zip(queries, self._best(queries, limit, types), strict=True):
            depth = limit
            while len(self.removed):
                names, scores = ranked
                kept = ~among(names, self.removed)
                ranked = names[kept], scores[kept]
                if len(names) < depth or is_enough(len(ranked[0]), top):
                    break
                depth *= _DEEPER
                [ranked] = self._best([query], depth, types)
            results.append(best_hits(*ranked, top))
        return results

    @abstractmethod
    def _best(self, queries: Sequence[Query], limit: int, types: Sequence[str]) -> list[Ranked]:
        """Return the engine's best names for each query, removed ones included."""


class Draft(ABC):
    """The next generation, which no reader sees: `base` with changes, or else a new index.

    Side files go in `folder`, flat. Those of `base` that are not written there are carried over.
    """

    remote: RemoteDraft | None = None
    _removed: np.ndarray
    _has_added: bool

    def __init__(self, parent: Path, base: Any) -> None:
        self.base = base
        lineage = base.manifest["generation"][:LINEAGE_DIGITS] if base else ""
        self.generation = lineage + uuid.uuid4().hex[len(lineage) :]
        self.root = generation_folder(parent, self.generation)
        self.folder = self.root / SIDE_FILES
        self._files: dict[str, Checksum] = {}
        self._contents = content_states(base.folder.parent, base.record["files"]) if base else set()
        self._start(base)

    def start_afresh(self) -> None:
        """Become an empty build, before any names are added. `base` stays readable."""
        shutil.rmtree(self.root)
        self._start(None)

    def remove_names(self, numbers: np.ndarray) -> None:
        """Never return these names again. Their numbers are not reused."""
        if len(numbers) and not 0 <= numbers.min() <= numbers.max() < self._name_count:
            raise ValueError(f"names to remove must be numbered below {self._name_count:,}")
        self._removed = np.union1d(self._removed, numbers.astype(np.uint32))

    def add_names(self, batches: Iterable[pa.RecordBatch], total: int) -> None:
        """Index all the `total` new names, in one call.

        The columns are `name` (numbered on from the last), `words` (search tokens joined by
        spaces) and `types` (a list of exact keys). Any others are kept only by a `remote`.
        """
        if self._has_added:
            raise ValueError("a draft takes its names in one call")
        self._add(_in_order(batches, self._name_count, total), total)
        self._name_count += total
        self._has_added = True

    def publish(self, manifest: dict[str, Any]) -> None:
        """Replace the old index with this one, atomically and durably."""
        if not self._has_added:
            self.add_names([], 0)
        self._publish(manifest)

    def note_whole(self) -> None:
        """Spare readers a check of the published files, once the old generation has gone."""
        note_whole(self.root, self._files, self._contents)

    @abstractmethod
    def _publish(self, manifest: dict[str, Any]) -> None: ...

    @abstractmethod
    def _add(self, batches: Iterator[pa.RecordBatch], total: int) -> None:
        """Give the engine the names that follow those of `_kept`."""

    def _start(self, kept: Any) -> None:
        self._kept = kept  # the generation that this one adds to
        self._name_count = kept.name_count if kept else 0
        self._removed = kept.removed if kept else np.empty(0, np.uint32)
        self._has_added = False
        self.folder.mkdir(parents=True)

    def _complete_files(self, engine_files: Iterable[str] = ()) -> dict[str, Checksum]:
        """Make the new files durable, carry over side files and `engine_files`, and list all."""
        if len(self._removed):
            np.save(self.root / _REMOVED, self._removed.astype(np.uint32))
        written = sorted(path for path in self.root.rglob("*") if path.is_file())
        sync(*written)
        files = {path.relative_to(self.root).as_posix(): checksum(path) for path in written}
        self._contents |= content_states(self.root, files)
        if self._kept:
            old = self._kept.record["files"]
            side_files = [name for name in old if name.startswith(f"{SIDE_FILES}/")]
            for name in [*side_files, *engine_files]:
                if name not in files:
                    link(self._kept.root / name, self.root / name)
                    files[name] = old[name]
        self._files = files
        return files


def _in_order(
    batches: Iterable[pa.RecordBatch], first: int, total: int
) -> Iterator[pa.RecordBatch]:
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


def generation_folder(parent: Path, generation: str) -> Path:
    return parent / f"generation-{generation}"


def remove_generation(folder: Path) -> None:
    """Windows keeps files that a reader has open. The next build or update tries again."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        log.warning("%s still holds the index as it was; close its readers and delete it", folder)
