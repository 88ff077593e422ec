"""The pivots that an explanation shows: the words that the decider took each unit for."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pivotlink.retriever.default.units import Kind, Unit

_SHOWN, _LEAST_WEIGHT = 4, 0.1


def shown_pivots(
    units: Sequence[Unit], words: Sequence[str], weights: np.ndarray, origins: np.ndarray
) -> list[dict[str, Any]]:
    """`weights` and `origins` are [units, words]. A word shows its best match, however poor."""
    shown = []
    for row, unit in enumerate(units):
        # A longer piece is worth showing only for a word that it matches better than all others.
        is_piece = unit.kind <= Kind.STEM
        for nth, column in enumerate(np.argsort(-weights[row], kind="stable")[:_SHOWN]):
            weight = float(weights[row, column])
            is_news = is_piece or weight > np.delete(weights[:, column], row).max() + _LEAST_WEIGHT
            if is_news and (weight >= _LEAST_WEIGHT or (is_piece and nth == 0)):
                pivot = {"source": unit.text or unit.form, "english": words[column]}
                shown.append(pivot | {"weight": round(weight, 3), "origin": origins[row, column]})
    return shown
