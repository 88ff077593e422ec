"""What kind of thing a column's cells are, learned from their own likely links.

A trait is a type, or a word of a label or from the start of a description. A column's kind is the
traits that its likely entities share more than their rivals do.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import logsumexp

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.documents import Name
from pivotlink.linker.fields.weights import weights
from pivotlink.linker.odds import log_odds, with_odds
from pivotlink.linker.options import MOST_TRAITS, ColumnKind
from pivotlink.linker.profiles import FUNCTION_WORDS
from pivotlink.retriever.results import Ranking
from pivotlink.textio.tokens import search_words, without_qualifier

LARGE_CATALOGUE = 100_000  # a smaller one mostly has a single kind of thing
FEATURES = ("kind", "named by another cell", "has the cell's words")
AGAINST_NONE = "kind against none"

_DESCRIPTION_WORDS, _DESCRIPTION_CHARS = 12, 200
_ROUNDS = 3
_BY_CHANCE = 1.5  # so many rows may share any trait
_SOME_LIKENESS = 0.3


def traits_of(catalogue: Catalogue, entities: np.ndarray) -> list[set[str]]:
    columns = (catalogue.field(name, entities) for name in ("label", "types"))
    return list(map(traits, *columns, catalogue.about(entities)))


def traits(label: str, types: Sequence[str], description: str | None) -> set[str]:
    said = _words((description or "")[:_DESCRIPTION_CHARS])[:_DESCRIPTION_WORDS]
    return {*(f"type {name}"[:200] for name in types), *_words(label), *said}


def column_kind(rankings: Sequence[Ranking], found: Sequence[Sequence[set[str]]]) -> ColumnKind:
    """Return the telling traits, each with its weight. `found` has every candidate's traits."""
    each = [own for row in found for own in row]
    if not (names := sorted(set().union(*each))):
        return ()
    numbers = {name: number for number, name in enumerate(names)}
    places = np.array([(row, numbers[name]) for row, own in enumerate(each) for name in own]).T
    has = csr_array((np.ones(places.shape[1]), tuple(places)), (len(each), len(names)))
    rows = np.repeat(np.arange(len(found)), list(map(len, found)))
    logits = np.concatenate([log_odds(ranking) for ranking in rankings])
    among_rivals, worth = (has.sum(axis=0) + 1) / len(each), np.zeros(len(names))
    for _ in range(_ROUNDS):
        odds = np.exp(logits + weights("column", FEATURES)[0] * _likeness(has @ worth))
        totals = np.bincount(rows, odds)[rows]
        chances = odds / np.maximum(totals, (totals + 1) / 3)  # an unlikely row counts for less
        shares = np.maximum(has.T @ chances - _BY_CHANCE, 0) / max(chances.sum(), 1)
        worth = np.sqrt(shares) * np.log(np.maximum(shares / among_rivals, 1))
        worth[np.argsort(-worth, kind="stable")[MOST_TRAITS:]] = 0
    best = np.argsort(-worth, kind="stable")[: int((worth >= 0.01).sum())]
    return tuple((names[trait], round(float(worth[trait]), 2)) for trait in best)


def column_features(
    name: Name, matched: Sequence[str], found: Sequence[set[str]], kind: ColumnKind
) -> np.ndarray:
    """Describe each candidate, given the name that found it and its traits."""
    worth, own = dict(kind), search_words(name.text)
    others = [search_words(cell) for cell in (name.context or "").split(", ")]
    names = [search_words(without_qualifier(text)) for text in matched]
    columns = [
        _likeness(np.array([sum(worth[t] for t in sorted(one & worth.keys())) for one in found])),
        [words != own and words in others for words in names],
        [set(own) <= set(words) for words in names],
    ]
    return np.array(columns, float).T


def shifts(logits: np.ndarray, features: np.ndarray, own: np.ndarray, level: float) -> np.ndarray:
    """The features choose among the candidates. Only being of the kind counts against none."""
    moved = features @ own
    total = logsumexp(logits + moved)
    likeness = np.exp(logits + moved - total) @ features[:, 0]
    return moved + logsumexp(logits) - total + level * likeness


def in_column(catalogue: Catalogue, name: Name, ranking: Ranking, kind: ColumnKind) -> Ranking:
    if not ranking.scores.any():
        return ranking
    found = traits_of(catalogue, ranking.entities)
    features = column_features(name, catalogue.texts(ranking.names), found, kind)
    (level,) = weights("column", (AGAINST_NONE,))
    moved = shifts(log_odds(ranking), features, weights("column", FEATURES), level)
    return with_odds(ranking, np.exp(moved))


def _likeness(worth: np.ndarray) -> np.ndarray:
    return np.log1p(worth / _SOME_LIKENESS)


def _words(text: str) -> list[str]:
    return [word for word in search_words(text) if not (word in FUNCTION_WORDS or word.isdigit())]
