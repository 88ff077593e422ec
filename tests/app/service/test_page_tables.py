"""The routes that read the page's tables and write its downloads."""

import base64
import csv
import gzip
import io

import openpyxl
import pyarrow as pa
import pytest
from fastapi.testclient import TestClient
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from pivotlink.batch.tables import linking
from pivotlink.service.app import create_app
from pivotlink.service.tables import upload as table_upload

ADDED = [
    f"pivotlink_{end}" for end in ["id", "label", "confidence", "type", "runners_up", "decided"]
]


@pytest.fixture(scope="module")
def client(sample):
    return TestClient(create_app(sample), base_url="http://127.0.0.1")


@pytest.fixture
def post(client):
    def send(route, content, file_name="people.csv", **fields):
        raw = content.encode() if isinstance(content, str) else content
        upload = {"file_name": file_name, "content": base64.b64encode(raw).decode()}
        return client.post(f"/api/table/{route}", json=upload | fields)

    return send


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    return saved.getvalue()


@pytest.mark.parametrize(
    ("text", "header", "first_row"),
    [
        ("who,job\nAnn,cook\n", ["who", "job"], ["Ann", "cook"]),
        ("\ufeffwho;job\r\nLi, Ann, Jr;cook\r\n", ["who", "job"], ["Li, Ann, Jr", "cook"]),
        ("sep=;\nwho;job\nAnn;cook\n", ["who", "job"], ["Ann", "cook"]),
        ("Staff,\n,\nwho,job\nAnn,cook\n", ["who", "job"], ["Ann", "cook"]),
        ("Staff, 2024\n\nwho\tjob\nAnn\tcook\nBo\t\n", ["who", "job"], ["Ann", "cook"]),
        ("Saved,today,\na,b,c\n1,2,3\n4,5,6\n", ["a", "b", "c"], ["1", "2", "3"]),
        (",who\n0,Ann\n1,Bo\n", ["", "who"], ["0", "Ann"]),
        ("who,job,\nAnn,cook,new\nBo,vet,\n", ["who", "job", ""], ["Ann", "cook", "new"]),
        (
            "place,country,\nOslo,Norway,x\nLima,Peru,y\n",
            ["place", "country", ""],
            ["Oslo", "Norway", "x"],
        ),
        ("wer,was,\nAnn,Koch,x\nBo,Arzt,y\n", ["wer", "was", ""], ["Ann", "Koch", "x"]),
        ("Staff,March\nname,was\nAnn,Koch\n", ["name", "was"], ["Ann", "Koch"]),
        ("Stand,1.3.2024\nwer,was\nAnn,Koch\n", ["wer", "was"], ["Ann", "Koch"]),
        ("Staff,March\n\nwer,was\nAnn,Koch\n", ["wer", "was"], ["Ann", "Koch"]),
        ("Staff,March\nwer,Alter\nAnn,30\nBo,41\n", ["wer", "Alter"], ["Ann", "30"]),
        ("name,type\nOslo,City\nPeru,Country\n", ["name", "type"], ["Oslo", "City"]),
        ("wer,2024\nAnn,5\nBo,6\nCy,7\n", ["wer", "2024"], ["Ann", "5"]),
        ("wer,was\n\nAnn,Koch\n\nBo,Arzt\n", ["wer", "was"], ["Ann", "Koch"]),
        ("who\nLi, Ann\nWu, Bo\n", ["who"], ["Li, Ann"]),
        ('"full\nname",job\nAnn,cook\n', ["full\nname", "job"], ["Ann", "cook"]),
    ],
)
def test_the_header_is_found_unaided(post, text, header, first_row):
    table = post("preview", text).json()
    assert (table["header"], table["rows"][0]) == (header, first_row)


def test_a_typed_heading_overrules_the_guess(post):
    text = "Saved,today\nwer,was\nAnn,cook\n"
    assert post("preview", text).json()["header"] == ["Saved", "today"]
    assert post("preview", text, heading="WAS").json()["header"] == ["wer", "was"]


@pytest.mark.parametrize("how", [{"file_name": "a.txt"}, {"heading": "1"}])
def test_a_list_with_no_header_keeps_its_first_name(post, how):
    assert post("preview", "Oslo\nLima\nCity\n", **how).json()["header"] == ["column_1"]
    found = post("names", "Oslo\nLima\n", column="column_1", **how).json()["names"]
    assert [one["asked"]["name"] for one in found] == ["Oslo", "Lima"]


def test_a_workbook_offers_its_sheets(post):
    book = workbook(Notes=[["Read me"]], Staff=[["2024"], [None, "who", "age"], [1, "Ann", 30]])
    table = post("preview", book, "staff.xlsx").json()
    assert (table["sheets"], table["sheet"]) == (["Notes", "Staff"], "Staff")
    assert (table["header"], table["rows"]) == (["", "who", "age"], [["1", "Ann", "30"]])
    assert post("preview", book, "staff.xlsx", sheet="Notes").json()["header"] == ["Read me"]


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        (b"", "a.csv", "a.csv: the file is empty"),
        (b"who\nK\xf6ln\n", "a.csv", "a.csv, line 2: not UTF-8 text; choose its encoding"),
        ("who\n".encode("utf-16-le"), "a.csv", "a.csv, line 1: not UTF-8 text; choose its"),
        (b'who,job\nAnn,cook\n"Bo,vet\n', "../b.csv", "../b.csv, line 3: a cell opens with a"),
        (b",,\n,,\n", "a.csv", "a.csv: no row near the top looks like a header"),
        (b"who\nAnn\n", "a.xlsx", "a.xlsx: not a readable workbook"),
    ],
)
def test_a_fault_names_the_senders_file(post, content, name, message):
    response = post("preview", content, name)
    assert response.status_code == 422
    assert response.json()["error"].startswith(message)


def test_a_workbook_with_an_unknown_compression_is_refused(post):
    book = bytearray(workbook(S=[["who"]]))
    book[book.index(b"PK\x01\x02") + 10] = 77
    assert "not a readable workbook" in post("preview", book, "a.xlsx").json()["error"]


def test_tables_past_a_limit_are_refused(post, monkeypatch):
    monkeypatch.setattr(table_upload, "MAX_ROWS", 2)
    monkeypatch.setattr(table_upload, "MAX_UNPACKED_BYTES", 10_000)
    assert post("preview", "who\nA\nB\n").status_code == 200
    for content, name in [
        ("who\nA\nB\nC\n", "a.csv"),
        (",".join(f"c{number}" for number in range(501)), "a.csv"),
        (gzip.compress(b"who\n" + b"a" * 10_000), "a.csv"),
        (workbook(S=[["who"], ["a" * 10_000]]), "a.xlsx"),
    ]:
        assert post("preview", content, name).status_code == 413


def test_names_are_distinct_and_fit_the_linking_route(post, client, caplog):
    rows = ["Köln,,de", ",,", " Köln ,,de", "Köln,,", f"{'x' * 1001},,", f"Bo,{'y' * 10_001},"]
    text = "\n".join(["who,note,lang", *rows, "who,note,lang"])
    found = post("names", text, column="who", context_column="note", lang_column="lang").json()
    assert [(n["asked"]["name"], n["asked"]["lang"], n["lines"]) for n in found["names"]] == [
        ("Köln", "de", [2, 4]),
        ("Köln", "", [5]),
        ("Bo", "", [7]),
    ]
    assert found["names"][0]["key"] == {"mention": "Köln", "fields": {"context": "", "lang": "de"}}
    assert [note.split(":")[0] for note in found["warnings"]] == [
        "people.csv, line 6",
        "people.csv, line 7",
    ]
    assert not caplog.records
    names = [name["asked"] for name in found["names"]]
    assert client.post("/api/link/names", json={"names": names}).status_code == 200
    wrong = post("names", text, column="who", lang_column="note")
    assert "line 7" in wrong.json()["error"]
    assert "is not a language code" in wrong.json()["error"]


def test_answers_go_beside_their_rows_and_stay_text(post):
    answers = [
        answer(3, "=1+1", lines=[3, 5], label="@x", score=0.5, runners_up=[["b", "-B", 0.25, {}]]),
        answer(4, None),
    ]
    text = 'Staff\nwho;n\n"Ann";007\nBo;\nAnn;2\nCy;3\n'
    assert post("linked", text, column="who", answers=answers, format="csv").text.splitlines() == [
        "\ufeffStaff",
        "who;n;pivotlink_id;pivotlink_label;pivotlink_confidence;pivotlink_type;"
        "pivotlink_runners_up;pivotlink_decided",
        "\"Ann\";007;'=1+1;'@x;0,5000;;'-B [b] (0,25);",
        "Bo;;;;;;;",
        "Ann;2;'=1+1;'@x;0,5000;;'-B [b] (0,25);",
        "Cy;3;;;;;;",
    ]
    saved = post("linked", text, column="who", answers=answers, format="xlsx").content
    cell = openpyxl.load_workbook(io.BytesIO(saved)).active["C3"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_an_inferred_kind_and_context_give_the_scores_of_link_table(
    post, client, sample, monkeypatch
):
    monkeypatch.setattr(linking, "LARGE_CATALOGUE", 1)
    table = {"name": ["Köln", "Rom", "Kairo", "Tokio", "Paris", "Paris"], "note": [*"abcdef"]}
    text = "name,note\n" + "".join(f"{a},{b}\n" for a, b in zip(*table.values(), strict=True))
    found = post("names", text, column="name").json()
    assert found["column_kind"]
    conditions = [name["key"]["fields"] for name in found["names"]]
    assert conditions == [{}] * 4 + [{"context": "e"}, {"context": "f"}]
    asked = {"names": [one["asked"] for one in found["names"]], "column_kind": found["column_kind"]}
    results = client.post("/api/link/names", json=asked).json()["results"]
    scores = [one["score"] if one["entity"] else None for one in results]
    linked = sample.link_table(pa.table(table), "name")
    assert scores == pytest.approx(linked["pivotlink_confidence"].to_pylist(), abs=1e-3)
    plain = post("names", text, column="name", infer=False).json()
    assert (len(plain["names"]), plain["column_kind"]) == (5, [])


def linked_cells(response):
    return list(csv.reader(io.StringIO(response.content.decode("utf-8-sig"), newline="")))


def answer(line, entity, **more):
    return {"lines": [line], "entity": entity, "label": entity, "score": 1} | more


def test_a_linked_tables_decisions_are_read_back(post):
    rows = [
        "1,Finnland,dbr:Finland,Finland,0.9,GPE,,",
        "2,Finnland,dbr:Sweden,Sweden,1,,,yes",
        "3,Schweden,,,,,,yes",
        "4,Norwegen,dbr:Sweden,Norway,0.9,GPE,,",  # retyped in a spreadsheet
        "5,Norwegen,,Norway,0.9,GPE,,",  # cleared there
        "6,Atlantis,'=gone,Gone,0.6,,,",
        "7,Lappland,,,,,,",
    ]
    text = "\n".join([",".join(["name", "Land", *ADDED]), *rows])
    assert post("preview", text).json()["linked_column"] == "Land"
    found = post("names", text, column="Land", resume=True).json()
    assert [name["earlier"] and tuple(name["earlier"].values()) for name in found["names"]] == [
        ("dbr:Finland", "Finland", False),
        ("dbr:Sweden", "Sweden", True),
        (None, None, True),
        ("dbr:Sweden", "Sweden", True),
        (None, None, True),
        ("=gone", "Gone", False),
        None,
    ]
    assert found["warnings"] == [
        "people.csv, line 7: the catalogue lacks this row's id (1 such row(s))"
    ]
    afresh = post("names", text, column="Land").json()["names"]
    assert [name["lines"] for name in afresh] == [[2, 3], [4], [5, 6], [7], [8]]
    emptied = "Land,pivotlink_id,pivotlink_label,pivotlink_confidence\nFinnland,dbr:Finland,,"
    (name,) = post("names", emptied, column="Land", resume=True).json()["names"]
    assert not name["earlier"]["decided"]


@given(st.lists(st.tuples(*[st.text('a,;" =\n')] * 2), min_size=1, max_size=4))
@settings(max_examples=15, suppress_health_check=[HealthCheck.function_scoped_fixture])
def test_new_answers_replace_the_old_and_every_other_cell_stays(post, notes):
    rows = [[one, "Bo", "old", "Old", "0.5", "PER", "x", "yes", two] for one, two in notes]
    csv.writer(text := io.StringIO(newline="")).writerows([["a", "who", *ADDED, "b"], *rows])
    sent = {"column": "who", "heading": "who", "resume": True}
    lines = [
        line for n in post("names", text.getvalue(), **sent).json()["names"] for line in n["lines"]
    ]
    answers = [answer(line, "new") for line in lines]
    assert linked_cells(post("linked", text.getvalue(), answers=answers, format="csv", **sent)) == [
        ["a", "who", "b", *ADDED],
        *([one, "Bo", two, "new", "new", "1.0000", "", "", ""] for one, two in notes),
    ]


def test_a_workbooks_answers_are_replaced_where_they_stand(post):
    old = ["old", "Old", 0.5, "PER", "x", "yes"]

    def relinked(*rows):
        answers = [answer(2, "new"), answer(3, None, decided=True)]
        sent = {"column": "who", "resume": True, "answers": answers, "format": "xlsx"}
        response = post("linked", workbook(S=rows), "a.xlsx", **sent)
        values = openpyxl.load_workbook(io.BytesIO(response.content)).active.values
        return list(map(list, values)), response.headers["Pivotlink-Warnings"]

    header = ["who", *ADDED, "note"]
    assert relinked(header, *([name, *old, "=1+1"] for name in ("Ann", "Bo", "Cy"))) == (
        [
            header,
            ["Ann", "new", "new", 1, None, None, None, "=1+1"],
            ["Bo", None, None, None, None, None, "yes", "=1+1"],
            ["Cy", *[None] * 6, "=1+1"],
        ],
        "[]",
    )
    rows, _ = relinked(["who", *ADDED[:5]], ["Ann", *old[:5]], ["Bo"])  # as 0.1.0 wrote it
    assert (rows[0], rows[2][-1]) == (["who", *ADDED], "yes")
    rows, warnings = relinked(["who", "pivotlink_id", "note"], ["Ann", "old", "mine"], ["Bo"])
    assert rows[1][:4] == ["Ann", "old", "mine", "new"]
    assert "were rearranged, so they stay" in warnings


def test_a_catalogues_roles_are_guessed_as_the_indexer_does(post):
    def roles(text):
        return dict(post("preview", text).json()["roles"])

    assert roles("Shop ID,Name,aka,Land\n1,a,b,c\n") == {
        "Shop ID": "id",
        "Name": "label",
        "aka": "alias",
        "Land": "field",
    }
    assert roles("Firma,Land\na,b\n") == {"Firma": "label", "Land": "field"}
    assert roles("Nr,Firma\nA-17,Acme\nA-18,Bolt\n") == {"Nr": "id", "Firma": "label"}
    assert roles("Jahr,Firma\n1999,Acme\n1999,Bolt\n") == {"Jahr": "field", "Firma": "label"}
    assert roles("id,name,name\n1,a,b\n") == {"id": "id", "name": "label"}
    assert roles("id,Firma\n1,Acme\n") == {"id": "id", "Firma": "label"}
