import math
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink import Linker, PaperSettings, PivotlinkError
from pivotlink.retriever.paper import best_combinations, suppress_variants


def test_nms_keeps_the_best_word_of_each_stem():
    options = [
        ("wonders", 0.5),
        ("miracle", 0.9),
        ("miracles", 0.8),
        ("wonderful", 0.6),
        ("marvel", 0.4),
    ]
    assert suppress_variants(options, 10) == [("miracle", 0.9), ("wonderful", 0.6), ("marvel", 0.4)]
    assert suppress_variants(options, 2) == [("miracle", 0.9), ("wonderful", 0.6)]


@given(st.lists(st.lists(st.integers(0, 99), min_size=1, max_size=4), min_size=1, max_size=4))
def test_best_combinations_are_those_of_full_enumeration(scores):
    options = [[(f"w{i}", score) for i, score in enumerate(own)] for own in scores]
    expected = sorted((sum(choice) / len(scores) for choice in product(*scores)), reverse=True)
    assert [pivot.similarity for pivot in best_combinations(options, 7)] == expected[:7]


def test_sixty_words_are_not_enumerated():
    options = [[(str(i), 1 - i / 10) for i in range(10)]] * 60
    assert best_combinations(options, 7)[0].words == ("0",) * 60


@pytest.fixture
def french(tmp_path, run):
    """Already aligned vectors: `pont` is `bridge` and 60° from `deck`; `rouge` is `red`."""
    (tmp_path / "fr.vec").write_text("2 3\npont 1 0 0\nrouge 0 0 1\n")
    (tmp_path / "en.vec").write_text("3 3\nbridge 1 0 0\ndeck 0.5 0.8660254 0\nred 0 0 1\n")
    assert run("align", "fr.vec", "en.vec", "--output", "space").exit_code == 0
    return tmp_path / "space"


def test_the_score_worked_by_hand(build, where, french):
    build("1\tRed Bridge", "2\tDeck", "3\tBlue Lake", where=where)
    found = Linker.open(where, space=french).retrieve("pont", method=PaperSettings(words=2))

    # CSLS is 2 cos - r(pont) - r(y), with r(bridge) = 0.5 and r(deck) = 0.25. Softmax cancels
    # r(pont), which leaves 1.5 against 0.75.
    bridge = 1 / (1 + math.exp(0.75 - 1.5))
    idf = math.log(1 + (3 - 1 + 0.5) / (1 + 0.5))

    def bm25(length):
        return idf * 2.2 / (1 + 1.2 * (0.25 + 0.75 * length / (5 / 3)))

    assert [(c.id, c.score) for c in found] == [
        ("1", pytest.approx(bridge * bm25(2), rel=1e-3)),
        ("2", pytest.approx((1 - bridge) * bm25(1), rel=1e-3)),
    ]


def test_a_word_that_the_space_lacks_is_matched_by_characters(build, french, tmp_path):
    build("1\tBridge", "2\tDeck", "3\tRed")
    linker = Linker.open(tmp_path / "built", space=french)
    assert linker.retrieve("бридж", method="paper")[0].id == "1"
    assert linker.retrieve("бридж", method=PaperSettings(characters=False)) == []


def test_the_default_method_uses_an_aligned_space(build, french, tmp_path):
    build("1\tRed Bridge", "2\tDeck")
    pivots = Linker.open(tmp_path / "built", space=french).retrieve("pont", explain=True).pivots
    assert (pivots[0]["english"], pivots[0]["origin"]) == ("bridge", "dictionary")


def test_the_papers_example_on_the_encoder(sample):
    found = sample.retrieve("pont de Manhattan", method="paper", explain=True)
    assert found[0].id == "dbr:Manhattan_Bridge"
    assert len(found.pivots) == 7
    reasons = found[0].reasons
    assert reasons["similarity"] * reasons["BM25"] == pytest.approx(found[0].score, rel=1e-2)


def test_parameters_are_checked():
    with pytest.raises(PivotlinkError, match="from 1"):
        PaperSettings(pivots=0)
