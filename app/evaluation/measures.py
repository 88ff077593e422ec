"""The measures of rows that each name one entity, or none that the catalogue has."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betaincinv

from pivotlink.options import SURE
from pivotlink.results import Mention, Retrieval

_BINS = 10
_THRESHOLDS = [*(step / 100 for step in range(100)), 0.995, 0.999]


class Answer(NamedTuple):
    """A row's best candidate, linked or not."""

    id: str | None
    confidence: float
    linked: bool


def best_answers(
    links: Sequence[Mention], retrieve: Callable[[list[str]], Sequence[Retrieval]]
) -> list[Answer]:
    """`links` have a runner-up. `retrieve` finds those that were too unlikely to be shown."""
    found = iter(retrieve([one.text for one in links if not (one.entity or one.runners_up)]))
    answers = []
    for link in links:
        if link.entity:
            answers.append(Answer(link.entity, link.score, True))
        elif link.runners_up:
            answers.append(Answer(link.runners_up[0].id, link.runners_up[0].score, False))
        else:
            answers.append(Answer(next((best.id for best in next(found)), None), 0.0, False))
    return answers


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The gap between confidence and accuracy, averaged over ten bins by their sizes."""
    chances = np.array(confidences)
    bins = np.clip(chances * _BINS, 0, _BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, chances - np.array(right))).sum() / len(chances))


class Scored:
    """Answers beside their gold ids, of which a blank one says that any link is wrong."""

    def __init__(self, golds: Sequence[str | None], answers: Sequence[Answer]) -> None:
        pairs = zip(golds, answers, strict=True)
        self._right = np.array([bool(gold) and gold == answer.id for gold, answer in pairs])
        ids, self._confidence, self._linked = map(np.array, zip(*answers, strict=True))
        self._has_candidate, self._listed = ids.astype(bool), sum(map(bool, golds))

    def counts(self) -> dict[str, int]:
        wrong = self._linked & ~self._right
        return {"rows": len(self._right), "listed": self._listed, "wrong links": int(wrong.sum())}

    def measures(self) -> dict[str, float | None]:
        """A share of no rows is None."""
        right, linked, listed = self._right, self._linked, self._listed
        sure = linked & (self._confidence >= SURE)
        shares = {
            "top-1": (right.sum(), listed),
            "precision": (right[linked].sum(), linked.sum()),
            "recall": (right[linked].sum(), listed),
            "F1": (2 * right[linked].sum(), linked.sum() + listed),
            "sure precision": (right[sure].sum(), sure.sum()),
            "sure recall": (right[sure].sum(), listed),
        }
        error = calibration_error(self._confidence.tolist(), right.tolist())
        scores = {name: float(n / of) if of else None for name, (n, of) in shares.items()}
        return scores | {"calibration error": error}

    def curve(self) -> Iterator[dict[str, Any]]:
        """Yield what each threshold would give. `at least` is a one-sided 95% bound."""
        for threshold in _THRESHOLDS:
            linked = self._has_candidate & (self._confidence >= threshold)
            if links := int(linked.sum()):
                right = int(self._right[linked].sum())
                yield {
                    "threshold": threshold,
                    "links": links,
                    "coverage": links / len(linked),
                    "precision": right / links,
                    "at least": float(betaincinv(right, links - right + 1, 0.05)) if right else 0.0,
                }


def threshold_for(curve: Sequence[dict[str, Any]], precision: float) -> dict[str, Any] | None:
    """Return the point with most links at that precision; of equals, the highest threshold."""
    reaching = [point for point in curve if point["precision"] >= precision]
    return max(reaching, key=lambda point: (point["links"], point["threshold"]), default=None)
