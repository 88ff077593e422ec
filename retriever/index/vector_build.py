"""Writes a catalogue's vectors: its words and names by meaning, by terms and by spelling.

With the `base` folder of an index that is being updated, only what it lacks is worked out.
"""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from pivotlink.alignment.encoder.cache import encode_cached
from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.neighbours import RowVectors, write_neighbours
from pivotlink.alignment.spaces.csls import hubness
from pivotlink.alignment.spelling.model import DEFAULT_NETWORK, SpellingModel
from pivotlink.alignment.spelling.sounds import sounds
from pivotlink.alignment.terms.model import DIMENSION as TERM_DIMENSION
from pivotlink.alignment.terms.model import term_model
from pivotlink.alignment.unit_vectors import quantise, unit
from pivotlink.indexer.catalogue.arrow_tables import map_table, write_table
from pivotlink.indexer.catalogue.catalogue import LABEL_ROLE, REMOVED_KIND, standing
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.lookup import Keyed, Lookup, hash_keys, write_lookup
from pivotlink.retriever.index.vectors import SOUNDS_FILE, SPELLING_FILE, WordSums
from pivotlink.textio.arrays import map_array, write_array
from pivotlink.textio.progress import progress
from pivotlink.textio.tokens import capitalised, spaced_out

_HUBNESS_WORDS = 3000
_BLOCK = 50_000


def foreign_vectors(encoder: Encoder) -> np.ndarray:
    """Words of all languages, which an English word's hubness is measured against."""
    words = encoder.sample_words(_HUBNESS_WORDS)
    return unit(
        np.concatenate(list(encode_cached(encoder, words, len(words), "Encoding foreign words")))
    )


class VectorWriter:
    def __init__(self, folder: Path, catalogue: CatalogueFiles, base: Path | None = None) -> None:
        self._folder, self._catalogue, self._base = folder, catalogue, base

    def write_word_meanings(self, encoder: Encoder, budget: int) -> int:
        """Encode the most useful words, and return how many have a vector."""
        first = self._known("word_meanings")
        words = [word.capitalize() for word in self._catalogue.words[first:budget].to_pylist()]
        batches = encode_cached(encoder, words, len(words), "Encoding words")
        meanings = self._extend("word_meanings", batches, (len(words), encoder.dimension), np.int8)
        others = foreign_vectors(encoder)
        blocks = _blocks(first, len(meanings), "Finding hubs")
        hubs = (hubness(unit(meanings[rows]), others) for rows in blocks)
        self._extend("word_hubness", hubs, (len(words),), np.float32)
        self._index("word_meanings", meanings.__getitem__, len(meanings))
        return len(meanings)

    def write_name_meanings(self, encoder: Encoder, budget: int) -> int:
        """Encode names, labels before aliases and the best known first. Return their number."""
        catalogue, first = self._catalogue, self._known("meaning_rows")
        owners, is_label = catalogue.name_entities, catalogue.name_roles == LABEL_ROLE
        standings = standing(catalogue.kinds, catalogue.prominence, catalogue.alias_counts)[owners]
        standings[is_label] += standings.max() + 1
        standings[catalogue.kinds[owners] == REMOVED_KIND] = -1
        chosen = np.argsort(-standings, kind="stable")[:budget]
        names = np.sort(chosen[chosen >= first])
        self._extend("encoded_names", [names], names.shape, np.uint32)

        rows = np.full(len(owners) - first, -1, np.int32)
        rows[names - first] = self._known("name_meanings") + np.arange(len(names))
        # An alias that is not encoded borrows its entity's label.
        borrowed = rows[is_label[first:]][np.cumsum(is_label[first:]) - 1]
        self._extend("meaning_rows", [np.where(rows < 0, borrowed, rows)], rows.shape, np.int32)

        batches = encode_cached(encoder, self._as_prose(names), len(names), "Encoding names")
        meanings = self._extend("name_meanings", batches, (len(names), encoder.dimension), np.int8)
        self._index("name_meanings", meanings.__getitem__, len(meanings))
        return len(meanings)

    def write_spellings(self) -> None:
        """Embed every word and name. The network goes into the index, which then outlives it."""
        if self._base is None:
            (self._folder / SPELLING_FILE).write_bytes(DEFAULT_NETWORK.read_bytes())
        model = SpellingModel((self._base or self._folder) / SPELLING_FILE)
        embed = partial(model.embed, english=True)
        sums = self._write_sums("spellings", "word_scales", embed, model.dimension)
        self._index("word_spellings", sums.words.__getitem__, len(sums.words))

    def write_terms(self) -> None:
        self._write_sums("terms", "term_scales", term_model().embed, TERM_DIMENSION)

    def _write_sums(
        self, kind: str, scales_file: str, embed: Callable[[list[str]], np.ndarray], width: int
    ) -> WordSums:
        """Write the new words' vectors, and index the names by their sums."""
        words, first = self._catalogue.words, self._known(f"word_{kind}")
        count, scales = len(words) - first, []

        def embedded() -> Iterator[np.ndarray]:
            for rows in _blocks(first, len(words), f"Working out {kind}"):
                vectors = embed(words.take(rows).to_pylist())
                scales.append(np.abs(vectors).max(axis=1) / 127)
                yield quantise(vectors)

        stored = self._extend(f"word_{kind}", embedded(), (count, width), np.int8)
        all_scales = self._extend(scales_file, scales, (count,), np.float32)
        sums = WordSums(self._catalogue, stored, all_scales)
        self._index(f"name_{kind}", sums.of_names, len(self._catalogue.name_entities))
        return sums

    def write_sounds(self) -> None:
        """Write every word's phonetic keys, and a look-up by its consonants."""
        words, keys = self._catalogue.words, [np.empty(0, np.uint64)]
        parts = [] if self._base is None else [map_table(self._base / SOUNDS_FILE)]
        first = sum(map(len, parts))
        for rows in _blocks(first, len(words), "Sounding out words"):
            letters, consonants = zip(*map(sounds, words.take(rows).to_pylist()), strict=True)
            parts.append(pa.table({"letters": letters, "consonants": consonants}))
            keys.append(hash_keys(consonants))
        write_table(self._folder / SOUNDS_FILE, pa.concat_tables(parts).combine_chunks())
        keyed = Keyed(np.concatenate(keys), np.arange(first, len(words)))
        if self._base is None:
            write_lookup(self._folder, "consonants", *keyed)
        else:
            Lookup(self._base, "consonants").amend(self._folder, keyed)

    def _known(self, name: str) -> int:
        return 0 if self._base is None else len(map_array(self._base / f"{name}.npy"))

    def _extend(
        self, name: str, parts: Iterable[np.ndarray], shape: tuple[int, ...], dtype: type
    ) -> np.ndarray:
        """Write the base's rows and then `parts`, which have `shape` in all. Return the whole."""
        old = [] if self._base is None else [map_array(self._base / f"{name}.npy")]
        whole = (self._known(name) + shape[0], *shape[1:])
        write_array(self._folder / f"{name}.npy", chain(old, parts), whole, dtype)
        return map_array(self._folder / f"{name}.npy")

    def _index(self, name: str, vectors: RowVectors, count: int) -> None:
        # The rows that an update adds join the index when it is opened.
        if self._base is None:
            step = f"Indexing {name.replace('_', ' ')}"
            write_neighbours(self._folder / f"{name}.faiss", vectors, count, step)

    def _as_prose(self, names: np.ndarray) -> Iterator[str]:
        for start in range(0, len(names), _BLOCK):
            for text in self._catalogue.texts(names[start : start + _BLOCK]):
                yield capitalised(spaced_out(text))


def _blocks(first: int, end: int, step: str) -> Iterator[np.ndarray]:
    with progress(step, end - first, "words") as bar:
        for start in range(first, end, _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, end))
            yield rows
            bar.update(len(rows))
