"""The default method: gather candidates by every signal, then rank them by learned fusion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.runtime import start_session
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.retriever.default.candidates import CandidateFinder, Found, permitted
from pivotlink.retriever.default.evidence import NAME_SIGNALS, Evidence, EvidenceGatherer
from pivotlink.retriever.default.lattice import weighted_options
from pivotlink.retriever.default.units import AnalysedMention, Kind
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import NOTHING, Ranking, Request, best_of_each_entity
from pivotlink.textio.shipped import shipped_model

FUSION_NETWORK = shipped_model("retriever/default/data/fusion.onnx")

_SHOWN_OPTIONS = 6


class FusedMethod:
    """A score is the chance that the entity is the one meant; what is left of 1 is for none."""

    def __init__(self, index: Index, lexicons: Sequence[Lexicon], space: WordSpace | None) -> None:
        self._catalogue = index.catalogue
        self.finder = CandidateFinder(index, lexicons, space)
        self.word_meanings = self.finder.pivot_finder.meanings  # the linker shares their cache
        self._gatherer = EvidenceGatherer(index.catalogue, index.vectors)
        self._network = start_session(FUSION_NETWORK)

    def rank(
        self, requests: Sequence[Request], top: int, types: Sequence[str], explain: bool
    ) -> list[Ranking]:
        mentions = [self.finder.analyse(request.mention) for request in requests]
        rankings = [
            NOTHING if mention.units else self._rank_symbols(request, mention, top, types)
            for request, mention in zip(requests, mentions, strict=True)
        ]
        if rows := [row for row, mention in enumerate(mentions) if mention.units]:
            asked = [requests[row] for row in rows], [mentions[row] for row in rows]
            for row, found in zip(rows, self.finder.find(*asked, top, types), strict=True):
                if len(found.candidates.names):
                    rankings[row] = self._rank_found(found, top, explain)
        return rankings

    def _rank_found(self, found: Found, top: int, explain: bool) -> Ranking:
        evidence = self._gatherer.gather(*found)
        logits, mention_share, name_share = score(self._network, evidence)
        names = found.candidates.names
        entities = self._catalogue.name_entities[names]
        # Rounded, so that names with the same evidence tie wherever they sit in the arrays.
        logits = logits.astype(np.float64).round(4)
        best = best_of_each_entity(entities, names, logits)
        chances = softmax(np.append(logits[best], 0))
        best = best[:top]
        ranking = Ranking(entities[best], names[best], chances[: len(best)], (), (), chances[-1])
        if not explain:
            return ranking
        reasons = [
            {"mention matched": mention_share[row], "name matched": name_share[row]}
            | _shown_signals(evidence.names[row])
            for row in best
        ]
        rounded = [{key: round(float(value), 3) for key, value in row.items()} for row in reasons]
        return ranking._replace(pivots=self._shown_pivots(found), reasons=rounded)

    def _rank_symbols(
        self, request: Request, mention: AnalysedMention, top: int, types: Sequence[str]
    ) -> Ranking:
        """A mention with no units can only be a name spelled just like it."""
        catalogue = self._catalogue
        allowed = catalogue.of_types(types)[1] if types else None
        names = permitted(catalogue, catalogue.exact_names(mention.forms), request, allowed)
        if not len(names):
            return NOTHING
        entities = catalogue.name_entities[names]
        best = best_of_each_entity(entities, names, np.zeros(len(names)))
        share = 1 / (len(best) + 1)
        best = best[:top]
        return Ranking(entities[best], names[best], np.full(len(best), share), chance_of_none=share)

    def _shown_pivots(self, found: Found) -> list[dict[str, Any]]:
        shown = []
        for pivots in found.pivots:
            if pivots.unit.kind in (Kind.RUN, Kind.INITIALS) and pivots.itself < 0:
                continue
            options = list(weighted_options(pivots, _SHOWN_OPTIONS).items())[:_SHOWN_OPTIONS]
            shown += [
                {
                    "source": pivots.unit.text or pivots.unit.form,
                    "english": self._catalogue.words[word].as_py(),
                    "weight": round(weight, 3),
                    "origin": origin,
                }
                for word, (weight, origin) in options
            ]
        return shown


def score(network: Any, evidence: Evidence) -> list[np.ndarray]:
    """Return each name's logit, and the shares of the mention and of the name that matched."""
    outputs = network.run(None, {name: part[None] for name, part in evidence._asdict().items()})
    return [output[0] for output in outputs]


def _shown_signals(row: np.ndarray) -> dict[str, float]:
    signals = dict(zip(NAME_SIGNALS, row.tolist(), strict=False))
    shown = {key: signals[key] for key in ("meaning", "spelling", "fame", "same words")}
    shown |= {key: signals[key] for key in ("in dictionary", "initials")}
    shown["numbers differ"] = 1 - signals["numbers agree"]
    return {key: value for key, value in shown.items() if value}
