"""A mention on its way through the linker."""

from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from pivotlink.linker.documents import Span
from pivotlink.linker.odds import log_odds, with_odds
from pivotlink.linker.reading import ReadDocument
from pivotlink.linker.types import TYPES
from pivotlink.retriever.results import Ranking

_TIED = 1e-6  # chances this close differ only by rounding
# Of the names that the chances were fitted on, about this share have an entity.
USUAL_SHARE = 0.75


class TextMention(NamedTuple):
    span: Span  # in characters
    run: Span  # in words
    text: str
    ranking: Ranking
    types: np.ndarray  # log chances of TYPES, from its words in their passage

    @property
    def logits(self) -> np.ndarray:
        """Each candidate's log odds against none."""
        return log_odds(self.ranking)


class Link(NamedTuple):
    """`ranking` has the chances in context. `kind` is one of TYPES."""

    span: Span
    ranking: Ranking
    kind: str

    def entity(self, threshold: float) -> int | None:
        """Return the best entity, or None if its chance is below the threshold or tied."""
        scores = self.ranking.scores
        runner_up = scores[1] if len(scores) > 1 else 0
        is_linked = len(scores) and scores[0] >= threshold and scores[0] > runner_up * (1 + _TIED)
        return int(self.ranking.entities[0]) if is_linked else None

    def for_share(self, share: float | None) -> "Link":
        """Return the link in a list of which this share of the names have an entity."""
        if share is None:
            return self
        odds = share / (1 - share) / (USUAL_SHARE / (1 - USUAL_SHARE))
        return self._replace(ranking=with_odds(self.ranking, odds))

    def confidence(self, threshold: float) -> float:
        """Return the chance that what `entity` answers is right."""
        none = self.entity(threshold) is None
        return float(self.ranking.chance_of_none if none else self.ranking.scores[0])


def make_mention(read: ReadDocument, span: Span, ranking: Ranking) -> TextMention:
    first, end = run = read.words_in(span)
    types = read.types[first:end].mean(axis=0) if end > first else np.zeros(len(TYPES))
    return TextMention(
        span, run, read.document.text[span[0] : span[1]], ranking, log_softmax(types)
    )
