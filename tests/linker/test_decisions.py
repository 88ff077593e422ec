"""Which decision holds for a name, and where a text has decided names."""

import pytest

from pivotlink.linker.decisions import Decision, Decisions

DECISIONS = Decisions(
    [
        Decision("Paris", "us", {"country": "US"}),
        Decision("Paris", "tx", {"country": "US", "Home State": "Texas"}),
        Decision("Paris", "any"),
        Decision("Salem", "unknown", {"country": ""}),
        Decision("Turkey", "land"),
        Decision("turkey", "bird"),
        Decision("Köln", None),
        Decision("New Works Two", "w2"),
        Decision("New Works", "w"),
        Decision("北京", "bj"),
        Decision("12", "n"),
    ]
)


@pytest.mark.parametrize(
    ("name", "fields", "expected"),
    [
        (" PARIS ", {}, "any"),
        ("Paris", {"country": "FR"}, "any"),
        ("Paris", {"Country": " us"}, "us"),
        ("Paris", {"country": "US", "home_state": "texas", "lang": None}, "tx"),
        ("Salem", {"country": " "}, "unknown"),
        ("Salem", {"country": None}, "nothing"),
        ("Salem", {}, "nothing"),
        ("Salem", {"country": "India"}, "nothing"),
        ("Turkey", {}, "land"),
        ("turkey", {}, "bird"),
        ("Ko\u0308ln", {}, None),
        ("Koln", {}, "nothing"),
        ("Paris Hilton", {}, "nothing"),
    ],
)
def test_the_most_particular_decision_holds(name, fields, expected):
    found = DECISIONS.find(name, fields)
    assert (found.id if found else "nothing") == expected


def test_a_text_is_searched_for_whole_words_in_their_own_case():
    text = "12 Parisians, new works, New  Works Two, turkey, Köln, <a b=Paris>我在北京。New Works"
    found = [text[start:end] for start, end in DECISIONS.spans_in(text)]
    assert found == ["New  Works Two", "北京", "New Works"]
