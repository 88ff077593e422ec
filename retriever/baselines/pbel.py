"""PBEL: names matched by a character encoder, directly or through a related language's titles."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import xxhash

from pivotlink.alignment.spaces.csls import best_columns
from pivotlink.alignment.spelling.examples import unsegmented_words
from pivotlink.alignment.spelling.model import PAPER_NETWORK, SpellingModel
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines.query import Hits
from pivotlink.retriever.baselines.cache import prepared
from pivotlink.retriever.baselines.name_sums import (
    WORD_VECTORS_FILE,
    NameSums,
    mention_sums,
    rank_names,
    rounded,
    write_name_sums,
)
from pivotlink.retriever.baselines.pbel_folder import NETWORK_FILE, checked_fingerprint, read_titles
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.paper import names_to_fetch
from pivotlink.retriever.results import NOTHING, Ranking, Request
from pivotlink.textio.arrays import map_array, write_array
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import batches_with_progress
from pivotlink.textio.tokens import search_words

_TITLE_NAMES_FILE = "title_names.npy"
_TITLE_VECTORS_FILE = "title_vectors.npy"
_WORDS_AT_ONCE = 100_000


@dataclass(frozen=True)
class PbelSettings:
    """`encoder` is a folder made by `pivotlink train-pbel`; without one, the shipped BiLSTM."""

    encoder: FilePath | None = None
    pivoting: bool = True  # also compare the mention with the titles that it was trained on

    def fingerprint(self) -> str:
        if self.encoder is None:
            return xxhash.xxh3_64_hexdigest(PAPER_NETWORK.read_bytes())
        return checked_fingerprint(self.encoder)


class Pbel:
    """An entity's score is the higher cosine: to its English name, or to its related title."""

    def __init__(self, index: Index, settings: PbelSettings) -> None:
        self._catalogue, self._settings = index.whole_catalogue(), settings
        own = settings.encoder
        fingerprint = settings.fingerprint()
        self._model = SpellingModel(PAPER_NETWORK if own is None else Path(own, NETWORK_FILE))
        self._titles = [] if own is None else read_titles(own)
        with prepared(index, "pbel", fingerprint, self._write) as folder:
            self.sums = NameSums(folder, self._catalogue)
            self._title_names = map_array(folder / _TITLE_NAMES_FILE)
            self._title_vectors = map_array(folder / _TITLE_VECTORS_FILE)

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        queries = self._embed([request.mention for request in requests])
        known = np.flatnonzero(queries.any(axis=1))
        count = names_to_fetch(top)
        direct = self.sums.nearest(queries[known], count, self.sums.of_types(types))
        titles = self._nearest_titles(queries[known], count, types)
        rankings = [NOTHING] * len(requests)
        for row, names, (title_rows, title_cosines) in zip(known, direct, titles, strict=True):
            hits = Hits(
                np.concatenate([names, self._title_names[title_rows]]),
                np.concatenate([self.sums.cosines(queries[row], names), title_cosines]),
            )
            rankings[row] = rank_names(self._catalogue, hits, top)
            if explain:
                rankings[row] = self._explained(rankings[row], title_rows, title_cosines)
        return rankings

    def _embed(self, names: Sequence[str]) -> np.ndarray:
        return mention_sums([unsegmented_words(name) for name in names], self._model.embed)

    def _nearest_titles(
        self, queries: np.ndarray, count: int, types: Sequence[str]
    ) -> list[tuple[np.ndarray, np.ndarray]]:
        usable = (self._title_names >= 0) & self._settings.pivoting
        if types:
            allowed = self._catalogue.of_types(types)[1]
            usable &= allowed[self._catalogue.name_entities[self._title_names]]
        rows = np.flatnonzero(usable)
        columns, cosines = best_columns((queries @ self._title_vectors.T)[:, rows], count)
        return list(zip(rows[columns], cosines, strict=True))

    def _explained(self, ranking: Ranking, title_rows: np.ndarray, cosines: np.ndarray) -> Ranking:
        through = {
            (int(self._title_names[row]), cosine): {"pivot": self._titles[row][0]}
            for row, cosine in zip(title_rows, rounded(cosines), strict=True)
        }
        found = zip(ranking.names.tolist(), ranking.scores, strict=True)
        return ranking._replace(reasons=[through.get(hit, {}) for hit in found])

    def _write(self, folder: Path) -> None:
        words = self._catalogue.words
        blocks = (
            self._model.embed(block.to_pylist(), english=True)
            for block in batches_with_progress(words, _WORDS_AT_ONCE, "Spelling out words", "words")
        )
        shape = (len(words), self._model.dimension)
        write_array(folder / WORD_VECTORS_FILE, blocks, shape, np.float32)
        write_name_sums(folder, self._catalogue, np.arange(len(words)))
        names = _names_meant(self._catalogue, [english for _, english in self._titles])
        np.save(folder / _TITLE_NAMES_FILE, names)
        np.save(folder / _TITLE_VECTORS_FILE, self._embed([title for title, _ in self._titles]))


def _names_meant(catalogue: CatalogueFiles, targets: list[str]) -> np.ndarray:
    """Return the label of each id, or the best known name with each English title, or -1."""
    entities = catalogue.find_entities(targets)
    names = np.full(len(targets), -1)
    for row, target in enumerate(targets):
        if target in entities:
            names[row] = catalogue.labels_of(np.array([entities[target]]))[0]
            continue
        words = search_words(english_title(target))
        alike = catalogue.exact_names(words)
        # A plain title does not stand for its namesakes that have a qualifier.
        sizes = catalogue.name_starts[alike + 1] - catalogue.name_starts[alike]
        names[row] = next(iter(alike[sizes == len(words)]), -1)
    return names
