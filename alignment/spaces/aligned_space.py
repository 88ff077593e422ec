"""The paper's word space: a language's vectors and English ones, aligned and searched by CSLS."""

from collections.abc import Iterator, Sequence

import numpy as np

from pivotlink.alignment.spaces.csls import NEIGHBOURHOOD, best_columns, csls, hubness, row_blocks
from pivotlink.alignment.spaces.folder import read_space, write_space
from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import progress

HUBNESS_SAMPLE = 30_000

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
        parts = []
        with progress("Measuring hubness", len(english), "words") as bar:
            for start in range(0, len(english), _PROGRESS_ROWS):
                parts.append(hubness(english.vectors[start : start + _PROGRESS_ROWS], sample))
                bar.update(len(parts[-1]))
        return cls(source, english, np.concatenate(parts))

    @classmethod
    def open(cls, folder: FilePath) -> "AlignedSpace":
        """Open a folder that `pivotlink align` wrote. The vectors are memory-mapped."""
        return cls(*read_space(folder))

    def save(self, folder: FilePath) -> None:
        """Write a folder that is new, empty or an earlier space, replacing it only when done."""
        write_space(folder, self.source, self.english, self.english_hubness)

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
