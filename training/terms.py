"""Fits the term model: a text must pick its English from a batch of texts that share its words."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pyarrow as pa
import torch
import xxhash
from safetensors.numpy import save_file

from pivotlink.alignment.terms.grams import grams_of
from pivotlink.alignment.terms.model import DIMENSION
from pivotlink.textio.progress import progress
from pivotlink.textio.tokens import search_words
from training.step import SEED

_ENGLISH_IN_BATCH, _MOST_TRANSLATIONS = 1024, 3
_ALIKE = 16  # this many neighbours in the order of a shared word go into one batch
_RATE, _SHARPNESS, _DROPPED = 0.5, 13.0, 0.1
_WITHOUT_ENGLISH = 0.15  # the share of batches that pair two other languages
_WORDS_AT_ONCE = 200_000


class Corpus(NamedTuple):
    """Texts as runs of words, and words as runs of the table's rows."""

    text_starts: np.ndarray
    text_words: np.ndarray
    word_starts: np.ndarray
    word_rows: np.ndarray


class Batch(NamedTuple):
    answers: np.ndarray
    questions: np.ndarray  # the same number for each answer, in order


def split_texts(texts: list[str]) -> tuple[list[str], np.ndarray, np.ndarray]:
    """Return the distinct words, and where each text starts in a run of their numbers."""
    numbers: dict[str, int] = {}
    starts, flat = [0], []
    for text in texts:
        flat += [numbers.setdefault(word, len(numbers)) for word in search_words(text) or ["_"]]
        starts.append(len(flat))
    return list(numbers), np.array(starts), np.array(flat, np.int32)


def choose_grams(
    words: list[str], worth: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Keep the n-grams that are used most. Return their keys, and each word's rows among them."""
    keys, owners = [], []
    for start in range(0, len(words), _WORDS_AT_ONCE):
        grams = grams_of(words[start : start + _WORDS_AT_ONCE])
        order = np.argsort(grams.words, kind="stable")
        keys.append(grams.keys[order])
        owners.append(grams.words[order] + start)
    coded, owner = pa.array(np.concatenate(keys)).dictionary_encode(), np.concatenate(owners)
    distinct, which = coded.dictionary.to_numpy(), coded.indices.to_numpy()
    kept = np.argsort(-np.bincount(which, worth[owner]), kind="stable")[:most]
    kept = kept[np.argsort(distinct[kept])]
    places = np.full(len(distinct), -1, np.int32)
    places[kept] = np.arange(len(kept))
    rows = places[which]
    return distinct[kept], owner[rows >= 0].searchsorted(np.arange(len(words) + 1)), rows[rows >= 0]


def batches_of(
    pairs: np.ndarray, passes: float, corpus: Corpus, rng: np.random.Generator
) -> Iterator[Batch]:
    """Deal one source's (text, English) numbers into batches."""
    pairs = pairs[np.argsort(pairs[:, 1], kind="stable")]
    english, firsts, counts = np.unique(pairs[:, 1], return_index=True, return_counts=True)
    each = int(np.clip(round(counts.mean() / 1.5), 1, _MOST_TRANSLATIONS))
    size = min(_ENGLISH_IN_BATCH, len(english))
    at_once = max(1, len(english) // (2 * size))
    for _ in range(0, max(1, int(passes * len(pairs) / each / size)), at_once):
        drawn = np.argsort(rng.exponential(size=len(english)) / counts**0.8)[: at_once * size]
        starts = corpus.text_starts[english[drawn]]
        any_word = corpus.text_words[rng.integers(starts, corpus.text_starts[english[drawn] + 1])]
        runs = drawn[np.argsort(any_word, kind="stable")].reshape(-1, np.gcd(size, _ALIKE))
        for rows in rng.permutation(runs).reshape(at_once, size):
            chosen = firsts[rows, None] + rng.integers(counts[rows, None], size=(size, each + 1))
            answers, texts = english[rows], pairs[chosen, 0]
            if each > 1 and rng.random() < _WITHOUT_ENGLISH:
                answers, texts[:, 1] = texts[:, 0].copy(), answers
            yield Batch(answers, texts[:, 1:].ravel())


def fit_terms(corpus: Corpus, batches: list[Batch], rows: int) -> np.ndarray:
    rng = np.random.default_rng(SEED)
    table = rng.standard_normal((rows, DIMENSION), np.float32) * np.float32(0.02)
    squares = np.full(rows, 0.01, np.float32)
    places = np.full(len(corpus.word_starts), -1, np.int32)
    with progress("Fitting terms", len(batches), "batches") as bar:
        for step, number in enumerate(rng.permutation(len(batches))):
            texts, seed = np.concatenate(batches[number]), int(rng.integers(1 << 30))
            vectors, words = _embed(table, texts, corpus, places, seed)
            slopes = _slopes(torch.from_numpy(vectors), len(batches[number].answers))
            rate = _RATE * min(1, 2 - 2 * step / len(batches))
            _descend(table, squares, slopes, texts, words, corpus, places, seed, rate)
            bar.update()
    return table


def save_terms(keys: np.ndarray, table: np.ndarray, path: Path) -> None:
    """Store each number in four bits, with the step that suits a normal distribution."""
    scales = (0.335 * np.sqrt(np.einsum("ij,ij->i", table, table) / DIMENSION)).astype(np.float16)
    levels = np.floor(table / scales[:, None] + 8).clip(0, 15).astype(np.uint8)
    codes = levels[:, ::2] * 16 + levels[:, 1::2]
    notes = {"fingerprint": xxhash.xxh3_64_hexdigest(codes.tobytes())}
    save_file({"keys": keys, "scales": scales, "codes": codes}, path, notes)


def _slopes(vectors: torch.Tensor, answers: int) -> np.ndarray:
    """The gradient of the cross-entropy of each question's cosines with the answers."""
    lengths = vectors.norm(dim=1, keepdim=True).clamp(min=1e-6)
    units = vectors / lengths
    quick = units.bfloat16() if torch.cpu.get_capabilities().get("avx512_bf16") else units
    errors = (_SHARPNESS * quick[answers:] @ quick[:answers].T).softmax(dim=1)
    rows = torch.arange(len(errors))
    errors[rows, rows // (len(errors) // answers)] -= 1
    slopes = torch.cat([errors.T @ quick[answers:], errors @ quick[:answers]]).float()
    return ((slopes - units * (slopes * units).sum(dim=1, keepdim=True)) / lengths).numpy()


@numba.njit(inline="always")
def _is_used(place: int, seed: int) -> bool:
    return ((place + seed) * 2654435761 >> 11) & 255 >= 256 * _DROPPED


@numba.njit(fastmath=True)
def _embed(
    table: np.ndarray, texts: np.ndarray, corpus: Corpus, places: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the texts' vectors and their distinct words, whose rows `places` then has."""
    most = (corpus.text_starts[texts + 1] - corpus.text_starts[texts]).sum()
    words, count = np.empty(most, np.int32), 0
    word_vectors = np.zeros((most, DIMENSION), np.float32)
    vectors = np.zeros((len(texts), DIMENSION), np.float32)
    for row, text in enumerate(texts):
        for word in corpus.text_words[corpus.text_starts[text] : corpus.text_starts[text + 1]]:
            if places[word] < 0:
                places[word], words[count] = count, word
                for place in range(corpus.word_starts[word], corpus.word_starts[word + 1]):
                    if _is_used(place, seed):
                        _add(word_vectors[count], table[corpus.word_rows[place]], np.float32(1))
                count += 1
            _add(vectors[row], word_vectors[places[word]], np.float32(1))
    return vectors, words[:count]


@numba.njit(fastmath=True)
def _descend(
    table: np.ndarray,
    squares: np.ndarray,
    slopes: np.ndarray,
    texts: np.ndarray,
    words: np.ndarray,
    corpus: Corpus,
    places: np.ndarray,
    seed: int,
    rate: float,
) -> None:
    """Take an Adagrad step, with one rate for each row, and clear `places`."""
    word_slopes = np.zeros((len(words), DIMENSION), np.float32)
    for row, text in enumerate(texts):
        for word in corpus.text_words[corpus.text_starts[text] : corpus.text_starts[text + 1]]:
            _add(word_slopes[places[word]], slopes[row], np.float32(1))
    for row, word in enumerate(words):
        places[word], square = -1, (word_slopes[row] ** 2).sum()
        for place in range(corpus.word_starts[word], corpus.word_starts[word + 1]):
            if _is_used(place, seed):
                gram = corpus.word_rows[place]
                squares[gram] += square
                _add(table[gram], word_slopes[row], np.float32(-rate / np.sqrt(squares[gram])))


@numba.njit(fastmath=True, inline="always")
def _add(target: np.ndarray, source: np.ndarray, factor: np.float32) -> None:
    for axis in range(len(target)):
        target[axis] += factor * source[axis]
