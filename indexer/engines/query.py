"""The small query tree that both engines run, and the hits that they return."""

from typing import NamedTuple

import numpy as np


class Term(NamedTuple):
    """A search word, scored by BM25 and multiplied by a positive boost."""

    word: str
    boost: float = 1.0


class Sum(NamedTuple):
    """The sum of the clauses that match (`bool.should`), times a boost."""

    clauses: tuple["Query", ...]
    boost: float = 1.0


class Max(NamedTuple):
    """The best of the clauses that match (`dis_max`), times a boost."""

    clauses: tuple["Query", ...]
    boost: float = 1.0


Query = Term | Sum | Max

# OpenSearch's limit on the terms of one query, and Elasticsearch's lowest.
MAX_TERMS = 1000
# The servers' default limit on the hits of one search.
MAX_TOP = 10_000


class Hits(NamedTuple):
    """Name numbers (int64) and their BM25 scores (float32): best first, then lowest number."""

    names: np.ndarray
    scores: np.ndarray
