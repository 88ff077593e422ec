"""What the ranker sees, with the retriever's chances given by hand."""

from math import log

import numpy as np
import pytest
from pytest import approx

from pivotlink.linker.features import ENTITY_FEATURES, NONE_FEATURES

PLANET, ELEMENT = "Mercury_(planet)", "Mercury_(element)"
MERCURY = {PLANET: 0.6, ELEMENT: 0.3}
OF_CONTEXT = ENTITY_FEATURES[ENTITY_FEATURES.index("type in text") :]
OF_OTHER_ENTITIES = ENTITY_FEATURES[ENTITY_FEATURES.index("like other entities") : -2]


@pytest.fixture
def first(parts, marked):
    """Return by name the features of the first mention's candidates, and those of none."""

    def features(text, *chances):
        entities, none = parts.extractor.of_document(*marked(text, *chances))[0]
        columns = dict(zip(ENTITY_FEATURES, entities.T.tolist(), strict=True))
        return columns, dict(zip(NONE_FEATURES, none, strict=True))

    return features


def test_retrieval_counts_as_log_odds_against_none(first):
    seen, none = first("[Mercury]", {PLANET: 0.8999, ELEMENT: 0.0001})
    assert seen["retrieval"] == approx([log(8.999), log(0.001)], abs=1e-4)
    assert seen["retrieval, weak"] == approx([0, log(0.001) + 3], abs=1e-4)
    seen, none = first("[Mercury]", {PLANET: 0.66, ELEMENT: 0.33})
    assert seen["retrieval, strong"] == approx([log(66) - 3, log(33) - 3])
    assert none["many rivals"] == approx(log(0.99 / 0.66))


def test_a_bare_name_has_no_evidence_from_context(first):
    seen, none = first("[Mercury]", MERCURY)
    assert [name for name in OF_CONTEXT if any(seen[name])] == []
    assert (none["in text"], none["one word"]) == (0, 1)


@pytest.mark.parametrize(
    ("rest", "share"),
    [("Mercury", 0), ("hot hot hot", 0.25), ("is hot", 0.5), ("is a very hot place to live", 1)],
)
def test_four_other_words_make_a_name_wholly_in_text(first, rest, share):
    seen, none = first(f"[Mercury] {rest}", MERCURY)
    assert none["in text"] == share
    assert seen["retrieval in text"] == approx([share * log(6), share * log(3)])


def test_priors_choose_among_the_candidates_without_raising_them_all(first):
    seen, _ = first("[Oslo]", {"Oslo": 0.6, ELEMENT: 0.3})
    assert any(seen[name][0] != approx(0) for name in ("fame", "aliases"))
    for name in ("fame", "aliases", "bare name"):
        assert 2 * seen[name][0] + seen[name][1] == approx(0, abs=1e-6)


@pytest.mark.parametrize(
    ("text", "favoured"),
    [("[Merkur] ist ein Planet der Sonne", 0), ("[Mercure] est un élément chimique", 1)],
)
def test_words_of_any_language_speak_for_the_entity_that_has_them(first, text, favoured):
    seen, _ = first(text, MERCURY)
    for name in ("name in context", "topic of name"):
        assert np.argmax(seen[name]) == favoured
        assert seen[name][favoured] > seen[name][1 - favoured]


@pytest.mark.parametrize(
    ("other", "elsewhere", "by_longer"),
    [("Quecksilber", 0.8, 0), ("the element mercury", 0, 0.8), ("MERCURY", 0, 0)],
)
def test_only_another_wording_vouches_for_an_entity(first, other, elsewhere, by_longer):
    seen, _ = first(f"[Mercury] or [{other}]", MERCURY, {ELEMENT: 0.8})
    assert seen["linked elsewhere"] == [0, elsewhere]
    assert seen["linked by a longer name"] == [0, by_longer]


def test_a_likely_neighbour_favours_its_like_and_an_unlikely_one_nothing(first):
    rivals = {"Finland": 0.4, ELEMENT: 0.4}
    seen, _ = first("[It] and [Sweden]", rivals, {"Sweden": 0.9})
    assert seen["like other entities"][0] > 0 > seen["like other entities"][1]
    seen, _ = first("[It] and [Sweden]", rivals, {"Sweden": 0.3})
    assert [seen[name] for name in OF_OTHER_ENTITIES] == [[0, 0]] * 5


def test_a_mention_without_candidates_is_surely_none(parts, marked):
    (features,) = parts.extractor.of_document(*marked("Here is [nothing]"))
    assert parts.ranker.chances(features).tolist() == [1]
