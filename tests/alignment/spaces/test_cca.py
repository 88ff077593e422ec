import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.alignment.spaces.cca import fit_cca
from pivotlink.textio.errors import PivotlinkError


def same_rows(count):
    return np.column_stack([np.arange(count)] * 2)


@given(st.integers(0, 10_000))
def test_rows_outside_the_pairs_find_their_translations(seed):
    rng = np.random.default_rng(seed)
    hidden = rng.normal(size=(400, 6))
    source, english = (
        np.hstack([hidden, rng.normal(size=(400, 6))]) @ np.linalg.qr(rng.normal(size=(12, 12)))[0]
        for _ in range(2)
    )
    order = rng.permutation(400)
    pairs = np.column_stack([np.arange(300), np.argsort(order)[:300]])
    fitted = fit_cca(source, english[order], pairs, ratio=0.5)
    left, right = fitted.source.project(source[300:]), fitted.english.project(english[300:])
    assert left.shape == (100, 6)
    assert ((left @ right.T).argmax(axis=1) == np.arange(100)).mean() >= 0.95


def test_correlations_are_the_cosines_of_the_principal_angles():
    rng = np.random.default_rng(0)
    source = rng.normal(size=(25_000, 4))
    english = source @ rng.normal(size=(4, 4)) + 2 * rng.normal(size=(25_000, 4)) + 1
    units = (side / np.linalg.norm(side, axis=1, keepdims=True) for side in (source, english))
    left, right = (np.linalg.qr(side - side.mean(axis=0))[0] for side in units)
    expected = np.linalg.svd(left.T @ right, compute_uv=False)
    fitted = fit_cca(source, english, same_rows(25_000), ratio=1)
    assert fitted.correlations == pytest.approx(expected, abs=1e-5)


def test_a_dimension_that_never_varies_is_dropped():
    table = np.random.default_rng(0).normal(size=(50, 4)) * [1, 1, 1, 0]
    assert fit_cca(table, table, same_rows(50), 1).correlations == pytest.approx([1, 1, 1])


def test_too_few_pairs_are_refused_with_the_counts():
    table = np.random.default_rng(0).normal(size=(20, 10))
    with pytest.raises(PivotlinkError, match=r"10 dimensions needs more than 20 .* are 20 .* to 9"):
        fit_cca(table, table, same_rows(20), 0.5)
