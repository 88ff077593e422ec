"""Whole rows, through Python, the command line and the service."""

import csv
import io
import json
from itertools import product

import numpy as np
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from pivotlink import Linker, PivotlinkError
from pivotlink.batch.tables import linking
from pivotlink.linker.documents import Name
from pivotlink.linker.fields.abbreviations import Abbreviations
from pivotlink.linker.fields.columns import ColumnReader
from pivotlink.retriever.results import NOTHING
from pivotlink.retriever.retriever import check_mention
from pivotlink.service.app import create_app
from pivotlink.service.settings import Settings

JOBS = "dentist pilot baker lawyer farmer painter teacher soldier priest plumber".split()  # noqa: SIM905
TOWNS = "Leeds Dublin Boston Sydney Toronto Cardiff Denver Perth Glasgow Chicago".split()  # noqa: SIM905
LAKES = ["Baikal", "Ladoga", "Titicaca", "Balaton", "Garda", "Tahoe", "Malawi"]
ROWS = [
    "w\tWestport\tConnecticut\tUnited States\t41.14\t-73.36\t\t",
    "pt\tParis\tTexas\tUnited States\t33.66\t-95.56\t\t",
    "pf\tParis\tÎle-de-France\tFrance\t48.86\t2.35\t\t",
    "st\tSalem\tTamil Nadu\tIndia\t11.65\t78.16\t\t",
    "so\tSalem\tOregon\tUnited States\t44.94\t-123.04\t\t",
    "k\tKestrel Mining\t\t\t\t\t\tvrellitis",
    "g\tSmith, Georgia\t\tCanada\t\t\t\t",
    "u\tNational Taiwan University\tTaipei\tTaiwan\t\t\t\t",
    "p\tJohn Paul\t\tCanada\t\t\t\t",
    "v\tChâteau Bleu\t\tFrance\t\t\t\t",
    "d\tInstitute of Chemistry\t\tSlovakia\t\t\t\t",
]
ROWS += [
    f"j{number}\tJohn Smith\t\t\t\t\tA {job} from {town}\t"
    for number, (job, town) in enumerate(product(JOBS, TOWNS))
]
ROWS += [f"l{name}\tLake {name}\t\t\t\t\t\t" for name in LAKES] + ["m\tMalawi\t\t\t\t\t\t"]


@pytest.fixture(scope="module")
def index(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rows")
    header = "id\tlabel\tregion\tcountry\tlatitude\tlongitude\tdescription\tnote"
    (folder / "c.tsv").write_text("\n".join([header, *ROWS]), encoding="utf-8")
    Linker.build(folder / "c.tsv", folder / "index")
    return folder / "index"


@pytest.fixture(scope="module")
def linker(index):
    return Linker.open(index)


def test_agreement_raises_a_blank_changes_nothing_and_a_contradiction_removes(linker):
    (alone,) = linker.link_names(["Westport"])
    agreeing, blank, unread, abroad = linker.link_names(
        ["Westport"] * 4, fields={"Country": ["США|US", None, "?", "Irland"]}, runners_up=1
    )
    assert agreeing.score > alone.score == blank.score == unread.score
    assert (agreeing.entity, agreeing.agreement) == ("w", {"country": "agrees"})
    assert (unread.agreement, agreeing.fields["region"]) == ({"country": "unknown"}, "Connecticut")
    assert abroad.entity is None
    assert [(one.id, one.score, one.agreement) for one in abroad.runners_up] == [
        ("w", 0, {"country": "contradicts"})
    ]
    assert linker.link_names(["Westport"], fields={"country": "IE"}, threshold=0)[0].entity != "w"
    assert linker.link_names(["Kestrel Mining"], fields={"country": "IE"})[0].entity == "k"


def test_coordinates_choose_by_distance(linker):
    fields = {"lat": [33.7, 48.8, 10.0], "lon": ["95°30′W", "2,4", 10.0]}
    assert [one.entity for one in linker.link_names(["Париж"] * 3, fields=fields)] == [
        "pt",
        "pf",
        None,
    ]


@pytest.mark.parametrize(
    ("cell", "entity"),
    [
        ("Paris, Texas", "pt"),
        ("Paris, TX 75460, USA", "pt"),
        ("Париж (Франция)", "pf"),
        ("Salem (Tamil Nadu)", "st"),
        ("Paris, Tennessee", None),
        ("Westport, Ireland", None),
        ("Smith, Georgia", "g"),
        ("Institute of Chemistry, National Taiwan University, Taipei 106, Taiwan", "u"),
        ("Dept. of Chemistry National Taiwan University Taipei Taiwan", "u"),
        ("National Taiwan, University, Taipei", "u"),
        ("Paris Texas", "pt"),
    ],
)
def test_a_qualifier_in_the_cell_counts_as_a_field_at_every_door(linker, cell, entity):
    (link,) = linker.link_names([cell])
    assert link.entity == entity
    if entity:
        assert linker.retrieve(cell)[0].score == pytest.approx(link.score, abs=0.01)


def test_only_likely_names_are_shown_as_contradicted(linker):
    (link,) = linker.link_names(["Salem (Tamil Nadu)"], runners_up=10)
    assert {one.id for one in link.runners_up if not one.score} <= {"so"}


def test_a_name_with_a_comma_or_a_number_is_not_taken_apart(linker):
    wordings = [
        [one.text for one in linker._session._cells.read(cell).wordings]
        for cell in ("Brown, John Paul", "Château Bleu (2015)", "Brown, John Paul, Canada")
    ]
    assert wordings == [
        ["Brown, John Paul"],
        ["Château Bleu (2015)"],
        ["Brown, John Paul, Canada", "Brown", "Brown, John Paul"],
    ]


PIECES = [
    "Taipei",
    "TX",
    "Univ.",
    "Dept. of",
    "Smi.",
    "&",
    ",",
    "(",
    ")",
    "#TAB#",
    "7",
    "台北",
    ".",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=40).map(" ".join))
def test_any_cell_has_wordings_that_can_be_searched(linker, cell):
    wordings = linker._session._cells.read(cell).wordings
    assert wordings
    for wording in wordings:
        check_mention(wording.text)


def test_abbreviations_are_spelled_out_with_the_catalogues_words(linker):
    spelled_out = Abbreviations(linker._session.catalogue).spelled_out
    assert spelled_out("Smi. & Smth., Smit") == "Smith and Smith, Smit"
    assert spelled_out("Lake. Univ.") == "Lake. Univ."  # a whole word, and a rare one


def test_a_context_finds_each_of_a_hundred_namesakes(linker):
    contexts = [f"A {job} from {town}" for job, town in product(JOBS, TOWNS)]
    found = linker.retrieve_batch(["John Smith"] * 100, top=1, context=contexts)
    assert [one.id for (one,) in found] == [f"j{number}" for number in range(100)]


def test_a_field_finds_one_of_twenty_thousand_namesakes(build):
    rows = (f"{number}\tJohn Smith\tC-{number}" for number in range(20_000))
    linker = build(*rows, header="id\tlabel\tcustomer")
    links = linker.link_names(["Джон Смит"] * 3, fields={"customer": ["c19999", "C-7", "C-x1"]})
    assert [link.entity for link in links] == ["19999", "7", None]


def test_a_share_of_matches_rescales_the_odds(linker):
    usual, screened = (
        linker.link_names(["Вестпорт"], threshold=0, match_share=share)[0].score
        for share in (0.75, 0.01)
    )
    assert usual == linker.link_names(["Вестпорт"], threshold=0)[0].score
    assert screened == pytest.approx(
        usual / (usual + 297 * (1 - usual)), rel=0.1
    )  # 3 to 1 : 1 to 99


def test_a_table_says_what_it_compares_and_adds_fields(run, index):
    table = "name,Country,Staat\nParis,,Texas\nWestport,Ireland,\nSalem,Indien,\n"
    options = "link", "--input", "-", "--column", "name", "--index", index
    result = run(*options, "--match", "Staat=region", "--add", "region", "--explain", stdin=table)
    assert "Country with country (countries), Staat with region (text)" in result.stderr
    rows = list(csv.DictReader(io.StringIO(result.stdout)))
    assert [(r["pivotlink_id"], r["pivotlink_region"], r["pivotlink_agreement"]) for r in rows] == [
        ("pt", "Texas", "region agrees"),
        ("", "", ""),
        ("st", "Tamil Nadu", "country agrees"),
    ]
    assert rows[1]["pivotlink_runners_up"].endswith("Westport [w] (0.00, country contradicts)")
    assert "\nWestport,Ireland,,w," in run(*options, "--no-match", stdin=table).stdout
    for wrong, named in (
        (["--match", "Staat=state"], "no field 'state'; its fields are region, country"),
        (["--match", "Staat=latitude"], "'Staat' cannot be compared with the field 'latitude'"),
        (["--add", "mayor"], "no field 'mayor'"),
    ):
        failed = run(*options, *wrong, stdin=table)
        assert (failed.exit_code, failed.stdout) == (1, "")
        assert named in failed.stderr
    shown = run("retrieve", "Westport", "--field", "country=IE", "--index", index).stdout
    assert "country contradicts" in shown


def test_a_column_of_lakes_makes_a_doubtful_cell_a_lake(linker):
    kind = linker.column_kind(LAKES)
    assert {"lake", "lake _"} <= dict(kind).keys()
    assert kind == linker.column_kind(LAKES[::-1])
    alone, in_column = (
        linker.link_names(["Malawi[n 2]"], threshold=0, column_kind=own)[0] for own in ((), kind)
    )
    assert (alone.entity, in_column.entity) == ("m", "lMalawi")


def test_a_pattern_or_another_cell_adds_an_entity_that_the_search_missed(linker):
    catalogue = linker._session.catalogue

    def added(name, allowed=None):
        cell = ColumnReader(catalogue, allowed).studied(name, NOTHING, (("lake _", 0.5),))
        return catalogue.field("id", cell.found.entities)

    assert added(Name("Garda")) == ["lGarda"]
    assert added(Name("Smith", context="Leeds, Georgia")) == ["g"]
    assert added(Name("Garda", fields=(("country", "IT"),))) == []
    assert added(Name("Garda"), np.zeros(len(catalogue.kinds), bool)) == []


def test_a_large_catalogue_has_the_table_read_by_default(run, index, monkeypatch):
    monkeypatch.setattr(linking, "LARGE_CATALOGUE", 100)
    table = "name,job,key,age\n" + "".join(f"John Smith,{job} in Perth,x:1,40\n" for job in JOBS)
    options = "link", "--input", "-", "--column", "name", "--index", index, "--format", "jsonl"
    result = run(*options, "--threshold", "0", stdin=table)
    assert "Taking as context: job\n" in result.stderr
    ids = [json.loads(line)["pivotlink_id"] for line in result.stdout.splitlines()]
    assert ids == [f"j{job}7" for job in ["", *range(1, 10)]]
    assert "context" not in run(*options, "--no-infer", stdin=table).stderr


@pytest.mark.parametrize(
    ("settings", "shown"),
    [
        ({}, {"note": "vrellitis"}),
        ({"host": "0.0.0.0", "no_token": True}, {}),
        ({"allowed_hosts": ("linker.example.org",), "shown_fields": ("Country",)}, {}),
        ({"host": "0.0.0.0", "no_token": True, "shown_fields": ("note",)}, {"note": "vrellitis"}),
    ],
)
def test_a_service_for_others_neither_shows_nor_compares_unnamed_fields(linker, settings, shown):
    with TestClient(create_app(linker, Settings(**settings)), "http://localhost") as client:
        assert client.get("/api/entity", params={"id": "k"}).json().get("fields", {}) == shown
        name = {"name": "Kestrel Mining"}
        plain = client.post("/api/link/names", json={"names": [name], "runners_up": 5})
        assert ("vrellitis" in plain.text) == bool(shown)
        guess = name | {"fields": {"note": "vrellitis"}}
        answer = client.post("/api/link/names", json={"names": [guess]})
    if shown:
        assert answer.json()["results"][0]["agreement"] == {"note": "agrees"}
    else:
        assert "no field 'note'" in answer.json()["error"]


def test_wrong_arguments_are_named(linker):
    with pytest.raises(PivotlinkError, match="country has 1 values for 2 items"):
        linker.link_names(["a", "b"], fields={"country": ["ES"]})
    with pytest.raises(PivotlinkError, match="match_share lies between 0 and 1"):
        linker.link_names(["a"], match_share=1)
