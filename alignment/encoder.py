"""The multilingual encoder: text in any language to a unit vector."""

import json
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Encoding, Tokenizer

from pivotlink.alignment.encoder_files import converted_model
from pivotlink.alignment.runtime import has_gpu, like_sized_batches, on_all_cores, start_session
from pivotlink.alignment.vectors import unit
from pivotlink.textio.arrays import map_array

_MAX_TOKENS = 512


class Reading(NamedTuple):
    vector: np.ndarray
    states: np.ndarray  # [tokens, width]
    offsets: np.ndarray  # [tokens, 2], in code points


class Encoder:
    """A sentence-transformers model, run in int8 on the CPU and in float32 on a GPU."""

    def __init__(self, model: str) -> None:
        self.on_gpu = has_gpu()
        folder = converted_model(model, int8=not self.on_gpu)
        settings = json.loads((folder / "settings.json").read_bytes())
        self.fingerprint: str = settings["weights"]
        self._mean_pooled = settings["pooling"] == "mean"
        self._small = load_file(folder / "small.safetensors")
        self._tokens = map_array(folder / "tokens.npy")
        self._session = start_session(folder / "graph.onnx", self.on_gpu, _int8_overflows(folder))
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(_MAX_TOKENS)
        # A label that happens to read "[SEP]" is text like any other.
        self._tokenizer.encode_special_tokens = True
        self.dimension: int = len(self._small.get("linear.bias", self._tokens[0]))

    def encode(self, texts: Sequence[str]) -> np.ndarray:
        """Return a unit vector for each text. It does not depend on the other texts."""
        vectors = np.empty((len(texts), self.dimension), np.float32)

        def keep(row: int, vector: np.ndarray, _: np.ndarray) -> None:
            vectors[row] = vector

        self._each(self._tokenizer.encode_batch_fast(list(texts)), keep)
        return vectors

    def read(self, texts: Sequence[str]) -> list[Reading]:
        """Return each text's vector, and the state and place of each of its tokens."""
        encodings = self._tokenizer.encode_batch(list(texts))
        readings = {}

        def keep(row: int, vector: np.ndarray, states: np.ndarray) -> None:
            readings[row] = Reading(vector, states[1:-1], np.array(encodings[row].offsets)[1:-1])

        self._each(encodings, keep)
        return [readings[row] for row in range(len(texts))]

    def knows_word(self, word: str) -> bool:
        """Tell whether the model has a whole token for the word: a sign that it is common."""
        spellings = (word.lower(), word.capitalize())
        find = self._tokenizer.token_to_id
        return any(find(mark + text) is not None for text in spellings for mark in ("", "▁"))

    def sample_words(self, count: int) -> list[str]:
        """Return words of many languages, evenly spread over the model's own vocabulary."""
        numbers = np.linspace(0, len(self._tokens) - 1, count).astype(int).tolist()
        words = ((self._tokenizer.id_to_token(number) or "").lstrip("▁#") for number in numbers)
        return [word.capitalize() for word in words if word]

    def _each(
        self, encodings: list[Encoding], keep: Callable[[int, np.ndarray, np.ndarray], None]
    ) -> None:
        lengths = np.array([len(encoding) for encoding in encodings], dtype=np.int64)

        def run_batch(rows: np.ndarray) -> None:
            vectors, states = self._run([encodings[row].ids for row in rows], lengths[rows])
            for row, vector, end in zip(rows, vectors, np.cumsum(lengths[rows]), strict=True):
                keep(row, vector, states[end - lengths[row] : end])

        on_all_cores(run_batch, like_sized_batches(lengths, 8192 if self.on_gpu else 256))

    def _run(self, ids: list[list[int]], lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        flat = np.fromiter(chain.from_iterable(ids), np.int64)
        firsts = np.cumsum(lengths) - lengths
        places = np.arange(lengths.max())
        mask = places < lengths[:, None]
        tokens = self._tokens[flat] * self._small["token_scales"][flat, None]
        tokens += self._small["positions"][np.nonzero(mask)[1]]
        inputs = {
            "tokens": tokens,
            "grid": (firsts[:, None] + places) * mask,
            "mask": mask.astype(np.int32),
            "cells": np.flatnonzero(mask),
            "firsts": firsts,
        }
        states, middle = self._session.run(None, inputs)
        if self._mean_pooled:
            states = np.add.reduceat(states, firsts) / lengths[:, None].astype(np.float32)
        if "linear.weight" in self._small:
            # einsum keeps to this thread and gives the same sums for any batch size.
            dense = np.einsum("ij,kj->ik", states, self._small["linear.weight"])
            states = np.tanh(dense + self._small["linear.bias"])
        return unit(states), middle


def _int8_overflows(folder: Path) -> bool:
    """x86 processors without VNNI saturate in int8 products, and need a kernel half as fast."""
    row = np.full((1, 64), 255, np.uint8)
    (product,) = start_session(folder / "probe.onnx").run(None, {"row": row})
    return bool(product[0, 0] != 64 * 255 * 127)
