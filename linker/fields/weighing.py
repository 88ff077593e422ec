"""What agreement and contradiction do to the chances of a row's candidates."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.fields.cells import Cell
from pivotlink.linker.fields.matching import AGREES, CONTRADICTS, UNKNOWN, Match
from pivotlink.linker.fields.weights import weights
from pivotlink.linker.fields.wordings import Wording
from pivotlink.linker.odds import log_odds
from pivotlink.retriever.results import Ranking, best_of_each_entity
from pivotlink.textio.tokens import search_words

AGREEMENT = "agreement"  # where the verdicts are among an entity's reasons
WORTH_SHOWING = 0.001

# Agreement counts by its rarity. A part's own log odds count less than a whole cell's would.
_OF_A_CANDIDATE = (
    *("a country agrees", "another field agrees"),
    *("agreement", "agreement with a likely name", "agreement with a long name"),
    *("an address's town differs", "a part's log odds", "a part's log odds above 3"),
    *("the name's words in the cell", "its words that the cell lacks"),
)
FEATURES = (*_OF_A_CANDIDATE, *Wording._fields[1:])
_VERDICTS = np.array([UNKNOWN, AGREES, CONTRADICTS])
_WORTH_MORE_THAN_A_CONTRADICTION = 0.02
_LEAST_LOG_ODDS_SHOWN = -3  # by its name, of an entity that is ruled out


class Evidence(NamedTuple):
    """The candidates of all a row's wordings, whose scores are log odds against none."""

    found: Ranking
    features: np.ndarray  # [candidates, FEATURES]
    verdicts: dict[str, np.ndarray]  # by field, as places in `_VERDICTS`
    is_ruled_out: np.ndarray

    @property
    def support(self) -> np.ndarray:
        """What the row adds to each candidate's log odds."""
        return self.features @ weights("fields", FEATURES)


def evidence(
    catalogue: Catalogue, cell: Cell, rankings: Sequence[Ranking], matches: Sequence[Match]
) -> Evidence:
    """`rankings` has one for each of the cell's wordings, and `matches` are the row's fields'."""
    found = Ranking(
        np.concatenate([ranking.entities for ranking in rankings]),
        np.concatenate([ranking.names for ranking in rankings]),
        np.concatenate(list(map(log_odds, rankings))),
        [pivot for ranking in rankings for pivot in ranking.pivots],
        [why for own in rankings for why in own.reasons or [{}] * len(own.entities)],
    )
    counts = [len(ranking.entities) for ranking in rankings]
    features = np.zeros((sum(counts), len(FEATURES)))
    flags = [wording[1:] for wording in cell.wordings]
    features[:, len(_OF_A_CANDIDATE) :] = np.repeat(flags, counts, axis=0)
    column = dict(zip(FEATURES, features.T, strict=True))
    lengths = catalogue.before_bracket[found.names].astype(np.int64)
    if cell.words:
        _describe_parts(catalogue, cell, found, column)
    # In "Smith, Georgia" the second word may well belong to the name.
    holds_qualifiers = column["is_part"] == 0
    if cell.qualifiers and not cell.may_be_one_name:
        sizes = catalogue.lengths(found.names)
        holds_qualifiers &= sizes >= len(search_words(cell.wordings[0].text))

    verdicts: dict[str, np.ndarray] = {}
    is_ruled_out = np.zeros(len(features), bool)
    for place, match in enumerate([*matches, *cell.qualifiers]):
        support, against = match.support(found.entities), match.contradicts(found.entities)
        if place >= len(matches):
            against &= ~holds_qualifiers
        else:
            column["agreement"][~np.isnan(support)] = 1
        column[FEATURES[not match.is_country]] += np.nan_to_num(support)
        is_ruled_out |= against
        for field in match.fields:
            verdicts[field] = np.maximum(verdicts.get(field, 0), ~np.isnan(support) + 2 * against)
    column["agreement with a likely name"] += column["agreement"] * found.scores.clip(0, 3)
    column["agreement with a long name"] += column["agreement"] * np.log(lengths.clip(1, 6))
    return Evidence(found, features, verdicts, is_ruled_out)


def _describe_parts(
    catalogue: Catalogue, cell: Cell, found: Ranking, column: dict[str, np.ndarray]
) -> None:
    for doubt in cell.doubts:
        column["an address's town differs"][doubt.contradicts(found.entities)] = 1
    is_one_of_several = column["is_part"] - column["is_only_name"]
    column["a part's log odds"] += found.scores * is_one_of_several
    column["a part's log odds above 3"] += np.maximum(found.scores - 3, 0) * is_one_of_several

    lengths = catalogue.before_bracket[found.names].astype(np.int64)
    owners = np.repeat(np.arange(len(lengths)), lengths)
    words = catalogue.words_of(found.names, lengths)
    own = catalogue.find_words(cell.words)
    rarity = catalogue.idf(words) / np.log1p(len(catalogue.name_entities))
    there, all_ = (
        np.bincount(owners, one, len(lengths)) for one in (rarity * np.isin(words, own), rarity)
    )
    column["the name's words in the cell"] += np.log1p(there)
    # A cell in another language lacks every word.
    column["its words that the cell lacks"] += np.sqrt(1 - there / all_) * (own >= 0).mean()


def weighed(given: Evidence) -> Ranking:
    """Return each entity's chance, which is nothing if a field contradicts, and the verdicts."""
    found = given.found
    logits = found.scores + given.support
    odds = np.exp(np.minimum(logits, 100)) * ~given.is_ruled_out
    best = best_of_each_entity(found.entities, np.arange(len(odds)), odds)
    is_of_note = ~given.is_ruled_out | (found.scores >= _LEAST_LOG_ODDS_SHOWN)
    best = best[np.isin(found.entities[best], found.entities[is_of_note])]
    total = 1 + odds[best].sum()
    ranking = found.reordered(best, odds / total)
    said = {field: _VERDICTS[own[best]].tolist() for field, own in given.verdicts.items()}
    reasons = [
        why | {AGREEMENT: {field: own[row] for field, own in said.items()}}
        for row, why in enumerate(ranking.reasons)
    ]
    return ranking._replace(reasons=reasons, chance_of_none=1 / total)


def with_contradicted(ranking: Ranking, by_name: Evidence) -> Ranking:
    """Add, with no chance, the entities that the name alone suggests but a field rules out."""
    logits = by_name.found.scores
    is_likely = by_name.is_ruled_out & (
        logits >= max(logits.max(initial=0) - 3, _LEAST_LOG_ODDS_SHOWN)
    )
    is_likely &= ~np.isin(by_name.found.entities, ranking.entities[ranking.scores > 0])
    judged = weighed(by_name)
    rows = np.flatnonzero(np.isin(judged.entities, by_name.found.entities[is_likely]))
    if not len((out := judged.reordered(rows, judged.scores * 0)).entities):
        return ranking
    kept = ranking.first(int((ranking.scores >= _WORTH_MORE_THAN_A_CONTRADICTION).sum()))
    entities, names, scores = map(np.concatenate, zip(kept[:3], out[:3], strict=True))
    reasons = [*kept.reasons, *out.reasons]
    return ranking._replace(entities=entities, names=names, scores=scores, reasons=reasons)
