"""Step 3: weighs the evidence on the finalists, and says afterwards what decided."""

from collections.abc import Sequence
from itertools import product
from math import comb

import numpy as np

from pivotlink.alignment.runtime import like_sized_batches, start_session
from pivotlink.retriever.default.evidence import (
    NAME_COLUMNS,
    PADDING,
    PAIR_SIGNALS,
    Evidence,
    stacked,
)
from pivotlink.retriever.default.likeness import COVERAGE
from pivotlink.textio.shipped import shipped_model

MATCHING = "retriever/default/data/matching.onnx"
DECIDING = "retriever/default/data/deciding.onnx"
MATCH_COLUMNS = (
    *(
        f"{side} {measure}"
        for side in ("mention", "name")
        for measure in ("share", "found", "missing", "worst")
        for _view in range(2)
    ),
    "clash",
)

_PAIRS_AT_ONCE = 4000  # so that the hidden layer stays in the processor's cache
_SOUNDS = ("spelling", "letters", "consonants", "consonant classes")
# Every column that differs between a mention's names is under one of these reasons.
_REASONS = {
    "word by word": (
        *MATCH_COLUMNS,
        *COVERAGE,
        "terms length",
        "lattice",
        "words",
        "numbers agree",
    ),
    "meaning": ("meaning", "terms", "encoded"),
    "spelling": (*_SOUNDS, "exact", "initials"),
    "dictionary": ("in dictionary",),
    "standing": ("prominence", "aliases", "is label", "is own name", "is not category"),
}
_ORIGINS = {
    "meaning": tuple(name for name in PAIR_SIGNALS if name.startswith(("meaning", "terms"))),
    "spelling": (*_SOUNDS, "start of word", "start of unit"),
}


class Decider:
    def __init__(self) -> None:
        self._matching = start_session(shipped_model(MATCHING))
        self._deciding = start_session(shipped_model(DECIDING))

    def logits(self, evidence: Sequence[Evidence]) -> list[np.ndarray]:
        """Return the log odds of each mention's names against none."""
        sizes = np.array(
            [one.pairs[..., 0].size * (1 + one.cover.shape[1] // 16) for one in evidence]
        )
        found: dict[int, np.ndarray] = {}
        for rows in like_sized_batches(sizes, _PAIRS_AT_ONCE):
            batch = stacked([evidence[row] for row in rows])
            logits = self._decide(
                self._match(batch)[0], batch.names, batch.zones[:, :, 0] < PADDING
            )
            found |= {
                row: own[: len(evidence[row].names)] for row, own in zip(rows, logits, strict=True)
            }
        # Rounded, so that names with the same evidence tie wherever they sit in the arrays.
        return [found[row].astype(np.float64).round(3) for row in range(len(evidence))]

    def reasons(self, evidence: Evidence) -> dict[str, np.ndarray]:
        """Share each name's log odds out among the reasons, as Shapley values.

        "base" is what a name would get if every figure of it were the finalists' average.
        """
        table = np.hstack([self._match(stacked([evidence]))[0][0], evidence.names])
        coalitions = np.array(list(product([0, 1], repeat=len(_REASONS))))
        members = np.array(
            [np.isin([*MATCH_COLUMNS, *NAME_COLUMNS], own) for own in _REASONS.values()]
        )
        tables = np.where((coalitions @ members)[:, None] > 0, table, table.mean(axis=0))
        matches, names = np.split(tables, [len(MATCH_COLUMNS)], axis=2)
        logits = self._decide(matches, names, np.ones(tables.shape[:2])).astype(np.float64)
        count = len(_REASONS)
        weights = np.array([1 / (count * comb(count - 1, others)) for others in range(count)])
        others = coalitions.sum(axis=1, keepdims=True) - coalitions
        shares = (weights[others] * (2 * coalitions - 1)).T @ logits
        return {"base": logits[0], **dict(zip(_REASONS, shares, strict=True))}

    def pivots(self, evidence: Evidence) -> tuple[np.ndarray, np.ndarray]:
        """Return how well each unit and word match, and the likeness that this needs most."""
        without = [evidence.pairs * ~np.isin(PAIR_SIGNALS, own) for own in _ORIGINS.values()]
        batch = stacked([evidence._replace(pairs=pairs) for pairs in (evidence.pairs, *without)])
        whole, *reduced = self._match(batch)[1]
        origins = np.array(list(_ORIGINS), object)[np.argmin(reduced, axis=0)]
        for signal, origin in (("dictionary", "dictionary"), ("same", "as written")):
            origins[evidence.pairs[:, :, PAIR_SIGNALS.index(signal)] > 0] = origin
        return whole, origins

    def _match(self, batch: Evidence) -> list[np.ndarray]:
        return self._matching.run(None, dict(zip(batch._fields[:-1], batch, strict=False)))

    def _decide(self, matches: np.ndarray, names: np.ndarray, present: np.ndarray) -> np.ndarray:
        inputs = {"matches": matches, "names": names, "present": present}
        return self._deciding.run(
            None, {key: np.ascontiguousarray(one, np.float32) for key, one in inputs.items()}
        )[0]
