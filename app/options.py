"""Default settings, kept apart so that `--help` can show them without loading anything."""

from typing import NamedTuple

INDEX = "pivotlink-index"
CUTOFFS = (1, 10, 30, 50, 1000)
SURE = 0.9  # a link with this confidence may be accepted unchecked
WANTED_PRECISION = 0.95


class RerankerPlan(NamedTuple):
    """The options of `pivotlink train-reranker`."""

    model: str = "google-bert/bert-base-multilingual-cased"
    mentions: int | None = None
    negatives: int = 3
    epochs: int = 1
    layers: int = 4
    learning_rate: float = 1e-4
    entity_tokens: int = 24
    seed: int = 0
