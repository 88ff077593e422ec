"""Nearest neighbours among unit vectors: exact when they are few, else approximate."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import faiss
import numpy as np
import pyarrow as pa

from pivotlink.alignment.unit_vectors import unit
from pivotlink.textio.progress import batches_with_progress

# Gives the vectors of some rows, in any scale.
RowVectors = Callable[[np.ndarray], np.ndarray]

_MOST_EXACT = 12_000
_MOST_LISTS = 4096  # each row is compared with all of them, so more would make building quadratic
_BLOCK = 50_000


def write_neighbours(path: Path, vectors: RowVectors, count: int, step: str) -> None:
    """Save an index of `count` rows. An exact one is saved empty, and filled when it is opened."""
    if count <= _MOST_EXACT:
        index = faiss.IndexFlatIP(vectors(np.arange(min(count, 1))).shape[1])
    else:
        index = _trained(vectors, count)
        _fill(index, vectors, count, step)
    with path.open("wb") as file:
        _write(file, index)


def write_packed(source: Path, target: Path, count: int) -> None:
    """Save a compressed copy of an index's first `count` rows, to be opened as `target`."""
    index = faiss.read_index(str(source))
    if index.ntotal > count:
        index.remove_ids(faiss.IDSelectorRange(count, index.ntotal))
    with pa.output_stream(packed(target)) as file:
        _write(file, index)


def packed(path: Path) -> Path:
    return path.with_name(f"{path.name}.zst")


def _write(file: Any, index: Any) -> None:
    # faiss's own files hide the cause of a failure.
    faiss.write_index(index, faiss.PyCallbackIOWriter(file.write))  # type: ignore[attr-defined]


def _read(path: Path) -> Any:
    if path.exists():
        return faiss.read_index(str(path))
    with pa.input_stream(packed(path)) as file:
        return faiss.read_index(faiss.PyCallbackIOReader(file.read))  # type: ignore[attr-defined]


def _trained(vectors: RowVectors, count: int) -> Any:
    lists = min(int(count**0.5), _MOST_LISTS)
    sample = np.random.default_rng(0).choice(count, min(count, 40 * lists), replace=False)
    training = unit(vectors(np.sort(sample)))
    width = training.shape[1]
    index: Any = faiss.index_factory(width, f"IVF{lists},PQ{width // 2}x4fs")
    index.cp.niter, index.cp.spherical = 8, True
    index.pq.cp.niter = 8
    index.train(training)
    return index


class Neighbours:
    """Searches `count` rows. Any that the saved index lacks are added to it in memory."""

    def __init__(self, path: Path, vectors: RowVectors, count: int, probes: int) -> None:
        self._index = _read(path)
        self._probes = probes
        _fill(self._index, vectors, count, "Indexing updates")

    def search(
        self, queries: np.ndarray, count: int, probes: int | None = None
    ) -> list[np.ndarray]:
        """Return about the `count` nearest rows to each query, roughly nearest first."""
        return [rows[rows >= 0] for rows in self.scored(queries, count, probes)[0]]

    def scored(
        self, queries: np.ndarray, count: int, probes: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return [queries, count] rows, filled up with -1, and their rough cosines."""
        settings = None
        if isinstance(self._index, faiss.IndexIVF):
            settings = faiss.SearchParametersIVF(nprobe=probes or self._probes)  # type: ignore[call-arg]
        threads = faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # for this thread; callers share out the cores themselves
        try:
            scores, rows = self._index.search(unit(queries), count, params=settings)
        finally:
            faiss.omp_set_num_threads(threads)
        if self._index.metric_type == faiss.METRIC_L2:
            scores = 1 - scores / 2
        return rows, scores


def _fill(index: Any, vectors: RowVectors, count: int, step: str) -> None:
    for rows in batches_with_progress(np.arange(index.ntotal, count), _BLOCK, step, "vectors"):
        index.add(unit(vectors(rows)))
