"""Decisions through Python and the command line."""

import csv
import json
import pickle
import shutil
from pathlib import Path

import pyarrow as pa
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook

from pivotlink import Decision, Linker, PivotlinkError
from pivotlink.batch import lines as batch_input
from pivotlink.batch.tables import linking
from pivotlink.decisions.files import as_csv, unescaped
from pivotlink.service.app import create_app
from pivotlink.service.settings import Settings

CATALOGUE = """id,label,type,popularity,country
fr,Paris,City,900,France
tx,Paris,City,1,United States
cairo,Cairo,City,500,Egypt
rome,Rome,City,500,Italy
oslo,Oslo,City,500,Norway
=acme,Acme Anvils,Company,5,
"""


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("deciding")
    (folder / "towns.csv").write_text(CATALOGUE)
    Linker.build(folder / "towns.csv", folder / "index")
    return folder / "index"


@pytest.fixture
def linker(pristine, tmp_path):
    return Linker.open(shutil.copytree(pristine, tmp_path / "index"))


@pytest.fixture
def on_index(linker, run):
    return lambda *arguments, **more: run(*arguments, "--index", "index", **more)


def stored():
    return {(one.mention, one.id, *one.fields.values()) for one in Linker.open("index").decisions()}


def rows_of(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


def test_a_decision_wins_by_every_call_and_changes_no_other_answer(linker):
    others = ["El Cairo", "Parigi", "Roma"]
    before = linker.link_names(others, runners_up=3), linker.retrieve_batch(others)
    made = [Decision("Paris", "tx"), Decision("Le Caire", "=acme"), Decision("Oslo", None)]
    assert linker.decide(made) == (3, 0, 0, 3)
    assert (linker.link_names(others, runners_up=3), linker.retrieve_batch(others)) == before

    names = ["paris", "Le Caire", "Oslo", "Rome"]
    for options in ({"threshold": 0}, {"threshold": 1}, {"types": "City"}, {"context": "France"}):
        *decided, rome = linker.link_names(names, **options)
        assert [(m.entity, m.score, m.decided) for m in decided] == [
            ("tx", 1, True),
            ("=acme", 1, True),
            (None, 1, True),
        ]
        assert "decided" not in rome.to_dict()
    _, acme, oslo, _ = linker.link_names(names, runners_up=1, threshold=0)
    assert (acme.label, acme.type, oslo.runners_up[0].id) == ("Acme Anvils", "ORG", "oslo")
    assert linker.link_names("Paris")[0].fields == {"country": "United States"}

    for method in ("default", "paper"):
        paris, _, oslo, _ = linker.retrieve_batch(names, top=2, method=method)
        assert [(one.id, one.decided) for one in paris] == [("tx", True), ("fr", False)]
        assert oslo.to_dict() == {"candidates": [], "decided": True}
    assert pickle.loads(pickle.dumps(linker)).retrieve("Paris", top=1)[0].id == "tx"


def test_a_text_gets_the_decided_names_even_where_they_were_not_spotted(linker):
    linker.decide([Decision("Paris", "tx"), Decision("the old firm", "=acme")])
    text = "She left the old firm and flew to Paris."
    found = [(m.text, m.entity) for m in linker.link(text) if m.decided]
    assert found == [("the old firm", "=acme"), ("Paris", "tx")]
    assert [m.entity for m in linker.link(text, spans=[(34, 39)])] == ["tx"]


def test_a_decision_with_fields_holds_for_such_rows_alone_and_even_against_them(linker):
    linker.decide([Decision("Rome", "oslo", {"Country": "Italy"})])
    linker.decide([Decision("Rome", None, {"context": "HBO"})])
    countries, contexts = ["ITALY", "Peru", None, None], [None, None, None, "hbo"]
    linked = linker.link_names(["Rome"] * 4, context=contexts, fields={"country": countries})
    assert [m.decided for m in linked] == [True, False, False, True]
    assert (linked[0].entity, linked[3].entity) == ("oslo", None)
    assert [one.fields for one in linker.with_fields([]).decisions()] == [{"context": "HBO"}]


def test_a_blank_holds_only_for_a_cell_that_is_compared(linker, on_index):
    blanks = {"Paris": "country", "Rome": "context", "Oslo": "lang"}
    linker.decide([Decision(name, "tx", {field: ""}) for name, field in blanks.items()])
    Path("in.csv").write_text(
        "name,country,note,code\nParis,,a,en\nRome,Italy,,en\nOslo,Norway,a,\nParis,France,,\n"
    )

    def link(*options):
        done = on_index("link", "--input", "in.csv", "--column", "name", *options)
        rows = csv.DictReader(done.stdout.splitlines())
        return [row["pivotlink_decided"] for row in rows], done.stderr

    decided, said = link("--context-column", "note", "--lang-column", "code")
    assert decided == ["yes", "yes", "yes", ""]
    assert ("--no-match" in said, "hold for no row" in said) == (True, False)
    decided, said = link("--no-match")
    assert decided == [""] * 4
    assert "3 decision(s) hold for no row" in said
    assert "country, context, lang" in said

    assert not any(one.decided for one in linker.link_names(blanks))
    asked = {"lang": "", "context": "", "fields": {"country": ""}}
    assert all(one.decided for one in linker.retrieve_batch(blanks, **asked))
    names = [{"name": name, **given} for given in (asked, {}) for name in blanks]
    with TestClient(create_app(linker, Settings()), base_url="http://localhost") as client:
        results = client.post("/api/link/names", json={"names": names}).json()["results"]
    assert ["decided" in one for one in results] == [True] * 3 + [False] * 3


def test_a_frames_options_are_understood_or_refused_by_name(linker):
    frame = pa.table({"name": ["Paris"], "country": ["USA"], "Land": ["France"]})
    for match, id_ in (("country", "tx"), (["country"], "tx"), ("Land=country", "fr")):
        linked = linker.link_table(frame, "name", match=match, no_match=True)
        assert linked["pivotlink_id"].to_pylist() == [id_]
    for wrong, hint in (
        ({"context": "Land"}, "context_columns"),
        ({"fields": ["country"]}, "with match"),
        ({"treshold": 0.9}, "no option 'treshold'"),
        ({"match": True}, "match takes"),
    ):
        with pytest.raises(PivotlinkError, match=hint):
            linker.link_table(frame, "name", **wrong)


def test_decisions_outlast_updates_and_builds_and_are_told_of_when_gone(where, run):
    def paris():
        (mention,) = Linker.open(where).link_names("Paris")
        return mention.entity, mention.decided

    Path("towns.csv").write_text(CATALOGUE)
    Path("made.csv").write_text("mention,id\nParis,tx\nOslo,\n")
    Path("gone.txt").write_text("tx\n")
    early = Linker.build("towns.csv", where)
    assert "Added 2 " in run("decide", "made.csv", "--index", where).stderr
    assert (early.refresh(), early.refresh(), early.info["decisions"]) == (True, False, 2)

    assert "'tx' for 'Paris'" in run("update", "--remove", "gone.txt", "--index", where).stderr
    assert paris() == (None, True)
    listed = run("decide", "--list", "--format", "jsonl", "--index", where).stdout.splitlines()
    assert [json.loads(line)["gone"] for line in listed] == [True, False]

    built = run("index", "towns.csv", "--index", where).stderr
    assert ("Kept 2 decision" in built, "gone" in built, paris()) == (True, False, ("tx", True))


def test_changing_and_withdrawing(linker, on_index):
    on_index("decide", "-", stdin="mention,id,country\nZzyzx,fr,\nZzyzx,tx,US\nRoma,oslo,\nA,tx,\n")
    changed = on_index("decide", "-", stdin="mention,id\nRoma,rome\nZzyzx,fr\n").stderr
    assert "Added 0 decision(s), changed 1 and withdrew 0; the index has 4" in changed
    on_index("decide", "--withdraw", "Zzyzx", "--field", "country=us")
    assert stored() == {("Zzyzx", "fr"), ("Roma", "rome"), ("A", "tx")}
    linker.update(remove="tx")
    on_index("decide", "--withdraw", "zzyzx", "--withdraw-gone")
    assert stored() == {("Roma", "rome")}
    files = (path for path in Path("index").rglob("*") if path.is_file())
    assert not any(b"zzyzx" in path.read_bytes().lower() for path in files)
    assert "Nothing was withdrawn" in on_index("decide", "--withdraw", "Zzyzx").stderr


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("mention,id\nRoma,rome\nParis,Q90\n", "in.csv, line 3: the catalogue has no id 'Q90'"),
        ("mention,id\nRoma,rome\nRoma,\n", "line 3: 'Roma' is no entity here, and 'rome' at in"),
        ("mention,id\nRoma,rome\n,fr\n", "line 3: the mention is blank"),
        (f"mention,id\n{'x' * 1001},fr\n", "line 2: a mention may have"),
        ("mention,label\nRoma,Rome\n", "no column is named 'id'"),
        ("mention,id,id\nRoma,rome,fr\n", "several columns are named 'id'"),
        ("Roma,rome\n", "expected the columns mention and id"),
        ("a,pivotlink_id,pivotlink_2_id\nRoma,rome,fr\n", "with --id-column"),
    ],
    ids=range(8),
)
def test_a_bad_file_is_refused_whole(on_index, text, cause):
    Path("good.csv").write_text("mention,id\nOslo,oslo\n")
    Path("in.csv").write_text(text)
    result = on_index("decide", "good.csv", "in.csv")
    assert (result.exit_code, cause in result.stderr) == (1, True), result.stderr
    assert not Path("index/pivotlink-decisions.jsonl").exists()


def test_the_sample_and_an_unknown_field_take_no_decision(sample, linker):
    with pytest.raises(PivotlinkError, match="sample"):
        sample.decide([Decision("Köln", None)])
    with pytest.raises(PivotlinkError, match="decision 1: there is no field 'state'"):
        linker.decide([Decision("Paris", "tx", {"state": "Texas"})])


def test_a_list_can_be_read_back_and_runs_no_formula(linker, on_index):
    made = [
        Decision("=1+1", "=acme", {"country": "@home"}),
        Decision("'=1+1", None, {"country": "", "context": 'a, "b"', "lang": "de"}),
        Decision("'s-Hertogenbosch", "oslo"),
    ]
    linker.decide(made)
    Path("all.csv").write_text(on_index("decide", "--list", "--format", "csv").stdout)
    assert not any(c.startswith(("=", "@")) for row in rows_of("all.csv") for c in row.values())
    linker.decide(withdraw=made)
    assert linker.decide("all.csv") == (3, 0, 0, 3)
    assert linker.decisions() == made


@given(st.text("'=+a", min_size=1, max_size=4))
def test_any_cell_is_read_as_it_was_written(cell):
    written = as_csv([[cell]]).strip()
    assert written[0] not in "=+"
    assert unescaped(written) == cell


def test_only_the_rows_that_were_corrected_or_marked_become_decisions(on_index):
    names = ["Paris", "Rome", "Cairo", "Oslo", "Qwxz", "Vvkj", "Acme Anvils"]
    lines = [f"{n},Ann Lee,{name}\n" for n, name in enumerate(names)]
    Path("in.csv").write_text("id,name,town\n" + "".join(lines))
    link = ("link", "--input", "in.csv", "--column", "town", "--runners-up", 0, "--output")
    on_index(*link, "out.xlsx")
    assert "Added 0 " in on_index("decide", "out.xlsx").stderr

    book = load_workbook("out.xlsx")
    sheet = book.active
    twin = "tx" if sheet["D2"].value == "fr" else "fr"
    sheet["D2"], sheet["D3"], sheet["D4"], sheet["D6"] = twin, None, "rome", "oslo"
    sheet["I5"] = "x"
    book.save("out.xlsx")
    assert "taking 'town'" in on_index("decide", "out.xlsx").stderr
    expected = {"Paris": twin, "Rome": None, "Cairo": "rome", "Oslo": "oslo", "Qwxz": "oslo"}
    assert stored() == set(expected.items())

    on_index(*link, "out.csv")
    marked = {r["town"]: r["pivotlink_id"] for r in rows_of("out.csv") if r["pivotlink_decided"]}
    assert marked == expected | {"Rome": ""}
    assert "Added 2 " in on_index("decide", "out.csv", "--column", "town", "--all-rows").stderr
    assert stored() - set(expected.items()) == {("Vvkj", None), ("Acme Anvils", "=acme")}


def test_a_corrected_row_decides_for_its_own_fields_and_context(on_index):
    head = "name,land,note,pivotlink_id,pivotlink_label,pivotlink_confidence,pivotlink_decided\n"
    rows = "Paris,,a,tx,Paris,1,yes\nParis,Egypt,a,,,,yes\nParis,Egypt,b,cairo,Cairo,1,yes\n"
    Path("in.csv").write_text(head + rows + "Oslo,Norway,a,,,,\n")
    options = ("--column", "name", "--match", "land=country", "--context-column", "note")
    assert "tell them apart" in on_index("decide", "in.csv", *options[:4]).stderr
    assert "line 5: this row and 0 more differ" in on_index("decide", "in.csv", *options).stderr
    assert stored() == {
        ("Paris", "tx", "", "a"),
        ("Paris", None, "Egypt", "a"),
        ("Paris", "cairo", "Egypt", "b"),
    }


def test_inferred_context_binds_a_decision_only_among_namesakes(on_index, monkeypatch):
    monkeypatch.setattr(linking, "LARGE_CATALOGUE", 1)
    Path("in.csv").write_text("name,note\nParis,Seine\nParis,cowboys\nRome,Tiber\nRome,Tiber\n")
    linked = on_index("link", "--input", "in.csv", "--column", "name").stdout
    assert "Added 0 " in on_index("decide", "-", stdin=linked).stderr
    head, *rows = csv.reader(linked.splitlines())
    rows[1][2:], rows[2][2:] = ["tx", *[""] * 4, "yes"], ["oslo", *[""] * 4, "yes"]
    on_index("decide", "-", "--column", "name", stdin=as_csv([head, *rows]))
    assert stored() == {("Paris", "tx", "cowboys"), ("Rome", "oslo")}
    nameless = on_index("decide", "-", "--column", "name", stdin=f"{linked},Nile,cairo,,,,,\n")
    assert "line 6: the id 'cairo' has no name" in nameless.stderr


def test_a_table_that_has_lost_its_names_gives_no_decision(on_index):
    table = "n,land,pivotlink_id,pivotlink_label\n1,France,fr,Paris\n2,Peru,oslo,Rome\n"
    assert "say which column was linked" in on_index("decide", "-", stdin=table).stderr


@pytest.mark.parametrize("cells", ["Oslo,0.99", ",0.99", "Oslo,", ","])
def test_an_emptied_column_is_no_sign_of_a_correction(linker, tmp_path, cells):
    head = "name,pivotlink_id,pivotlink_label,pivotlink_confidence"
    (tmp_path / "in.csv").write_text(f"{head}\nOslo,oslo,{cells}\n")
    assert linker.decide(tmp_path / "in.csv").total == 0


def test_a_corrected_frame_is_linked_as_corrected_from_then_on(linker):
    pandas = pytest.importorskip("pandas")
    towns = {"town": ["Oslo", "Rome", "Cairo"], "country": ["Norway", None, "Egypt"], "n": 1.0}
    frame = pandas.DataFrame(towns, index=[7, 7, 9])
    linked = linker.link_table(frame, "town", context_columns="n")
    linked["pivotlink_id"] = ["oslo", "tx", None]
    assert linker.decide(linked, context_columns="n").total == 2
    again = linker.link_table(frame, "town", context_columns="n")
    assert again["pivotlink_id"].fillna("").tolist() == ["oslo", "tx", ""]
    assert linker.decide(again, context_columns="n") == (0, 0, 0, 2)


def test_every_format_marks_a_decision(linker, on_index):
    linker.decide([Decision("Paris", "tx"), Decision("Oslo", None)])
    shown = on_index("retrieve", "Paris", "Oslo", "--top", 1).stdout
    assert "decided  tx" in shown and "decided: no entity" in shown
    for command in (["retrieve", "Paris", "Oslo"], ["link", "From Paris to Oslo"]):
        rows = csv.DictReader(on_index(*command, "--format", "csv").stdout.splitlines())
        assert [(r["mention"], r["entity"]) for r in rows if r["decided"]] == [
            ("Paris", "tx"),
            ("Oslo", ""),
        ]


def test_a_resumed_run_asks_again_just_what_has_been_decided_since(linker, on_index, monkeypatch):
    asked, retrieve = [], Linker.retrieve_batch

    def breaking(self, names, *arguments, **options):
        asked.extend(names)
        if asked == ["Paris", "Rome", "Cairo", "Oslo"]:
            raise PivotlinkError("the server went away")
        return retrieve(self, names, *arguments, **options)

    monkeypatch.setattr(Linker, "retrieve_batch", breaking)
    monkeypatch.setattr(batch_input, "_BATCH_CHARS", 1)
    Path("in.txt").write_text("Paris\nRome\nCairo\nOslo\n")
    command = ("retrieve", "--input", "in.txt", "--output", "out.jsonl")
    linker.decide([Decision("Cairo", None)])
    assert on_index(*command).exit_code == 1
    linker.decide([Decision("Rome", "tx")])
    assert on_index(*command).exit_code == 0
    assert asked[4:] == ["Rome", "Oslo"]
    written = [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]
    assert [line.get("decided") for line in written] == [None, True, True, None]
