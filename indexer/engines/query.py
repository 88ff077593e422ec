"""The small query tree that both engines run."""

from typing import NamedTuple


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
