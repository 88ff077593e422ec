"""Fits the ranking SVM on the dataset, and turns its scores into chances with one for NIL."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pivotlink.linker.features import Features
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.ranker_training import Choice, fit_choices
from pivotlink.linker.wikime.anchors import Anchors
from pivotlink.linker.wikime.dataset import Article
from pivotlink.linker.wikime.features import (
    NIL_FEATURES,
    TITLE_FEATURES,
    features_in_turn,
    read_mentions,
)
from pivotlink.linker.wikime.space import Space
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import with_progress

FEWEST_MENTIONS = 20
MOST_COMMON_TITLE = Ranker(np.eye(len(TITLE_FEATURES))[0], np.zeros(len(NIL_FEATURES)), np.empty(0))

# Previous titles are the ranker's own answers: first the most common titles, then a fitted one's.
_ROUNDS = 2
_PULL = 1.0
_LEAST_SCALE = 0.01


class Example(NamedTuple):
    """`hard` is None for an anchor outside the dataset."""

    choice: Choice
    hard: bool | None

    @property
    def has_answer(self) -> bool:
        return self.choice.answer < len(self.choice.features.entities)


class Examples:
    """Articles as one pair of dictionaries and one space see them."""

    def __init__(self, articles: Sequence[Article], anchors: Anchors, space: Space) -> None:
        self._articles, self._space = articles, space
        self._mentions = [
            read_mentions(anchors, space, article.text, article.spans)
            for article in with_progress(articles, "Reading examples", "pages")
        ]

    def linked_by(self, ranker: Ranker) -> Iterator[Example]:
        for article, mentions in zip(self._articles, self._mentions, strict=True):
            for row, features in enumerate(features_in_turn(self._space, mentions, ranker)):
                titles = [*mentions[row].titles.numbers.tolist(), article.golds[row]]
                yield Example(Choice(features, titles.index(titles[-1])), article.chosen.get(row))


def check_enough_mentions(articles: Sequence[Article], anchors: Anchors) -> None:
    """This needs no vectors, so it can refuse before they are trained."""
    count = 0
    for article in articles:
        for row in article.chosen:
            titles = anchors.candidates(article.forms(row)).numbers
            count += len(titles) > 1 and article.golds[row] in titles
    if count < FEWEST_MENTIONS:
        raise PivotlinkError(
            f"the ranker needs {FEWEST_MENTIONS} training mentions with a right and a wrong "
            f"candidate, but there are {count}; give more of the foreign Wikipedia, more "
            "title pairs or a higher --train-pages"
        )


def fit_ranker(examples: Examples, features: int = len(TITLE_FEATURES)) -> Ranker:
    """Fit the weights of the first so many `features`; the others get none."""
    ranker = MOST_COMMON_TITLE
    for _ in range(_ROUNDS):
        seen = [one for one in examples.linked_by(ranker) if len(one.choice.features.entities)]
        lists = [
            (one.choice.features.entities[:, :features], one.choice.answer)
            for one in seen
            if one.hard is not None and one.has_answer
        ]
        weights = np.pad(fit_ranking_svm(lists), (0, len(TITLE_FEATURES) - features))
        ranker = _calibrated(weights, [one.choice for one in seen])
    return ranker


def fit_ranking_svm(lists: Iterable[tuple[np.ndarray, int]], cost: float = 1) -> np.ndarray:
    """Return weights that put the right row of each table of features above its other rows.

    This is the linear ranking SVM with squared hinge loss, of Lee and Lin (2014).
    """
    gaps = np.concatenate([rows[right] - np.delete(rows, right, axis=0) for rows, right in lists])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        short = np.maximum(1 - gaps @ weights, 0)
        return weights @ weights / 2 + cost * short @ short, weights - 2 * cost * short @ gaps

    return minimize(loss, np.zeros(gaps.shape[1]), jac=True, method="L-BFGS-B").x


def _calibrated(weights: np.ndarray, choices: Sequence[Choice]) -> Ranker:
    """Scale the scores, which keeps their order, on all anchors and not on the balanced ones."""
    scored = [
        Choice(Features(features.entities @ weights[:, None], features.none), answer)
        for features, answer, _ in choices
    ]
    fitted = fit_choices(scored, MOST_COMMON_TITLE._replace(entity=np.ones(1)), _PULL)
    return fitted._replace(entity=weights * max(fitted.entity[0], _LEAST_SCALE))
