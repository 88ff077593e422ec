"""The multilingual encoder: text in any language to a unit vector."""

import json
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from onnxruntime import InferenceSession
from safetensors.numpy import load_file
from tokenizers import Encoding, Tokenizer

from pivotlink.alignment.encoder.conversion import STUDENT_GRAPH, WHOLE_GRAPH, converted_model
from pivotlink.alignment.runtime import like_sized_batches, on_all_cores, runs_on_gpu, start_session
from pivotlink.alignment.spelling.model import DEFAULT_NETWORK
from pivotlink.alignment.unit_vectors import unit
from pivotlink.textio.arrays import SparseRows

_MAX_TOKENS = 512
_MANY_TEXTS = 1000


class Reading(NamedTuple):
    vector: np.ndarray
    states: np.ndarray  # [tokens, width]
    offsets: np.ndarray  # [tokens, 2], in code points


class Encoder:
    """A sentence-transformers model, run in int8 on the CPU and in float32 on a GPU.

    If the model has a student, that encodes; passages are read by the whole model.
    """

    def __init__(self, model: str) -> None:
        self.on_gpu = runs_on_gpu(DEFAULT_NETWORK)
        folder = converted_model(model, int8=not self.on_gpu)
        settings = json.loads((folder / "settings.json").read_bytes())
        self.fingerprint: str = settings["weights"]
        self.dimension: int = settings["dimension"]
        self._folder, self._has_student = folder, (folder / STUDENT_GRAPH).exists()
        self._small = load_file(folder / "small.safetensors")
        self._tokens = SparseRows(folder / "tokens.npy")
        self._student = self._start(STUDENT_GRAPH) if self._has_student else self._whole
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        # A label that happens to read "[SEP]" is text like any other.
        self._tokenizer.encode_special_tokens = True

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each text. It does not depend on the other texts."""
        vectors = np.empty((len(texts), self.dimension), np.float32)

        def keep(rows: np.ndarray, batch: np.ndarray, _: np.ndarray) -> None:
            vectors[rows] = batch

        if len(texts) < _MANY_TEXTS:  # the tokenizer's own threads would only get in the way
            encodings = list(map(self._tokenizer.encode, texts))
        else:
            encodings = self._tokenizer.encode_batch_fast(list(texts))
        self._each(encodings, self._has_student, keep)
        return vectors

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """Return each text's vector, and the state and place of each of its tokens."""
        encodings = self._tokenizer.encode_batch(list(texts))
        readings = {}

        def keep(rows: np.ndarray, vectors: np.ndarray, states: np.ndarray) -> None:
            ends = np.cumsum([len(encodings[row]) for row in rows])
            for row, vector, own in zip(rows, vectors, np.split(states, ends[:-1]), strict=True):
                readings[row] = Reading(vector, own[1:-1], np.array(encodings[row].offsets)[1:-1])

        self._each(encodings, False, keep)
        return [readings[row] for row in range(len(texts))]

    def knows_word(self, word: str) -> bool:
        """Tell whether the model has a whole token for the word: a sign that it is common."""
        spellings = (word.lower(), word.capitalize())
        find = self._tokenizer.token_to_id
        return any(find(mark + text) is not None for text in spellings for mark in ("", "▁"))

    def count_tokens(self, text: str) -> int:
        return len(self._tokenizer.encode(text))

    def sample_words(self, count: int) -> list[str]:
        """Return words of many languages, evenly spread over the model's own vocabulary."""
        numbers = np.linspace(0, len(self._small["token_scales"]) - 1, count).astype(int).tolist()
        words = ((self._tokenizer.id_to_token(number) or "").lstrip("▁#") for number in numbers)
        return [word.capitalize() for word in words if word]

    @cached_property
    def _whole(self) -> InferenceSession:
        return self._start(WHOLE_GRAPH)

    def _start(self, graph: str) -> InferenceSession:
        return start_session(self._folder / graph, self.on_gpu, _int8_overflows(self._folder))

    def _each(
        self,
        encodings: list[Encoding],
        by_student: bool,
        keep: Callable[[np.ndarray, np.ndarray, np.ndarray], None],
    ) -> None:
        """Give `keep` each batch's rows, their vectors, and their tokens' states."""
        lengths = np.array([len(encoding) for encoding in encodings], dtype=np.int64)
        session = self._student if by_student else self._whole

        def run_batch(rows: np.ndarray) -> None:
            ids = np.fromiter(chain.from_iterable(encodings[row].ids for row in rows), np.int64)
            computed, places, layout = _lay_out(lengths[rows], by_student)
            tokens = (
                self._tokens.take(ids[computed]) * self._small["token_scales"][ids[computed], None]
            )
            tokens += self._small["positions"][places]
            vectors, states = session.run(None, layout | {"tokens": tokens})
            keep(rows, unit(vectors), states)

        on_all_cores(run_batch, like_sized_batches(lengths, 8192 if self.on_gpu else 320))


def _lay_out(
    lengths: np.ndarray, for_student: bool
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Return which tokens enter the graph, their places in their texts, and its other inputs."""
    mask = np.arange(lengths.max()) < lengths[:, None]
    cells, (texts, places) = np.flatnonzero(mask), np.nonzero(mask)
    opens, closes = places == 0, places == lengths[texts] - 1
    early = ~(opens | closes) if for_student else np.ones(len(cells), bool)
    late = ~closes if for_student else early
    early_rows = np.where(early, np.cumsum(early) - 1, early.sum() + closes)
    late_rows = np.cumsum(late) - 1
    firsts = late_rows[opens]
    grids = np.zeros((2, *mask.shape), np.int64)
    grids[:, mask] = early_rows, np.where(late, late_rows, firsts[texts])
    layout = {"early_grid": grids[0], "early_cells": cells[early], "spread": early_rows[late]}
    layout |= {"grid": grids[1], "cells": cells[late], "firsts": firsts}
    return early, places[early], layout | {"mask": mask.astype(np.int32)}


def _int8_overflows(folder: Path) -> bool:
    """x86 processors without VNNI saturate in int8 products, and need a kernel half as fast."""
    row = np.full((1, 64), 255, np.uint8)
    (product,) = start_session(folder / "probe.onnx").run(None, {"row": row})
    return bool(product[0, 0] != 64 * 255 * 127)
