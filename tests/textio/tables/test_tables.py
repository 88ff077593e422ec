import csv
import datetime
import gzip
import io
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.textio.errors import InputError
from pivotlink.textio.tables import reading as tables
from pivotlink.textio.tables.reading import Row, open_table


@pytest.fixture(scope="module")
def table_of(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def table_of(name, text, **options):
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return open_table(folder / name, ["id", "name"], **options)

    return table_of


def rows_of(table):
    return [
        Row(line, [column[place].as_py() for column in columns])
        for lines, columns in table.batches
        for place, line in enumerate(lines)
    ]


def cells(table):
    return [row.cells for row in rows_of(table)]


@pytest.mark.parametrize(
    ("name", "text", "delimiter", "preamble"),
    [
        ("a.csv", "id,name\n007,NA\n", ",", []),
        ("a.csv", "\ufeffid;name\r\n007;NA", ";", []),
        ("a.csv", "id\tname\r007\tNA\r", "\t", []),
        ("a.csv", "sep=:\nid:name\n007:NA\n", ":", ["sep=:"]),
        ("a.csv", 'id , name\n007 , "NA"\n', ",", []),
        (
            "a.csv",
            'Name\nOur "list, 2024\n\nid|name\n007|NA\n',
            "|",
            ["Name", 'Our "list, 2024', ""],
        ),
        ("a.txt", "id\tname\r\n007\tNA\r\n".encode("utf-16"), "\t", []),
        ("a.csv", "\ufeffid,name\n007,NA\n".encode("utf-16-be"), ",", []),
        ("a.csv", "Name,Staff list\nid,name\n007,NA\n", ",", ["Name,Staff list"]),
        ("a.tsv", '"id"\t"name"\n"007"\t"NA"\n', "\t", []),
        ("a.tsv.gz", gzip.compress(b"id\tname\n007\tNA\t\t\n", mtime=0), "\t", []),
    ],
)
def test_the_ways_a_table_is_saved_give_the_same_rows(table_of, name, text, delimiter, preamble):
    table = table_of(name, text)
    assert (table.header, table.delimiter) == (["id", "name"], delimiter)
    assert table.header_line == len(preamble) + 1
    assert rows_of(table) == [(len(preamble) + 2, ["007", "NA"])]


@pytest.mark.parametrize(("name", "mark"), [("a.csv", ","), ("a.tsv", "\t")])
def test_no_row_is_dropped_and_each_knows_its_line(table_of, name, mark):
    table = table_of(name, 'id,name\n1,"a\nb"\n\n2\n3, c \n'.replace(",", mark))
    assert rows_of(table) == [
        (2, ["1", "a\nb"]),
        (4, ["", ""]),
        (5, ["2", ""]),
        (6, ["3", " c "]),
    ]


def test_bare_quotes_in_tsv_stay_and_swallow_nothing(table_of):
    names = ['"Unclosed', "plain", '12"', '"Heroes"', '"Weird Al" Yankovic', '"', 'a ""b""']
    text = "id\tname\n" + "".join(f"{number}\t{name}\n" for number, name in enumerate(names))
    assert [name for _, name in cells(table_of("a.tsv", text))] == names
    assert cells(table_of("a.tsv", 'id\tname\n"a\tb"\n')) == [['"a', 'b"']]
    assert cells(table_of("a.tsv", 'name\n"a\nb"\n')) == [['"a'], ['b"']]


def test_a_quoted_tab_stays_in_its_cell(table_of):
    assert cells(table_of("a.tsv", 'id\tname\n1\t"a\tb"\n')) == [["1", "a\tb"]]


def test_a_quoted_cell_may_cross_the_end_of_a_batch(table_of, monkeypatch):
    monkeypatch.setattr(tables, "BATCH_CELLS", 4)
    table = table_of("a.tsv", 'id\tname\n1\ta\n2\t"b\nc"\n3\td\n4\t"e\n5\tf\n6\tg\n')
    assert [(line, name) for line, (_, name) in rows_of(table)] == [
        (2, "a"),
        (3, "b\nc"),
        (5, "d"),
        (6, '"e'),
        (7, "f"),
        (8, "g"),
    ]


@given(
    st.lists(st.lists(st.text('a", ;\né', max_size=6), min_size=3, max_size=3), max_size=6),
    st.sampled_from(",;\t"),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_what_a_spreadsheet_writes_is_read_back(table_of, rows, delimiter, quoting):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter, quoting=quoting).writerows([["id", "name", "x"], *rows])
    assert cells(table_of("a.csv", text.getvalue())) == rows


@given(st.lists(st.lists(st.text('a", ', max_size=4), min_size=2, max_size=2), max_size=8))
def test_unquoted_tsv_always_gives_one_row_for_each_line(table_of, rows):
    text = "id\tname\n" + "".join("\t".join(row) + "\n" for row in rows)
    assert [row.line for row in rows_of(table_of("a.tsv", text))] == list(range(2, len(rows) + 2))


@pytest.mark.parametrize("mark", ",\t")
def test_the_fences_of_a_table_copied_from_markdown_are_no_rows(table_of, mark):
    table = table_of("a.txt", "```csv\nid,name\n1,a\n```\n".replace(",", mark))
    assert [row for row in rows_of(table) if any(row.cells)] == [(3, ["1", "a"])]
    assert cells(table_of("a.txt", "name\n```\n")) == [["```"]]


def test_formatting_far_from_the_data_does_no_harm(table_of):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["A2"] = "name", "Oslo"
    workbook.active["XFD1048576"].number_format = "0.00"
    assert cells(table_of("a.xlsx", saved(workbook))) == [["Oslo"]]


def test_one_column_keeps_its_commas(table_of):
    assert cells(table_of("a.csv", 'name\nSmith, Ann\n"Lee, Bo"\n')) == [
        ["Smith, Ann"],
        ["Lee, Bo"],
    ]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('id,name\n1,a\n2,"b\n3,c\n', "line 3: a cell opens with a quote"),
        ('id, name\n1, "b\n2, c\n', "line 2: a cell opens with a quote"),
        ("id,name\n1,Smith, Ann\n", "line 2: 3 cells under a header of 2"),
        ("foo,bar\n1,2\n", "no column is named 'id' or 'name'; the columns are 'foo', 'bar'"),
        (" \n\n", "empty"),
        ("id,name\n1,Köln\n".encode("cp1252"), "line 2: .*--encoding"),
        ("id,name\n".encode("utf-16-le"), "--encoding .*utf-16"),
    ],
)
def test_a_bad_table_is_refused_with_the_cause(table_of, text, message):
    with pytest.raises(InputError, match=message):
        cells(table_of("a.csv", text))


def saved(workbook):
    content = io.BytesIO()
    workbook.save(content)
    return content.getvalue()


def test_workbook_cells_read_as_they_are_shown(table_of):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me"])
    people = workbook.create_sheet("People")
    for row in (["Staff"], [], ["ID", "Name"], [12.0, "007"], [2.5, True]):
        people.append(row)
    people.append([datetime.date(2024, 2, 1)])
    workbook.create_sheet("Places").append(["name"])

    table = table_of("a.xlsx", saved(workbook))
    assert (table.header, table.header_line, table.delimiter) == (["ID", "Name"], 3, None)
    assert rows_of(table) == [(4, ["12", "007"]), (5, ["2.5", "TRUE"]), (6, ["2024-02-01", ""])]
    assert table_of("a.xlsx", saved(workbook), sheet="places").header == ["name"]
    with pytest.raises(InputError, match="it has Sheet, People, Places"):
        table_of("a.xlsx", saved(workbook), sheet="Things")


@pytest.mark.parametrize("suffix", [".xlsx", ".xls", ".ods"])
def test_a_number_keeps_the_zeros_that_its_format_shows(suffix):
    """LibreOffice saved 7, 1234, 42, 5 and 2.5 as 000, 000, "P-"0000, 00-00 and 0.00."""
    table = open_table(Path(__file__).parents[2] / "data" / f"padded-ids{suffix}", ["id"])
    assert cells(table) == [["007"], ["1234"], ["P-0042"], ["00-05"], ["2.5"]]


def test_a_broken_or_boundless_workbook_is_refused(table_of):
    workbook = openpyxl.Workbook()
    workbook.active["A1"] = "name"
    with pytest.raises(InputError, match="not a readable workbook"):
        table_of("a.xlsx", saved(workbook)[:900])
    workbook.active["XFD1048576"] = "stray"
    with pytest.raises(InputError, match="a cell lies far out"):
        table_of("a.xlsx", saved(workbook))
