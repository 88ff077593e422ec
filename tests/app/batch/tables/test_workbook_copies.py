"""A linked workbook is the user's own, plus our columns."""

import base64
import csv
import io
import re
import shutil
import subprocess
import zipfile

import openpyxl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from pivotlink.batch.tables.linking import save
from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.writers import LinkedRow
from pivotlink.results import Mention
from pivotlink.textio.errors import PivotlinkError

NEW = [
    f"pivotlink_{name}" for name in ("id", "label", "confidence", "type", "runners_up", "decided")
]
SHEET = "xl/worksheets/sheet2.xml"
MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)


def rich_workbook(path):
    with xlsxwriter.Workbook(path) as book:
        book.add_worksheet("Notes").write_formula("A1", "=SUM('Our towns'!B3:B4)", None, 12)
        sheet = book.add_worksheet("Our towns")
        sheet.merge_range("A1:K1", "Towns")
        sheet.write_row("A2", ["name", "n", "twice"], book.add_format({"bold": True}))
        for row, (name, number) in enumerate([("Oslo", 5), ("Moscow", 7)], 3):
            sheet.write_row(f"A{row}", [name, number])
            sheet.write_formula(f"C{row}", f"=2*B{row}", None, 2 * number)
        sheet.autofilter("A2:C4")
        sheet.set_column("B:Z", 11)
        sheet.write_comment("A3", "Capital")
        sheet.insert_image("A8", "dot.png", {"image_data": io.BytesIO(PNG)})
        sheet.insert_textbox("A12", "Checked in May")
        sheet.add_sparkline("A6", {"range": "B3:B4"})
        sheet.insert_chart("A20", chart := book.add_chart({"type": "bar"}))
        chart.add_series({"values": "='Our towns'!$B$3:$B$4"})
    return path


def parts_of(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def with_parts(path, changes):
    parts = parts_of(path) | changes
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


def copied(path, output="out.xlsx", label="=<&é"):
    source, target = SourceTable(path, ["name"], None, None), path.with_name(output)
    mention = Mention(0, 0, "", "007", label, 0.75, None)
    rows = (LinkedRow(row, mention if row.cell(0) else None) for row in source.rows())
    save(source, rows, target)
    return target


@pytest.fixture
def libreoffice(tmp_path_factory):
    if not shutil.which("soffice"):
        pytest.skip("LibreOffice is not installed")
    profile = f"-env:UserInstallation={(tmp_path_factory.getbasetemp() / 'office').as_uri()}"

    def convert(path, suffix):
        command = ["soffice", profile, "--headless", "--convert-to", suffix, path.name]
        subprocess.run(command, cwd=path.parent, check=True, capture_output=True)
        return path.with_suffix(f".{suffix}")

    return convert


@pytest.mark.filterwarnings("ignore:Sparkline")
def test_only_cells_are_added_and_formulas_keep_their_results(tmp_path):
    own = rich_workbook(tmp_path / "in.xlsx")
    before, after = parts_of(own), parts_of(copy := copied(own))
    assert list(before) == list(after)
    changed = {name for name in before if before[name] != after[name]}
    assert changed == {SHEET, "xl/styles.xml", "xl/workbook.xml"}
    assert after["xl/workbook.xml"] == before["xl/workbook.xml"].replace(b"$C$4", b"$I$4")
    assert all(cell in after[SHEET] for cell in re.findall(rb"<c .*?(?:/>|</c>)", before[SHEET]))
    assert after[SHEET].endswith(before[SHEET].partition(b"<mergeCells")[2])

    notes, towns = openpyxl.load_workbook(copy, data_only=True)
    assert notes["A1"].value == 12
    assert [row[:6] for row in towns.values][1:4] == [
        ("name", "n", "twice", *NEW[:3]),
        ("Oslo", 5, 10, "007", "=<&é", 0.75),
        ("Moscow", 7, 14, "007", "=<&é", 0.75),
    ]
    assert [cell.number_format for cell in towns[3][3:6]] == ["@", "@", "0.00"]
    assert towns["H2"].font.bold and towns.auto_filter.ref == "A2:I4"
    ranges = [(own.min, own.max, int(own.width)) for own in towns.column_dimensions.values()]
    assert (ranges[:2], ranges[-2:]) == ([(2, 3, 11), (4, 4, 28)], [(9, 9, 20), (10, 26, 11)])


def test_libreoffice_finds_everything_in_the_copy(tmp_path, libreoffice):
    opened = libreoffice(copied(rich_workbook(tmp_path / "in.xlsx")), "fods").read_text("utf-8")
    for kept in ("Checked in May", "Capital", "<draw:image", "<chart:chart", "calcext:sparkline "):
        assert kept in opened
    assert re.search(r'formula="of:=2\*\[.B4\]"[^>]* office:value="14"', opened)
    assert re.search(r'target-range-address="[^"]*A2:[^"]*I4"', opened)
    assert re.search(r"<text:p>007</text:p>.*?>=&lt;&amp;é<.*?>0.75<", opened, re.DOTALL)


@pytest.mark.parametrize("suffix", ["xls", "ods"])
def test_a_workbook_that_cannot_be_kept_is_refused_before_linking(tmp_path, libreoffice, suffix):
    own = libreoffice(rich_workbook(tmp_path / "in.xlsx"), suffix)
    never = (pytest.fail("linked") for _ in range(1))
    with pytest.raises(PivotlinkError, match=f"an .{suffix} workbook would lose .* as .xlsx first"):
        save(SourceTable(own, ["name"], None, None), never, tmp_path / "out.xlsx")
    rows = list(csv.reader(copied(own, "out.csv").read_text("utf-8-sig").splitlines()))
    assert rows[2][:2] == ["Oslo", "5"]


def test_macros_stay_and_need_their_own_suffix(tmp_path):
    own = with_parts(rich_workbook(tmp_path / "in.xlsm"), {"xl/vbaProject.bin": b"\0macro"})
    assert parts_of(copied(own, "out.xlsm"))["xl/vbaProject.bin"] == b"\0macro"
    with pytest.raises(PivotlinkError, match=r"write \.xlsm"):
        copied(own)
    with pytest.raises(PivotlinkError, match=r"write \.xlsx"):
        copied(rich_workbook(tmp_path / "in.xlsx"), "out.xlsm")


def test_an_excel_table_grows_and_its_totals_get_no_link(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "in.xlsx") as book:
        columns = [{"header": "name", "total_string": "Total"}, {"header": "a\nb"}]
        options = {"columns": columns, "data": [["Oslo", 5]], "total_row": True}
        book.add_worksheet().add_table("A1:B3", options)
    sheet = openpyxl.load_workbook(copied(tmp_path / "in.xlsx")).active
    (table,) = sheet.tables.values()
    assert (table.ref, table.autoFilter.ref, table.column_names[2:]) == ("A1:H3", "A1:H2", NEW)
    assert [cell.value for cell in sheet["C"]] == [NEW[0], "007", None]


@settings(max_examples=15)
@given(st.sampled_from(["", "x:"]), st.booleans(), st.sets(st.sampled_from("BCDEFGH")))
def test_cells_find_their_place_however_the_sheet_is_spelled(
    tmp_path_factory, prefix, is_numbered, formatted
):
    def row(number, text):
        places = (f' r="{number}"', f' r="A{number}"') if is_numbered else ("", "")
        empty = "".join(f"<c r='{letter}{number}' s='1' />" for letter in sorted(formatted))
        cell = f'<c{places[1]} t="inlineStr"><is><t>{text}</t></is></c>'
        return f"<row{places[0]}>\n{cell}{empty}<!-- </row> --></row >"

    xml = f"<worksheet><sheetData>{row(1, 'name')}{row(2, 'Köln')}</sheetData></worksheet>"
    xml = re.sub(r"(</?)(?=\w)", rf"\1{prefix}", xml)
    xml = xml.replace(">", f' xmlns{":x" if prefix else ""}="{MAIN}">', 1)
    own = with_parts(rich_workbook(tmp_path_factory.mktemp("book") / "in.xlsx"), {SHEET: xml})
    copy = copied(own, label="Cologne")
    rows = [
        [cell for cell in row if cell] for row in openpyxl.load_workbook(copy)["Our towns"].values
    ]
    assert rows[:2] == [["name", *NEW], ["Köln", "007", "Cologne", 0.75]]
    places = re.findall(r"""c r=["']([A-Z])(\d)""", parts_of(copy)[SHEET].decode())
    assert places == sorted(set(places), key=lambda place: place[::-1])


@pytest.mark.parametrize(
    ("part", "change"),
    [
        (SHEET, lambda xml: xml.replace(b"</worksheet>", b"")),
        (SHEET, lambda xml: xml.replace(b'<row r="4"', b'<row r="3"')),
        (SHEET, lambda xml: xml.replace(b"<worksheet", b"<!DOCTYPE a><worksheet")),
        ("xl/worksheets/_rels/sheet2.xml.rels", lambda xml: xml[:-5]),
    ],
)
def test_damage_shows_before_linking(tmp_path, part, change):
    own = rich_workbook(tmp_path / "in.xlsx")
    source = SourceTable(with_parts(own, {part: change(parts_of(own)[part])}), ["name"], None, None)
    with pytest.raises(PivotlinkError, match=r"in\.xlsx: the workbook cannot be copied"):
        save(source, (pytest.fail("linked") for _ in range(1)), tmp_path / "out.xlsx")


def test_the_pages_download_is_the_same_copy(tmp_path, sample):
    from fastapi.testclient import TestClient

    from pivotlink.service.app import create_app

    client = TestClient(create_app(sample), base_url="http://127.0.0.1")
    own = rich_workbook(tmp_path / "in.xlsx")
    upload = {"content": base64.b64encode(own.read_bytes()).decode(), "column": "name"}
    upload |= {"sheet": "Our towns"}
    lines = client.post("/api/table/names", json=upload | {"file_name": "in.xlsx"}).json()["names"]
    answer = {"entity": "007", "label": "=<&é", "score": 0.75}
    answers = [answer | {"lines": name["lines"]} for name in lines]
    for suffix in ("xlsx", "xlsm"):
        asked = upload | {"file_name": f"in.{suffix}", "answers": answers, "format": suffix}
        download = client.post("/api/table/linked", json=asked).content
        assert parts_of(io.BytesIO(download)) == parts_of(copied(own))
    for name, count in (("in.xlsx", 0), ("in.xls", 1)):
        notes = client.post("/api/table/names", json=upload | {"file_name": name}).json()[
            "warnings"
        ]
        assert sum("save it as .xlsx first" in note for note in notes) == len(notes) == count
