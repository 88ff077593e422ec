import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orthogonal_procrustes

from pivotlink.alignment.spaces.procrustes import (
    half_whiten,
    mutual_neighbours,
    procrustes,
    refined_rotation,
)
from pivotlink.alignment.unit_vectors import unit


def test_a_quarter_turn_is_recovered():
    rotation = procrustes(np.array([[1, 0], [0, 2]]), np.array([[0, 3], [-1, 0]]))
    np.testing.assert_allclose(rotation, [[0, 1], [-1, 0]], atol=1e-7)


@given(st.integers(0, 999), st.integers(1, 8))
def test_procrustes_agrees_with_scipy(seed, dimensions):
    source, target = np.random.default_rng(seed).normal(size=(2, 20, dimensions))
    expected, _ = orthogonal_procrustes(source, target)
    np.testing.assert_allclose(procrustes(source, target), expected, atol=1e-5)


def test_half_whitening_takes_the_root_of_the_spread():
    # Spreads of 4 to 1 along the axes become 2 to 1.
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]], np.float32)
    np.testing.assert_allclose(half_whiten(signs * [4, 1] / 17**0.5), signs * [2, 1] / 5**0.5, 1e-5)


def test_a_word_whose_neighbour_prefers_another_is_left_unpaired():
    source = np.array([[0, 1], [0.8, 0.6], [1, 0]], np.float32)
    assert mutual_neighbours(source, np.eye(2, dtype=np.float32)).tolist() == [[0, 1], [2, 0]]


def test_refinement_improves_on_a_small_noisy_seed():
    random = np.random.default_rng(0)
    target = unit(random.normal(size=(400, 20)))
    source = unit(target + random.normal(scale=0.1, size=target.shape))
    seed = np.column_stack([np.arange(30)] * 2)
    before = np.linalg.norm(procrustes(source[:30], target[:30]) - np.eye(20))
    assert np.linalg.norm(refined_rotation(source, target, seed) - np.eye(20)) < before / 2
