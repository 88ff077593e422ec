"""A column of names, cut into words and keyed for exact look-up."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.catalogue.analysis import MAX_INITIALS, MINOR_WORDS, analyse_names
from pivotlink.indexer.catalogue.lookup import Keyed, hash_keys
from pivotlink.textio.arrays import places_in_runs
from pivotlink.textio.progress import progress


class NameStudy:
    """`numbers` are the names' own; `word_rows` has their words, as rows of `vocabulary`."""

    def __init__(self, texts: pa.ChunkedArray, numbers: np.ndarray) -> None:
        self.numbers = numbers.astype(np.uint32, copy=False)
        analysed = []
        with progress("Splitting names", len(texts), "names") as bar:
            for chunk in texts.chunks or [pa.array([], pa.string())]:
                analysed.append(analyse_names(chunk))
                bar.update(len(chunk))
        self.words = pa.chunked_array([batch.words for batch in analysed])
        self.before_comma = np.concatenate([batch.before_comma for batch in analysed])
        self.before_bracket = np.concatenate([batch.before_bracket for batch in analysed])
        split = pc.split_pattern(self.words, " ")
        self.lengths = pc.list_value_length(split).to_numpy().astype(np.uint8)
        encoded = pc.dictionary_encode(pc.list_flatten(split)).combine_chunks()
        self.vocabulary = encoded.dictionary.cast(pa.large_string())
        self.word_rows = encoded.indices.to_numpy()

    def exact_keys(self) -> Keyed:
        """Key each name by its words run together, both with its qualifier and without."""
        parts = []
        for rows, words in self._chunks():
            numbers, heads = self.numbers[rows], self.before_bracket[rows]
            parts.append(
                Keyed(hash_keys(pc.replace_substring(words, " ", "").to_pylist()), numbers)
            )
            qualified = np.flatnonzero(heads < self.lengths[rows])
            pairs = zip(words.take(qualified).to_pylist(), heads[qualified], strict=True)
            keys = hash_keys("".join(name.split(" ")[:count]) for name, count in pairs)
            parts.append(Keyed(keys, numbers[qualified]))
        return Keyed(*map(np.concatenate, zip(*parts, strict=True)))

    def initials_keys(self) -> Keyed:
        """Key names by the first letters of their main words, as `initials_key` packs them."""
        first = pc.utf8_slice_codeunits(self.vocabulary, 0, 1).to_pylist()
        letters = np.array([ord(c) if "a" <= c <= "z" else 255 for c in first], np.uint8)
        minor = pc.is_in(self.vocabulary, pa.array(MINOR_WORDS, self.vocabulary.type))
        letters[minor.to_numpy(zero_copy_only=False)] = 0
        parts, start = [], 0
        for rows, _ in self._chunks():
            lengths = self.lengths[rows]
            owners = np.repeat(np.arange(len(lengths)), lengths)
            initials = letters[self.word_rows[start : (start := start + len(owners))]]
            main = (initials > 0) & (places_in_runs(lengths) < self.before_bracket[rows][owners])
            owners, initials = owners[main], initials[main]
            counts = np.bincount(owners, minlength=len(lengths))
            packed = np.zeros((len(lengths), MAX_INITIALS), np.uint8)
            packed[owners, np.minimum(places_in_runs(counts), MAX_INITIALS - 1)] = initials
            usable = (counts >= 2) & (counts <= MAX_INITIALS) & (packed < 255).all(axis=1)
            parts.append(Keyed(packed[usable].view("<u8").ravel(), self.numbers[rows][usable]))
        return Keyed(*map(np.concatenate, zip(*parts, strict=True)))

    def _chunks(self) -> Iterator[tuple[slice, pa.Array]]:
        start = 0
        for words in self.words.chunks:
            yield slice(start, start := start + len(words)), words
