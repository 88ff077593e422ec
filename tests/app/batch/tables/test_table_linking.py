import csv
import datetime
import io
import json
import zipfile
from pathlib import Path
from unittest.mock import ANY

import click
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from openpyxl import Workbook, load_workbook
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table
from python_calamine import CalamineWorkbook

from pivotlink.batch.tables.linking import BATCH_ROWS, link_table
from pivotlink.results import Candidate, Mention
from pivotlink.textio.errors import PivotlinkError

NEW = [
    f"pivotlink_{name}" for name in ("id", "label", "confidence", "type", "runners_up", "decided")
]
NAMES = ",".join(NEW)


class Echo:
    """Links every name to a label spelled like it, so that tests choose what gets written."""

    def __init__(self):
        self.asked, self.info = [], {"generation": "one"}

    def fields(self):
        return []

    def link_names(self, names, lang, *, context, **settings):
        self.asked += zip(names, context, lang, strict=True)
        if "Crash" in names:
            raise PivotlinkError("the server went away")
        near = (Candidate("N1", "Near", 0.02, "Near"),)
        return [
            Mention(0, 6, name, None, None, 0.98, "PER", runners_up=near)
            if name == "Nobody"
            else Mention(0, len(name), name, "E1", name, 0.75, "GPE")
            for name in names
        ]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def linked(content, source="in.csv", output="out.csv", linker=None, **options):
    if content is not None:
        Path(source).write_bytes(content.encode(options.get("encoding", "utf-8")))
    with click.Context(click.Command("link")):
        link_table(lambda: linker or Echo(), source, output=output, **{"column": "name"} | options)
    return output and Path(output).read_bytes()


def rows_of(content, delimiter=","):
    text = io.StringIO(content.decode("utf-8-sig"), newline="")
    return list(csv.reader(text, delimiter=delimiter))


def test_the_command_links_a_column_of_the_sample(run, sample):
    table = "n,Name,kind\n007,Albert Einstein,physicist\n008,,\n009,Moscow,city\n"
    Path("in.csv").write_text(table)
    result = run("link", "--input", "in.csv", "--column", "name", "--context-column", "kind")
    header, *rows = rows_of(result.stdout_bytes)
    assert (result.exit_code, header) == (0, ["n", "Name", "kind", *NEW])
    assert [row[:5] for row in rows] == [
        ["007", "Albert Einstein", "physicist", "dbr:Albert_Einstein", "Albert Einstein"],
        ["008", "", "", "", ""],
        ["009", "Moscow", "city", "dbr:Moscow", "Moscow"],
    ]


def test_a_cell_too_long_is_left_blank_and_the_others_are_answered(run, sample):
    table = f"name\n{'very long ' * 500}\nMoscow\n"
    result = run("link", "--input", "-", "--column", "name", "--output", "out.csv", stdin=table)
    assert result.exit_code == 1
    assert "standard input, line 2" in result.stderr
    assert [row[1] for row in rows_of(Path("out.csv").read_bytes())] == [NEW[0], "", "dbr:Moscow"]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'Staff, 2024\n\nx,name,x\n"007",Oslo,=1+1\n\n1\n"a\r\nb", Bern ,,more',
            f'Staff, 2024\n\nx,name,x,,{NAMES}\n"007",Oslo,=1+1,,E1,Oslo,0.7500,GPE,,\n\n'
            '1,,,,,,,,,\n"a\r\nb", Bern ,,more,E1,Bern,0.7500,GPE,,\n',
        ),
        (
            "\ufeffsep=;\r\nname;n\r\nKöln;1,5\r\nNobody;2\r\n",
            f"\ufeffsep=;\r\nname;n;{';'.join(NEW)}\r\nKöln;1,5;E1;Köln;0,7500;GPE;;\r\n"
            "Nobody;2;;;;PER;Near [N1] (0,02);\r\n",
        ),
        (
            "name\nSmith, Ann\n\n",
            f'name,{NAMES}\n"Smith, Ann",E1,"Smith, Ann",0.7500,GPE,,\n,,,,,,\n',
        ),
        (
            '"Two\nlines"\n"Date of\nbirth",name\n1,Oslo\n"Date of\nbirth",name\n',
            f'"Two\nlines"\n"Date of\nbirth",name,{NAMES}\n1,Oslo,E1,Oslo,0.7500,GPE,,\n'
            '"Date of\nbirth",name,,,,,,\n',
        ),
        (
            'name\tn\nOslo\t"Heroes"\nBern\t5" disk\n',
            "\t".join(["name", "n", *NEW]) + '\nOslo\t"Heroes"\tE1\tOslo\t0.7500\tGPE\t\t\n'
            'Bern\t5" disk\tE1\tBern\t0.7500\tGPE\t\t\n',
        ),
        ("name,n\r\n", f"\ufeffname,n,{NAMES}\r\n"),
    ],
    ids=["ragged", "semicolons", "one column", "wrapped header", "bare quotes", "no rows"],
)
def test_the_users_text_comes_back_as_it_was(before, after):
    assert linked(before).decode() == after


cells = st.text(st.sampled_from([*'ab0 ,;\t"\r\n=é\x1b\u2028', "\U0001f389"]), max_size=5)


@settings(max_examples=30)
@given(st.lists(st.lists(cells, min_size=2, max_size=2), max_size=5), st.sampled_from(",;"))
def test_any_cells_survive_in_every_output(rows, delimiter):
    text = io.StringIO(newline="")
    table = [["name", "note"], *rows, ["end", "_x0041_"]]
    csv.writer(text, delimiter=delimiter).writerows(table)
    for output, mark in (("out.csv", delimiter), ("out.tsv", "\t")):
        written = rows_of(linked(text.getvalue(), output=output), mark)
        assert [row[:2] for row in written] == table
        assert {len(row) for row in written} == {8}
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(linked(None, output="out.xlsx")))
    sheet = workbook.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert [row[:2] for row in sheet] == [[c if c.strip() else ANY for c in row] for row in table]


def test_another_encoding_comes_back_as_utf8_that_excel_recognises():
    written = linked("name;n\nKöln;€\n", encoding="cp1252")
    assert written.startswith(b"\xef\xbb\xbf")
    assert rows_of(written, ";")[1][:4] == ["Köln", "€", "E1", "Köln"]
    assert rows_of(linked(None, "out.csv", encoding="cp1252"), ";")[1][:2] == ["Köln", "€"]


def test_a_list_or_table_with_no_header_is_linked_by_column_number():
    rows = rows_of(linked("Lee, Bo\nLi, Ann\n", "names.txt", column="1"))
    assert [row[:3] for row in rows] == [["Lee, Bo", "E1", "Lee, Bo"], ["Li, Ann", "E1", "Li, Ann"]]
    written = linked("1,Oslo\n2,Lima\n", column="2")
    assert written == b"1,Oslo,E1,Oslo,0.7500,GPE,,\n2,Lima,E1,Lima,0.7500,GPE,,\n"
    declared = linked("sep=,\n1,Oslo\n", "sep.csv", column="2")
    assert declared == b"sep=,\n1,Oslo,E1,Oslo,0.7500,GPE,,\n"
    linked(None, output="out.xlsx", column="2")
    assert [row[-5] for row in rows_of(linked(None, "out.xlsx", column="2"))] == ["Oslo", "Lima"]
    linked(None, "out.xlsx", "again.xlsx", column="2")
    assert [row[7] for row in load_workbook("again.xlsx").active.values] == ["Oslo", "Lima"]


def test_a_second_run_in_place_adds_columns_of_its_own():
    first = rows_of(linked("name,town\nAnn,Oslo\n", output="in.csv"))
    Path("in.csv").chmod(0o600)
    second = rows_of(linked(None, output="in.csv", column="town"))
    assert [row[:8] for row in second] == first
    assert [row[9] for row in second] == ["pivotlink_2_label", "Oslo"]
    assert Path("in.csv").stat().st_mode & 0o777 == 0o600


def test_context_and_language_come_from_the_row_and_repeats_are_asked_once():
    table = "name,job,town,l\n" + "Ann,poet,Oslo,no\nAnn,,Bern,\n" * BATCH_ROWS
    echo = Echo()
    written = linked(
        table, linker=echo, context_columns=["job", "town"], lang_column="l", lang="de"
    )
    assert echo.asked == [("Ann", "poet, Oslo", "no"), ("Ann", "Bern", "de")]
    assert [row[4] for row in rows_of(written)[1:]] == ["E1"] * 2 * BATCH_ROWS


@pytest.mark.parametrize("label", ["=1+1", "+1", "-1", "@SUM(A1)", "\x01=1+1"])
def test_nothing_added_is_a_formula(label):
    own, _, added, *_ = rows_of(linked(f"name\n{label}\n"))[1]
    assert (own, added[0]) == (label, "'")
    with zipfile.ZipFile(io.BytesIO(linked(None, output="out.xlsx"))) as archive:
        assert b"<f>" not in archive.read("xl/worksheets/sheet1.xml")
    assert load_workbook("out.xlsx").active["C2"].value == label.replace("\x01", " ")


def test_stdout_formats(capsys):
    linked("Title\nname\tx\tx\t\nNobody\t1\t2\t3\n\n", "in.tsv", None, output_format="jsonl")
    null, empty = map(json.loads, capsys.readouterr().out.splitlines())
    near = {"id": "N1", "label": "Near", "score": 0.02, "matched": "Near"}
    assert list(null) == list(empty) == ["name", "x", "x_3", "column_4", *NEW]
    assert list(null.values()) == ["Nobody", "1", "2", "3", None, None, None, "PER", [near], False]
    for output_format, start in ((None, "Nobody\t1"), ("csv", "Nobody,1"), ("table", "Nobody  1")):
        linked(None, "in.tsv", None, output_format=output_format)
        assert capsys.readouterr().out.splitlines()[2].startswith(start)


def test_a_workbook_keeps_its_sheets_types_formulas_and_formats():
    workbook = Workbook()
    workbook.active["A1"] = "notes"
    sheet = workbook.create_sheet("People")
    born = datetime.datetime(1990, 5, 17)
    for row in (
        ["Staff"],
        [],
        ["name", "born", "n"],
        ["Oslo", born, 7],
        [],
        ["Bern", "007", "=C4"],
    ):
        sheet.append(row)
    sheet["A3"].font = Font(bold=True)
    sheet.add_table(Table(displayName="People", ref="A3:C6"))
    workbook.save("in.xlsx")
    original = Path("in.xlsx").read_bytes()

    linked(None, "in.xlsx", "in.xlsx")
    notes, sheet = load_workbook("in.xlsx")
    assert notes["A1"].value == "notes"
    assert [row[:6] for row in sheet.values] == [
        ("Staff", *[None] * 5),
        (None,) * 6,
        ("name", "born", "n", *NEW[:3]),
        ("Oslo", born, 7, "E1", "Oslo", 0.75),
        (None,) * 6,
        ("Bern", "007", "=C4", "E1", "Bern", 0.75),
    ]
    assert sheet["A3"].font.bold and sheet["H3"].font.bold
    table = sheet.tables["People"]
    assert (table.ref, table.autoFilter.ref, table.column_names[3:]) == ("A3:I6", "A3:I6", NEW)
    assert Path("in.original-1.xlsx").read_bytes() == original
    assert rows_of(linked(None, "in.original-1.xlsx"))[3][:4] == ["Oslo", "1990-05-17", "7", "E1"]


def test_new_columns_go_past_formulas_that_have_no_stored_result():
    workbook = Workbook()
    workbook.active.append(["name"])
    workbook.active.append(["Oslo", "=1+1"])
    workbook.save("in.xlsx")
    linked(None, "in.xlsx", "out.xlsx")
    assert list(load_workbook("out.xlsx").active.values)[1][:3] == ("Oslo", "=1+1", "E1")


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("Title\nwho;town\nAnn;Oslo\n", {}, "named 'name'; the columns are 'who', 'town'. If"),
        ("name,town\n", {"lang_column": "l"}, "named 'l'; the columns are 'name', 'town'$"),
        ('name,n\nAnn,1\n"Bob,2\n', {}, "line 3: a cell opens with a quote"),
        ("name\n", {"output": "out.pdf"}, "must end in"),
        ("name\n", {"output": "absent/out.csv"}, "cannot be written"),
        ("name\n", {"output": "out.csv", "output_format": "jsonl"}, "goes to stdout"),
        ("name,n\nAnn," + "x" * 40_000, {"output": "out.xlsx"}, "line 2: .* 32,767 characters"),
    ],
    ids=range(7),
)
def test_faults_show_before_the_index_is_opened(table, options, message):
    Path("in.csv").write_text(table)
    with pytest.raises(PivotlinkError, match=message):
        link_table(lambda: pytest.fail("opened the index"), "in.csv", column="name", **options)
    assert list(Path().iterdir()) == [Path("in.csv")]


@pytest.mark.parametrize("output", ["in.csv", "out.xlsx"])
def test_a_failure_part_way_changes_no_file_and_loses_no_answer(output):
    table = "name\n" + "Oslo\n" * BATCH_ROWS + "Crash\n"
    with pytest.raises(PivotlinkError, match="went away"):
        linked(table, output=output)
    assert {file.name for file in Path().iterdir()} == {"in.csv", f"{output}.unfinished"}
    assert Path("in.csv").read_text() == table

    echo = Echo()
    linked("name\nBern\nOslo\n", output=output, linker=echo)
    assert echo.asked == [("Bern", None, None)]
    assert {file.name for file in Path().iterdir()} == {"in.csv", output}
    assert [row[:3] for row in rows_of(linked(None, output))[1:]] == [
        ["Bern", "E1", "Bern"],
        ["Oslo", "E1", "Oslo"],
    ]


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_table_too_long_to_hold_comes_back_whole(newline):
    rows = [f'Oslo,"{number}{newline}{"é" * 900}"' for number in range(1000)]
    written = linked(newline.join(["name,note", *rows])).decode()
    added = ",E1,Oslo,0.7500,GPE,," + newline
    assert written == f"name,note,{NAMES}{newline}" + added.join(rows) + added


def test_a_workbook_with_a_vast_merged_range_is_refused():
    workbook, saved = Workbook(), io.BytesIO()
    workbook.active.append(["name"])
    workbook.active.append(["Köln"])
    workbook.active.merge_cells("B3:C4")
    workbook.save(saved)
    with zipfile.ZipFile(saved) as small, zipfile.ZipFile("vast.xlsx", "w") as vast:
        for name in small.namelist():
            vast.writestr(name, small.read(name).replace(b"B3:C4", b"B3:XFD1048576"))
    with pytest.raises(PivotlinkError, match="no room for more columns"):
        linked(None, "vast.xlsx", "out.xlsx")
