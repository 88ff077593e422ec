"""Precision at 1 on the test pages: the rows of the paper's Table 4 and Figure 1."""

from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate

import numpy as np

from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.features import FEATURE_TYPES
from pivotlink.linker.wikime.fitting import MOST_COMMON_TITLE, Example, Examples, fit_ranker

Row = dict[str, float]


def compare(
    train: Examples, test: Examples, ranker: Ranker, rivals: Mapping[str, tuple[Examples, Examples]]
) -> dict[str, Row]:
    """`rivals` has the same training and test pages as other spaces see them."""
    rows = {"Most common title": _precision(test, MOST_COMMON_TITLE)}
    for name, (own_train, own_test) in rivals.items():
        rows[name] = _precision(own_test, fit_ranker(own_train))
    rows["WikiME"] = _precision(test, ranker)
    rows["Ceiling"] = _shares(test.linked_by(ranker), lambda one: one.has_answer)
    names = accumulate(FEATURE_TYPES, lambda before, name: f"{before} + {name}")
    sizes = accumulate(map(len, FEATURE_TYPES.values()))
    for name, size in list(zip(names, sizes, strict=True))[:-1]:
        rows[name] = _precision(test, fit_ranker(train, size))
    return rows


def _precision(test: Examples, ranker: Ranker) -> Row:
    def is_right(one: Example) -> bool:
        features, answer, _ = one.choice
        return one.has_answer and (features.entities @ ranker.entity).argmax() == answer

    return _shares(test.linked_by(ranker), is_right)


def _shares(examples: Iterable[Example], is_right: Callable[[Example], bool]) -> Row:
    right, hard = np.array(
        [(is_right(one), one.hard) for one in examples if one.hard is not None]
    ).T
    parts = {"hard": right[hard], "easy": right[~hard], "all": right}
    return {name: float(part.mean()) for name, part in parts.items()}
