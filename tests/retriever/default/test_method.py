"""Kinds of wrong link that a bare name invites, and what a confidence promises."""

import math

import pytest

from pivotlink import Linker
from pivotlink.retriever.default import scope
from pivotlink.sample import SAMPLE

OTHERS = ["Kestrel Mining", "Garden furniture"]
MENTIONS = ["pont de Manhattan", "Tschechien", "Köln", "Mercure", "आइंस्टीन", "Erdnussbutter"]


def linked(linker, *names):
    return [mention.entity for mention in linker.link_names(names)]


@pytest.fixture
def listing(build):
    return lambda *labels: build(*(f"{label}\t{label}" for label in labels))


def test_the_word_that_differs_prevents_a_link(listing):
    asked = {
        "Bank of the North": ("Banco del Norte", "Bank of the South", "Banco del Sur"),
        "North Korea": ("Corée du Nord", "Corée du Sud"),
        "Type 1 diabetes": ("Diabetes Typ 1", "Type 2 diabetes"),
        "Left ventricle": ("ventricule gauche", "ventricule droit"),
        "Larkfield Corp.": ("LARKFIELD CORP", "Novabright Corp."),
        "Ivan Petrovich Bocharov": ("Иван Петрович Бочаров", "Иван Петрович Соколов"),
        "Summer tyres": ("Sommerreifen", "Winterreifen", "pneus hiver"),
        "Breads & Buns": ("Brote & Brötchen", "Banco Nacional de Santander"),
    }
    linker = listing(*asked)
    assert {label: linked(linker, *names) for label, names in asked.items()} == {
        label: [label] + [None] * (len(names) - 1) for label, names in asked.items()
    }


def test_a_thing_of_the_same_kind_is_not_the_thing(sample):
    assert linked(sample, "Tschechien", "Emmanuel Macron") == [None, None]


def test_a_plain_translation_is_linked(sample, listing):
    assert linked(sample, "Köln", "Erdnussbutter") == ["dbr:Cologne", "dbr:Peanut_butter"]
    shop = listing("Washing machines", "Grapes", "Dishwashers", *OTHERS)
    assert linked(shop, "Waschmaschine", "Trauben", "洗濯機") == [
        "Washing machines",
        "Grapes",
        "Washing machines",
    ]


@pytest.mark.parametrize(
    "labels",
    [("Waschmaschine", "Kühlschrank", "Fahrrad"), ("洗濯機", "冷蔵庫", "自転車")],
    ids=["German", "Japanese"],
)
def test_a_catalogue_may_be_in_any_language(listing, labels):
    found = linked(listing(*labels), "washing machine", "réfrigérateur", "велосипед", "guitar")
    assert found == [*labels, None]


@pytest.mark.parametrize("count", [2, 100])
def test_a_tie_is_never_linked(build, count):
    linker = build(*(f"{n}\tSpringfield" for n in range(count)), "x\tShelbyville")
    (mention,) = linker.link_names(["Springfield"], threshold=0, runners_up=2)
    assert (mention.entity, len(mention.runners_up)) == (None, 2)
    scores = [one.score for one in linker.retrieve("Springfield", top=count)]
    assert len(set(scores)) == 1
    assert sum(scores) > 0.9


def test_letter_case_decides_when_nothing_else_differs(listing):
    assert linked(listing("Polish", "polish"), "polish", "Polish", "POLISH") == [
        "polish",
        "Polish",
        None,
    ]


def test_a_label_as_typed_leads_its_qualified_namesakes(build):
    rows = ["a\tSalem\t1", "b\tSalem (Oregon)\t900", "c\tSalem (film)\t800"]
    assert build(*rows, header="id\tlabel\tpopularity").retrieve("Salem")[0].id == "a"


def test_a_users_dictionary_and_aliases_win(build, tmp_path):
    header = "id\tlabel\talias\tpopularity"
    rows = ["f\tFrankfurt\t\t1", "m\tManhattan\t\t90", "d\tDresden\tElbflorenz\t1"]
    build(*rows, "z\tFlorence\t\t80", header=header)
    (tmp_path / "words.txt").write_text("Mainhattan Frankfurt\n")
    linker = Linker.open(tmp_path / "built", dictionaries=tmp_path / "words.txt")
    found = linker.link_names(["Mainhattan", "elbflorenz", "Manhattan"])
    assert [(one.entity, one.score > 0.9) for one in found] == [(id_, True) for id_ in "fdm"]


def test_a_new_alias_leaves_other_names_linked(tmp_path):
    linker = Linker.build(SAMPLE, tmp_path / "index")
    (tmp_path / "more.csv").write_text("id,alias\ndbr:Cairo,Le Caire\ndbr:Cologne,Köln\n")
    linker.update(tmp_path / "more.csv")
    assert linked(linker, "El Cairo", "Kölner Dom") == ["dbr:Cairo", "dbr:Cologne_Cathedral"]


def test_a_name_has_one_confidence(sample):
    links = sample.link_names(MENTIONS, threshold=0, classes=True)
    for name, link in zip(MENTIONS, links, strict=True):
        firsts = [sample.retrieve(name, top=top)[0] for top in (1, 30, 1000)]
        assert {one.id for one in firsts} == {link.entity}
        assert [one.score for one in firsts] == pytest.approx([link.score] * 3, abs=5e-4)


def test_reasons_add_up_to_the_log_odds(sample):
    for found in sample.retrieve_batch(MENTIONS, top=30, explain=True):
        none = 1 - sum(one.score for one in found)
        for one in found[:3] if none > 0.05 else ():
            assert sum(one.reasons.values()) == pytest.approx(math.log(one.score / none), abs=0.1)
        first, second = (sum(one.reasons.values()) for one in found[:2])
        assert first - second == pytest.approx(math.log(found[0].score / found[1].score), abs=0.1)


def test_a_pivot_is_put_down_to_what_matched_it(listing):
    linker = listing("Black Sea", "Red Sea", "Larkfield Road")
    pivots = [
        pivot
        for name in ("Чёрное море", "Larkfeld road")
        for pivot in linker.retrieve(name, explain=True).pivots
    ]
    best = {pivot["source"].lower(): pivot for pivot in reversed(pivots)}
    assert [
        (best[word]["english"], best[word]["origin"]) for word in ("чёрное", "larkfeld", "road")
    ] == [
        ("black", "meaning"),
        ("larkfield", "spelling"),
        ("road", "as written"),
    ]


def test_a_catalogue_too_large_to_compare_whole_is_searched(sample, monkeypatch):
    names = ["pont de Manhattan", "Финляндия", "Erdnussbutter", "Альберт Эйнштейн"]
    expected = linked(sample, *names)
    monkeypatch.setattr(scope, "MOST_COMPARED", 10)
    assert linked(Linker.open(), *names) == expected
    assert None not in expected


def test_a_measure_that_differs_prevents_a_link(listing):
    linker = listing("Cable 2.5 m", *OTHERS)
    assert linked(linker, "Kabel 2,5 m", "Cable 5.2 m") == ["Cable 2.5 m", None]


def test_a_number_that_is_an_alias_is_sure(build):
    linker = build("d\tDecember\t12", "m\tMay\t5", header="id\tlabel\talias")
    assert [(one.entity, one.score > 0.95) for one in linker.link_names(["12"])] == [("d", True)]


def test_fields_that_leave_one_entity_do_not_link_another_name_to_it(build):
    given, family = (
        ["Maria", "Olga", "Ahmed", "Liam"],
        ["Keller", "Tanaka", "Rossi", "Khan", "Bello"],
    )
    people = [f"{first} {last}" for first in given for last in family]
    rows = [f"{name}\t{name}\t{1950 + row}-03-04" for row, name in enumerate(people)]
    linker = build(*rows, header="id\tlabel\tborn")
    asked = ["Kwame Underwood", "Ursula Thornton", "Мария Росси"]
    links = linker.link_names(asked, fields={"born": [f"195{row}-03-04" for row in range(3)]})
    assert [one.entity for one in links] == [None, None, "Maria Rossi"]
