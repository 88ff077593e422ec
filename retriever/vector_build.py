"""Writes a catalogue's vectors: what its words and names mean, and how they are spelled."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pivotlink.alignment.csls import hubness
from pivotlink.alignment.encoder import Encoder
from pivotlink.alignment.neighbours import write_neighbours
from pivotlink.alignment.sounds import sounds
from pivotlink.alignment.spelling.model import SpellingModel
from pivotlink.alignment.vector_cache import encode_cached
from pivotlink.alignment.vectors import quantise, unit
from pivotlink.indexer.catalogue import LABEL_ROLE, Catalogue, take
from pivotlink.indexer.lookup import hash_keys, write_lookup
from pivotlink.retriever.vectors import SOUNDS_FILE, SPELLING_FILE, NameSpellings
from pivotlink.textio.arrays import map_array
from pivotlink.textio.progress import progress
from pivotlink.textio.tokens import capitalised, spaced_out

_HUBNESS_WORDS = 3000
_BLOCK = 50_000


def write_meanings(
    folder: Path, catalogue: Catalogue, encoder: Encoder, word_budget: int, name_budget: int
) -> dict[str, int]:
    """Encode the most useful words, and names: labels before aliases, the best known first."""
    words = [word.capitalize() for word in catalogue.words[:word_budget].to_pylist()]
    batches = encode_cached(encoder, words, len(words), "Encoding words")
    meanings = _write_rows(folder / "word_meanings.npy", batches, len(words), encoder.dimension)
    others = foreign_vectors(encoder)
    hubs = [hubness(unit(meanings[rows]), others) for rows in _blocks(len(words), "Finding hubs")]
    np.save(folder / "word_hubness.npy", np.concatenate(hubs))
    write_neighbours(
        folder / "word_meanings.faiss", meanings.__getitem__, len(words), "Indexing words"
    )

    names = np.argsort(catalogue.name_roles != LABEL_ROLE, kind="stable")[:name_budget]
    np.save(folder / "encoded_names.npy", names.astype(np.uint32))
    batches = encode_cached(encoder, _as_prose(catalogue, names), len(names), "Encoding names")
    meanings = _write_rows(folder / "name_meanings.npy", batches, len(names), encoder.dimension)
    write_neighbours(
        folder / "name_meanings.faiss", meanings.__getitem__, len(names), "Indexing names"
    )
    return {"word_vectors": len(words), "name_vectors": len(names)}


def foreign_vectors(encoder: Encoder) -> np.ndarray:
    """Words of all languages, which an English word's hubness is measured against."""
    words = encoder.sample_words(_HUBNESS_WORDS)
    return unit(
        np.concatenate(list(encode_cached(encoder, words, len(words), "Encoding foreign words")))
    )


def write_spellings(folder: Path, catalogue: Catalogue, network: Path) -> None:
    """Embed every word and name. The network goes into the index, which then outlives it."""
    (folder / SPELLING_FILE).write_bytes(network.read_bytes())
    model, count = SpellingModel(network), len(catalogue.words)
    scales = np.empty(count, np.float32)

    def embedded() -> Iterator[np.ndarray]:
        for rows in _blocks(count, "Spelling out words"):
            vectors = model.embed(catalogue.words.take(rows).to_pylist(), english=True)
            scales[rows] = np.abs(vectors).max(axis=1) / 127
            yield quantise(vectors)

    words = _write_rows(folder / "word_spellings.npy", embedded(), count, model.dimension)
    np.save(folder / "word_scales.npy", scales)
    write_neighbours(
        folder / "word_spellings.faiss", words.__getitem__, count, "Indexing spellings"
    )
    names = NameSpellings(catalogue, words, scales)
    write_neighbours(
        folder / "name_spellings.faiss", names, len(catalogue.name_entities), "Indexing spellings"
    )


def _as_prose(catalogue: Catalogue, names: np.ndarray) -> Iterator[str]:
    for start in range(0, len(names), _BLOCK):
        for text in take(catalogue.name_texts, names[start : start + _BLOCK]).to_pylist():
            yield capitalised(spaced_out(text))


def _write_rows(path: Path, batches: Iterable[np.ndarray], count: int, width: int) -> np.ndarray:
    with path.open("wb") as file:
        header = {"descr": "|i1", "fortran_order": False, "shape": (count, width)}
        np.lib.format.write_array_header_1_0(file, header)
        for batch in batches:
            file.write(batch.tobytes())
    return map_array(path)


def _blocks(count: int, step: str) -> Iterator[np.ndarray]:
    with progress(step, count, "words") as bar:
        for start in range(0, count, _BLOCK):
            rows = np.arange(start, min(start + _BLOCK, count))
            yield rows
            bar.update(len(rows))


def write_sounds(folder: Path, catalogue: Catalogue) -> None:
    """Write every word's phonetic keys, and a look-up by its consonants."""
    parts, keys = [], []
    for rows in _blocks(len(catalogue.words), "Sounding out words"):
        letters, consonants = zip(*map(sounds, catalogue.words.take(rows).to_pylist()), strict=True)
        parts.append(pa.table({"letters": letters, "consonants": consonants}))
        keys.append(hash_keys(consonants))
    table = pa.concat_tables(parts).combine_chunks()
    with pa.ipc.new_file(str(folder / SOUNDS_FILE), table.schema) as file:
        file.write(table)
    write_lookup(folder, "consonants", np.concatenate(keys), np.arange(len(table)))
