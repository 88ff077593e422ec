from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from safetensors.numpy import save_file

from pivotlink.alignment.terms.grams import grams_of
from pivotlink.alignment.terms.model import TermModel, term_model
from pivotlink.alignment.unit_vectors import unit


def keys(word):
    return Counter(grams_of([word]).keys.tolist())


@pytest.mark.parametrize(
    ("word", "count"),
    [
        ("a", 1 + 1),
        ("oslo", 1 + 4 + 3 + 2),
        ("мир", 1 + (3 + 2 + 1) + (3 + 2)),  # and "mir"
        ("北京", 1 + (2 + 3 + 2) + (7 + 6)),  # and "beijing"
    ],
)
def test_a_word_is_itself_its_grams_and_those_of_its_romanisation(word, count):
    assert keys(word).total() == count


def test_scripts_share_the_grams_of_their_romanisations():
    assert (keys("мир") & keys("mir")).total() == 5  # _mi mir ir_ _mir mir_
    assert (keys("oslo") & keys("slow")).total() == 1  # slo


def test_a_word_is_the_sum_of_its_known_grams(tmp_path):
    """Of `oslo` and `slow`, only their shared gram and one more of `oslo` are in the table."""
    (shared,), other = keys("oslo") & keys("slow"), min(keys("oslo") - keys("slow"))
    rows = sorted([(shared, 2.0, 0xF8), (other, 0.5, 0x09)])
    table = {
        "keys": np.array([row[0] for row in rows], np.uint32),
        "scales": np.array([row[1] for row in rows], np.float16),
        "codes": np.array([[row[2]] * 64 for row in rows], np.uint8),
    }
    save_file(table, tmp_path / "terms", {"fingerprint": "test"})
    oslo, slow, unknown = TermModel(tmp_path / "terms").embed(["oslo", "slow", "zzz"])
    assert slow.tolist() == [2 * 7.5, 2 * 0.5] * 64
    assert oslo.tolist() == [15 - 0.5 * 7.5, 1 + 0.5 * 1.5] * 64
    assert not unknown.any()


@given(st.lists(st.text(st.characters(codec="utf-8"), min_size=1, max_size=12), max_size=6))
def test_a_words_vector_does_not_depend_on_its_batch(words):
    together = term_model().embed(words)
    for word, vector in zip(words, together, strict=True):
        assert term_model().embed([word])[0] == pytest.approx(vector, abs=1e-5)


def test_translations_are_nearest():
    english = unit(term_model().embed(["bridge", "water", "school", "horse", "smith"]))
    foreign = term_model().embed(["мост", "水", "scuola", "pferd", "スミス"])
    assert (foreign @ english.T).argmax(axis=1).tolist() == [0, 1, 2, 3, 4]
