"""What kind of thing a column's cells are, learned from their own likely links.

A column's kind is the traits that its likely entities share more than their rivals do.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pivotlink.indexer.catalogue.catalogue import ENTITY_KIND, Catalogue
from pivotlink.indexer.catalogue.type_keys import type_key
from pivotlink.linker.documents import Name
from pivotlink.linker.fields.traits import (
    CELL,
    Looks,
    filled,
    is_pattern,
    looks_of,
    telling,
    without_footnotes,
)
from pivotlink.linker.fields.weights import weights
from pivotlink.linker.mentions import Link
from pivotlink.linker.odds import log_odds
from pivotlink.linker.options import MOST_TRAITS, ColumnKind
from pivotlink.linker.types import implied_type
from pivotlink.retriever.results import Ranking, expect_candidates
from pivotlink.textio.tokens import search_words, without_qualifier

LARGE_CATALOGUE = 100_000  # a smaller one mostly has a single kind of thing
_OF_THE_ROW = (
    *("any candidate", "log odds", "log odds above 0", "prominence"),
    *("named by another cell", "has the cell's words", "the label is the cell"),
    *("the row completes the label", "the row's words in the label", "in the description"),
    *("a like word in the label", "the row's year", "a list of namesakes"),
)
_OF_THE_COLUMN = ("kind", "kind beyond the rivals'", "pattern", "whole labels")
FEATURES = (*_OF_THE_ROW, *_OF_THE_COLUMN)

_ROUNDS = 4
_BY_CHANCE = 1.5  # so many rows may share any trait
_SOME_LIKENESS, _SOME_SHARE = 0.3, 0.05
_MOST_PATTERNS, _MOST_COMPLETIONS = 5, 4
_LEAST_LOG_ODDS = -9.0
_MOST_CELL_WORDS, _FEWEST_USES = 10, 20


class Studied(NamedTuple):
    """A cell's candidates, whose scores are log odds against none."""

    found: Ranking
    looks: list[Looks]
    features: np.ndarray  # [candidates, _OF_THE_ROW]

    def in_kind(self, kind: ColumnKind) -> np.ndarray:
        """Return [candidates, FEATURES]."""
        worth = dict(kind)
        sums = [sum(worth[t] for t in sorted(one.traits & worth.keys())) for one in self.looks]
        likeness = np.log1p(np.array(sums) / _SOME_LIKENESS)
        shares = np.array([worth.get(one.pattern, 0) for one in self.looks])
        is_whole = np.array([one.pattern == CELL for one in self.looks], bool)
        columns = [
            likeness,
            likeness - likeness.max(initial=0),
            np.log1p(shares / _SOME_SHARE) * ~is_whole,
            shares * is_whole,
        ]
        return np.hstack([self.features, np.array(columns).T])

    def logits(self, kind: ColumnKind, own_weights: np.ndarray) -> np.ndarray:
        return np.minimum(self.found.scores + self.in_kind(kind) @ own_weights, 100)


class ColumnReader:
    """`allowed` tells of each entity whether it may be added to a cell's candidates."""

    def __init__(
        self,
        catalogue: Catalogue,
        allowed: np.ndarray | None,
        own_weights: np.ndarray | None = None,
    ) -> None:
        self._catalogue, self._allowed = catalogue, allowed
        self._weights = weights("column", FEATURES) if own_weights is None else own_weights

    def as_searched(self, name: Name) -> Name:
        """Drop a context of short cells in the catalogue's own words, which `studied` compares.

        Reading it as a text, as other languages and sentences need, takes several times as long.
        """
        cells = _other_cells(name)
        words = self._catalogue.find_words([w for cell in cells for w in cell if w.isalpha()])
        is_rare = (words < 0) | (self._catalogue.word_counts[words] < _FEWEST_USES)
        is_long = max(map(len, cells), default=0) > _MOST_CELL_WORDS
        context = name.context if is_long or 2 * is_rare.sum() > len(words) else None
        return name._replace(text=without_footnotes(name.text), context=context)

    def kind(self, names: Sequence[Name], rankings: Sequence[Ranking]) -> ColumnKind:
        """The first guess has patterns, which may find entities that the search did not."""
        kind: ColumnKind = ()
        for _ in range(2):
            self.expect(names, rankings, kind)
            cells = [self.studied(*pair, kind) for pair in zip(names, rankings, strict=True)]
            kind = shared_kind(cells, kind, self._weights)
        return kind

    def expect(self, names: Sequence[Name], rankings: Sequence[Ranking], kind: ColumnKind) -> None:
        """Have a server send at once most of what studying these cells takes."""
        expect_candidates(self._catalogue, rankings)
        self._catalogue.expect_names((ranking.names for ranking in rankings), with_words=False)
        cells = ((search_words(without_footnotes(one.text)), _other_cells(one)) for one in names)
        wordings = (words for cell in cells for words in _completions(*cell, kind))
        self._catalogue.expect_wordings(wordings, with_first_names=True)

    def linked(self, name: Name, link: Link, kind: ColumnKind) -> Link:
        ranking = self._ranked(name, link.ranking, kind)
        if np.array_equal(best := ranking.entities[:1], link.ranking.entities[:1]):
            return link._replace(ranking=ranking)
        (types,) = self._catalogue.field("types", best)
        stated = implied_type(type_key(pa.array(types, pa.string())).to_pylist())
        return link._replace(ranking=ranking, kind=stated or "MISC")

    def _ranked(self, name: Name, ranking: Ranking, kind: ColumnKind) -> Ranking:
        """Return the chances in a column of this kind. What a field ruled out stays out."""
        if not ranking.scores.any():
            return ranking
        cell = self.studied(name, ranking, kind)
        odds = np.exp(cell.logits(kind, self._weights))
        odds[: len(ranking.scores)] *= ranking.scores > 0
        total, best = 1 + odds.sum(), np.argsort(-odds, kind="stable")[: len(ranking.scores)]
        return cell.found.reordered(best, odds / total)._replace(chance_of_none=1 / total)

    def studied(self, name: Name, ranking: Ranking, kind: ColumnKind) -> Studied:
        catalogue, own = self._catalogue, search_words(without_footnotes(name.text))
        others = _other_cells(name)
        found = self._completed(ranking, [] if name.fields else _completions(own, others, kind))
        looks = looks_of(catalogue, own, found.entities, self.about(found.entities))
        said = set(telling([word for cell in others for word in cell]))
        names = [search_words(without_qualifier(text)) for text in catalogue.texts(found.names)]
        stems, is_whole = _stems(said), np.array([one.pattern == CELL for one in looks], bool)
        namesakes = sum(words == own for words in names) - 1
        columns = [
            np.ones(len(looks)),
            found.scores,
            np.maximum(found.scores, 0),
            catalogue.prominence[found.entities] / 5,
            [words != own and words in others for words in names],
            [set(own) <= set(words) for words in names],
            is_whole,
            [bool(one.pattern and one.added) and one.added <= said for one in looks],
            [bool(one.added & said) for one in looks],
            np.log1p([len(one.about & said) for one in looks]),
            [bool(_stems(one.added) & stems) for one in looks],
            [any(map(str.isdigit, (one.about | one.added) & said)) for one in looks],
            # A bare name that nothing else is known of is often a disambiguation page.
            is_whole * np.log1p(max(namesakes, 0)) / (1 + catalogue.alias_counts[found.entities]),
        ]
        return Studied(found, looks, np.array(columns, float).T)

    def about(self, entities: np.ndarray) -> list[str | None]:
        return self._catalogue.about(entities)

    def _completed(self, ranking: Ranking, wordings: Sequence[list[str]]) -> Ranking:
        """Add the entities that have one of these names, as the least likely."""
        catalogue = self._catalogue
        spelled = [catalogue.exact_names(words)[:_MOST_COMPLETIONS] for words in wordings]
        names = np.concatenate([ranking.names[:0], *spelled]).astype(np.int64)
        entities, first = np.unique(catalogue.name_entities[names], return_index=True)
        is_new = ~np.isin(entities, ranking.entities) & (catalogue.kinds[entities] == ENTITY_KIND)
        if self._allowed is not None:
            is_new &= self._allowed[entities]
        logits = np.append(log_odds(ranking), np.full(is_new.sum(), -np.inf))
        return ranking._replace(
            entities=np.append(ranking.entities, entities[is_new]),
            names=np.append(ranking.names, names[first[is_new]]),
            scores=np.maximum(logits, _LEAST_LOG_ODDS),
            reasons=ranking.reasons and [*ranking.reasons, *({} for _ in range(is_new.sum()))],
        )


def shared_kind(cells: Sequence[Studied], kind: ColumnKind, own_weights: np.ndarray) -> ColumnKind:
    """Return the telling traits with their weights, and then patterns with their shares."""
    each = [one for cell in cells for one in cell.looks]
    held = [(row, t) for row, one in enumerate(each) for t in (*one.traits, one.pattern) if t]
    if not held:
        return ()
    holders, traits = zip(*held, strict=True)
    names, numbers = np.unique(np.array(traits, object), return_inverse=True)
    has = csr_array((np.ones(len(held)), (holders, numbers)), (len(each), len(names)))
    are_patterns = np.array(list(map(is_pattern, names)))
    rows = np.repeat(np.arange(len(cells)), [len(cell.looks) for cell in cells])
    among_rivals = (has.sum(axis=0) + 1) / len(each)
    for _ in range(_ROUNDS):
        odds = np.exp(np.concatenate([cell.logits(kind, own_weights) for cell in cells]))
        totals = np.bincount(rows, odds)[rows]
        chances = odds / np.maximum(totals, (totals + 1) / 3)  # an unlikely row counts for less
        shares = np.maximum(has.T @ chances - _BY_CHANCE, 0) / max(chances.sum(), 1)
        worth = np.sqrt(shares) * np.log(np.maximum(shares / among_rivals, 1))
        kind = (
            *_best(names, worth * ~are_patterns, MOST_TRAITS - _MOST_PATTERNS),
            *_best(names, shares * are_patterns, _MOST_PATTERNS),
        )
    return kind


def chief_traits(kind: ColumnKind) -> list[str]:
    """Return what is worth telling a user of a kind."""
    least = max((weight for _, weight in kind), default=0) / 3
    return [trait for trait, weight in kind if weight >= least and not is_pattern(trait)][:5]


def _other_cells(name: Name) -> list[list[str]]:
    return [search_words(cell) for cell in (name.context or "").split(", ") if cell]


def _stems(words: set[str]) -> set[str]:
    """Italy and Italian start alike."""
    return {word[:4] for word in words if word.isalpha() and len(word) > 3}


def _best(names: np.ndarray, worth: np.ndarray, most: int) -> ColumnKind:
    best = np.argsort(-worth, kind="stable")[:most]
    return tuple((names[n], round(float(worth[n]), 2)) for n in best if worth[n] >= 0.01)


def _completions(own: list[str], others: list[list[str]], kind: ColumnKind) -> list[list[str]]:
    """The cell may be short for "Lake Van", or with another cell for "Gallup, New Mexico"."""
    patterns = [filled(trait, own) for trait, _ in kind if is_pattern(trait)]
    return [*patterns, *([*own, *cell] for cell in others[:12])]
