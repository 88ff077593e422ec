"""General English as a yardstick: how well a foreign word matches the best of any English word.

Judged by a small catalogue's own words alone, "china" would look perfect for "Tschechien".
"""

from functools import lru_cache
from pathlib import Path

import numpy as np
import xxhash

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.neighbours import Neighbours, write_neighbours
from pivotlink.alignment.terms.model import term_model
from pivotlink.alignment.unit_vectors import quantise, unit
from pivotlink.textio.arrays import map_array
from pivotlink.textio.built_once import built_once
from pivotlink.textio.files import cache_folder
from pivotlink.textio.shipped import shipped_model

ENGLISH_WORDS = "alignment/terms/data/english.txt"

NearWords = list[tuple[str, float]]

_COMPARED, _PROBES = 4, 12


class GeneralEnglish:
    def __init__(self, encoder: Encoder) -> None:
        listed, terms = shipped_model(ENGLISH_WORDS).read_text("utf-8"), term_model()
        self._listed = words = listed.split()
        self.words = frozenset(words)
        key = xxhash.xxh3_64_hexdigest(
            f"{encoder.fingerprint} {terms.fingerprint} {listed}".encode()
        )

        def build(folder: Path) -> None:
            meanings = encoder.encode([word.capitalize() for word in words])
            vectors = quantise(np.hstack([meanings, unit(terms.embed(words))]))
            np.save(folder / "vectors.npy", vectors)
            write_neighbours(
                folder / "words.faiss", vectors.__getitem__, len(words), "Indexing English"
            )

        folder = built_once(cache_folder("models") / f"english-{key}", build)
        self._vectors = map_array(folder / "vectors.npy")
        rows = self._vectors.__getitem__
        self._nearest = Neighbours(folder / "words.faiss", rows, len(self._vectors), _PROBES)

    def nearest(
        self, meanings: np.ndarray, terms: np.ndarray
    ) -> tuple[np.ndarray, list[NearWords]]:
        """For unit vectors, return [rows, 2] cosines by meaning and by terms with the best word.

        Return also each row's few nearest words, with the mean of those two cosines.
        """
        rows, _ = self._nearest.scored(np.hstack([meanings, terms]), _COMPARED)
        near, width = self._vectors[rows.ravel()], meanings.shape[1]
        cosines = np.stack(
            [
                np.vecdot(unit(part).reshape(*rows.shape, -1), own[:, None])
                for part, own in ((near[:, :width], meanings), (near[:, width:], terms))
            ],
            axis=2,
        )
        means = cosines.mean(axis=2)
        words = [
            [(self._listed[row], mean) for row, mean in zip(*own, strict=True)]
            for own in zip(rows.tolist(), means.tolist(), strict=True)
        ]
        return cosines[np.arange(len(rows)), means.argmax(axis=1)], words


general_english = lru_cache(maxsize=2)(GeneralEnglish)
