import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.alignment.spaces.csls import best_columns, csls, hubness

TARGETS = np.array([[1, 0], [0.8, 0.6], [0, 1]], np.float32)
SOURCES = np.array([[1, 0], [0.6, 0.8]], np.float32)  # cosines: 1 .8 0 and .6 .96 .8


def test_csls_matches_values_worked_by_hand():
    source_hubness, target_hubness = hubness(SOURCES, TARGETS, 2), hubness(TARGETS, SOURCES, 2)
    assert source_hubness == pytest.approx([0.9, 0.88])
    assert target_hubness == pytest.approx([0.8, 0.88, 0.4])
    scores = csls(SOURCES @ TARGETS.T, source_hubness[:, None], target_hubness)
    np.testing.assert_allclose(scores, [[0.3, -0.18, -1.3], [-0.48, 0.16, 0.32]], atol=1e-6)


def test_neighbourhood_is_capped_by_the_other_table():
    assert hubness(SOURCES, TARGETS, 10) == pytest.approx([1.8 / 3, 2.36 / 3])
    assert hubness(SOURCES, TARGETS[:0]).tolist() == [0, 0]
    assert hubness(SOURCES[:0], TARGETS).shape == (0,)


def test_hubness_over_several_blocks_equals_a_full_sort():
    random = np.random.default_rng(0)
    vectors, others = random.normal(size=(300, 4)), random.normal(size=(40_000, 4))
    expected = np.sort(vectors[::7] @ others.T)[:, -10:].mean(axis=1)
    np.testing.assert_allclose(hubness(vectors, others)[::7], expected, rtol=1e-5)


@given(st.integers(0, 99), st.integers(1, 1500), st.integers(0, 90), st.sampled_from([1, 3, 10**6]))
def test_best_columns_equal_a_stable_sort(seed, width, count, distinct):
    scores = np.random.default_rng(seed).integers(distinct, size=(3, width)).astype(np.float32)
    columns, values = best_columns(scores, count)
    assert columns.tolist() == np.argsort(-scores, kind="stable")[:, :count].tolist()
    assert values.tolist() == np.sort(scores)[:, ::-1][:, :count].tolist()
