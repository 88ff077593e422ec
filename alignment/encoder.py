"""The multilingual encoder: text in any language to a unit vector."""

import json
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from pivotlink.alignment.encoder_files import converted_model
from pivotlink.alignment.runtime import has_gpu, like_sized_batches, on_all_cores, start_session
from pivotlink.alignment.vectors import unit
from pivotlink.textio.arrays import map_array

_MAX_TOKENS = 128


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
        ids = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(list(texts))]
        lengths = np.array([len(text) for text in ids], dtype=np.int64)
        batches = like_sized_batches(lengths, 8192 if self.on_gpu else 256)
        vectors = np.empty((len(ids), self.dimension), np.float32)

        def encode_batch(rows: np.ndarray) -> None:
            vectors[rows] = self._run([ids[row] for row in rows], lengths[rows])

        on_all_cores(encode_batch, batches)
        return vectors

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

    def _run(self, ids: list[list[int]], lengths: np.ndarray) -> np.ndarray:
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
        (states,) = self._session.run(None, inputs)
        if self._mean_pooled:
            states = np.add.reduceat(states, firsts) / lengths[:, None].astype(np.float32)
        if "linear.weight" in self._small:
            # einsum keeps to this thread and gives the same sums for any batch size.
            dense = np.einsum("ij,kj->ik", states, self._small["linear.weight"])
            states = np.tanh(dense + self._small["linear.bias"])
        return unit(states)


def _int8_overflows(folder: Path) -> bool:
    """x86 processors without VNNI saturate in int8 products, and need a kernel half as fast."""
    row = np.full((1, 64), 255, np.uint8)
    (product,) = start_session(folder / "probe.onnx").run(None, {"row": row})
    return bool(product[0, 0] != 64 * 255 * 127)
