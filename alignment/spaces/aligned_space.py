"""The paper's word space: a language's vectors and English ones, aligned and searched by CSLS."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from pivotlink.alignment.spaces.csls import NEIGHBOURHOOD, best_columns, csls, hubness, row_blocks
from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.textio.arrays import map_array
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import batches_with_progress
from pivotlink.textio.saved_folder import SavedFolder

HUBNESS_SAMPLE = 30_000
SPACE_FOLDER = SavedFolder("word space", "align", "space.json", version=1)

_WORDS = "words.json"
_ARRAYS = ("source.npy", "english.npy", "english-hubness.npy")
_PROGRESS_ROWS = 4096


class AlignedSpace:
    """A `WordSpace` for one language."""

    def __init__(
        self, source: WordVectors, english: WordVectors, english_hubness: np.ndarray
    ) -> None:
        self.source = source
        self.english = english
        self.english_hubness = english_hubness

    @classmethod
    def from_aligned(cls, source: WordVectors, english: WordVectors) -> "AlignedSpace":
        """Make a space of two tables that already share their axes."""
        # Spread over the whole table: the most frequent words alone would spare the rare hubs.
        rows = np.linspace(0, len(source) - 1, min(len(source), HUBNESS_SAMPLE)).round()
        sample = source.vectors[rows.astype(np.intp)]
        blocks = batches_with_progress(
            english.vectors, _PROGRESS_ROWS, "Measuring hubness", "words"
        )
        return cls(source, english, np.concatenate([hubness(block, sample) for block in blocks]))

    @classmethod
    def open(cls, folder: FilePath) -> "AlignedSpace":
        """Open a folder that `pivotlink align` wrote. The vectors are memory-mapped."""
        with SPACE_FOLDER.reading(folder) as manifest:
            words = json.loads(Path(folder, _WORDS).read_bytes())
            source, english, hubs = arrays = [map_array(Path(folder, name)) for name in _ARRAYS]
            size, dimensions = len(words["english"]), manifest["dimensions"]
            shapes = [(len(words["source"]), dimensions), (size, dimensions), (size,)]
            if [array.shape for array in arrays] != shapes:
                raise ValueError("its files do not belong together")
            if any(array.dtype != np.float32 for array in arrays):
                raise ValueError("its vectors are not float32")
            if not all(isinstance(word, str) for word in words["source"] + words["english"]):
                raise ValueError("its words are not text")
        return cls(
            WordVectors(words["source"], source), WordVectors(words["english"], english), hubs
        )

    def save(self, folder: FilePath) -> None:
        """Write a folder that is new, empty or an earlier space, replacing it only when done."""
        words = {"source": list(self.source.words), "english": list(self.english.words)}
        arrays = (self.source.vectors, self.english.vectors, self.english_hubness)
        with SPACE_FOLDER.writing(folder, dimensions=self.source.dimensions) as new:
            for name, array in zip(_ARRAYS, arrays, strict=True):
                np.save(new / name, np.asarray(array, np.float32))
            (new / _WORDS).write_text(json.dumps(words, ensure_ascii=False), "utf-8")

    def neighbours(self, words: Sequence[str], count: int) -> list[list[tuple[str, float]]]:
        """Return each word's English words and CSLS scores, best first; none if it is unknown."""
        rows = [self.source.row(word) for word in words]
        known = sorted({row for row in rows if row is not None})
        found: list[list[tuple[str, float]]] = []
        for _, scores in self.similarities(known):
            for columns, values in zip(*best_columns(scores, count), strict=True):
                names = [self.english.words[column] for column in columns]
                found.append(list(zip(names, values.tolist(), strict=True)))
        by_row = dict(zip(known, found, strict=True))
        return [[] if row is None else list(by_row[row]) for row in rows]

    def similarities(self, rows: Sequence[int]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the cosines and CSLS scores of source rows with all English words, in blocks."""
        for block in row_blocks(len(rows), len(self.english)):
            cosines = self.source.vectors[list(rows[block])] @ self.english.vectors.T
            own_hubness = best_columns(cosines, NEIGHBOURHOOD)[1].mean(axis=1, keepdims=True)
            yield cosines, csls(cosines, own_hubness, self.english_hubness)
