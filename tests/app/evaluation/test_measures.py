"""The measures of rows, against values worked out by hand."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.evaluation.measures import Answer, Scored, threshold_for

ROWS = [
    ("a", Answer("a", 0.99, True)),
    ("b", Answer("b", 0.9, True)),
    ("", Answer("x", 0.85, True)),
    ("c", Answer("c", 0.6, True)),
    ("d", Answer("x", 0.55, True)),
    ("e", Answer("e", 0.2, False)),
    ("f", Answer(None, 0.0, False)),
    (None, Answer(None, 0.0, False)),
]


def test_each_measure():
    scored = Scored(*zip(*ROWS, strict=True))
    assert scored.counts() == {"rows": 8, "listed": 6, "wrong links": 2}
    assert scored.measures() == pytest.approx(
        {
            "top-1": 4 / 6,
            "precision": 3 / 5,
            "recall": 3 / 6,
            "F1": 6 / 11,
            "sure precision": 1,
            "sure recall": 2 / 6,
            "calibration error": (0.11 + 0.85 + 0.4 + 0.55 + 0.8) / 8,
        }
    )
    assert Scored(["a"], [Answer(None, 0.0, False)]).measures()["precision"] is None


def test_the_threshold_is_the_one_with_most_links_at_the_precision():
    curve = list(Scored(*zip(*ROWS, strict=True)).curve())
    assert threshold_for(curve, 0.95) == pytest.approx(
        {"threshold": 0.9, "links": 2, "coverage": 0.25, "precision": 1, "at least": 0.05**0.5}
    )
    assert threshold_for(curve, 0.75)["threshold"] == 0.6
    assert threshold_for(curve, 0.65)["threshold"] == 0.2
    assert threshold_for(list(Scored([""], [Answer("x", 1, True)]).curve()), 0.5) is None


@given(st.lists(st.tuples(st.booleans(), st.floats(0, 1)), min_size=1), st.floats(0.1, 1))
def test_a_named_threshold_keeps_its_promise(rows, wanted):
    answers = [Answer("a", confidence, False) for _, confidence in rows]
    scored = Scored(["a" * right for right, _ in rows], answers)
    if point := threshold_for(list(scored.curve()), wanted):
        kept = [right for right, confidence in rows if confidence >= point["threshold"]]
        assert sum(kept) / len(kept) == point["precision"] >= max(wanted, point["at least"])
