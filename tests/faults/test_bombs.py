"""Small files that stand for gigabytes. This file, as a script, reads them with capped memory."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import subprocess
import sys
import threading
import zipfile
from collections import deque
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
from xopen import xopen

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.workbooks import WorkbookWriter
from pivotlink.indexer.sources.facts import Reading
from pivotlink.indexer.sources.formats import read_sources
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.linker.ranker import Ranker
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import open_bytes

resource = pytest.importorskip("resource")

MEMORY, DISK = 1_000_000_000, 50_000_000
RATIO, LONG, BLANK = "unpacks to over", "longer than 16,000,000", "blank lines in a row"
FAR_OUT = "a cell lies far out"
WIKI = b'<mediawiki xml:lang="en"><page><title>A</title><ns>0</ns><id>1</id><revision><text>'
SQL = b"CREATE TABLE `page` (\n `page_id` i,\n `page_namespace` i,\n `page_title` t,\n"
SQL += b" `page_is_redirect` i\n);\n"
TURTLE = b"@prefix : <urn:> .\n:a :b "
TERMS = b"<urn:a> <urn:b> " + b"<<( <urn:a> <urn:b> " * 200_000 + b"<urn:c>" + b" )>>" * 200_000


def zst(content):
    packed = io.BytesIO()
    with xopen(packed, "wb", format="zst", threads=0) as stream:
        stream.write(content)
    return packed.getvalue()


def mild_gz(content):
    """Packs about 200 to 1, as a real dump might, so that the other limits have to hold."""
    return gzip.compress(content, 1)


@cache
def filling(unit, pack):
    return pack(unit * (2_000_000 // len(unit)))


def endless(top, unit, pack=mild_gz):
    """Two gigabytes: archives may be laid end to end."""
    return lambda: pack(top) + filling(unit, pack) * 1000


def xlsx(rows, strings=b"", unread=b""):
    content, changed = io.BytesIO(), io.BytesIO()
    openpyxl.Workbook().save(content)
    sheet = b'<worksheet xmlns="%b"><dimension ref="A1:A2"/><sheetData>%b</sheetData></worksheet>'
    sheet %= (openpyxl.xml.constants.SHEET_MAIN_NS.encode(), rows)
    parts = {"xl/worksheets/sheet1.xml": sheet, "xl/sharedStrings.xml": b"<sst>%b</sst>" % strings}
    parts["xl/worksheets/sheet2.xml"] = unread
    with zipfile.ZipFile(content) as old, zipfile.ZipFile(changed, "w", 8) as new:
        for name, part in ({name: old.read(name) for name in old.namelist()} | parts).items():
            new.writestr(name, part)
    return changed.getvalue()


def cells_at(*places):
    return xlsx(b"".join(b'<row><c r="%b"><v>1</v></c></row>' % place for place in places))


def ods(rows, columns):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            f'<table:table table:name="S"><table:table-row table:number-rows-repeated="{rows}">'
            f'<table:table-cell table:number-columns-repeated="{columns}" office:value="1" '
            'office:value-type="float"/></table:table-row></table:table>',
        )
    return content.getvalue()


BOMBS = {
    "line.tsv.gz": (endless(b"id\tname\n", b"a", gzip.compress), LONG),
    "rows.tsv.gz": (endless(b"id\tname\n1\t", b"a" * 9_999 + b"\n", zst), RATIO),
    "rows.txt.bz2": (endless(b"", b"a" * 9_999 + b"\n", bz2.compress), RATIO),
    "rows.txt.xz": (endless(b"", b"a" * 9_999 + b"\n", partial(lzma.compress, preset=0)), RATIO),
    "piped": (endless(b"", b"a" * 9_999 + b"\n", zst), RATIO),
    "zeros": (lambda: b"", LONG),
    "spaces.jsonl.gz": (endless(b"", b" "), LONG),
    "spaces.nt.gz": (endless(b"", b" "), LONG),
    "blank.txt.gz": (endless(b"Oslo", b"\n"), BLANK),
    "blank.nt.gz": (endless(b"", b"\n"), BLANK),
    "padding.txt.gz": (endless(b"Oslo", b" " * 99_999 + b"\n"), "bytes of blank space"),
    "commas.csv.gz": (endless(b"", b"," * 999_999 + b"\n"), "no column of ids or names"),
    "cell.csv.gz": (endless(b'id,name\n1,"', b"a" * 9_999 + b"\n"), "is a quote left open"),
    "row.csv.gz": (endless(b'id,name\n1,"', b'",' + b"," * 9_996 + b'"\n'), "a row is longer"),
    "cell.tsv.gz": (endless(b'id\tname\n1\t"', b"a" * 1_999_999 + b"\n"), "longer than 10,000"),
    "lists.jsonl.gz": (endless(b"", b'{"id": 1, "alias": "%b"}\n' % (b"|" * 1_500_000)), "longer"),
    "literal.ttl.gz": (endless(TURTLE + b'"""', b"a" * 9_999 + b"\n"), "over 16 MB"),
    "brackets.ttl.gz": (endless(TURTLE, b"[a"), "brackets in one statement"),
    "terms.ttl": (lambda: b"@prefix : <urn:> .\n" + TERMS + b" .\n", "<<( comes over"),
    "terms.nt": (lambda: TERMS + b" .\n", "no line of it is valid"),
    "prose.nt.gz": (endless(b"", b"a" * 19 + b"\n"), "no line of it is valid"),
    "enwiki-text.xml.gz": (endless(WIKI, b"a"), "a page takes more than"),
    "enwiki-nested.xml.gz": (endless(WIKI, b"<a><revision/>"), "nested over"),
    "enwiki-page.sql.gz": (endless(SQL, b"\n"), BLANK),
    "a.pairs": (endless(b"", b"," * 999_999 + b"\n"), "longer than 100,000"),
    "a.ranker": (endless(b"[", b"[],\n"), "not a ranker"),
    "stray.xlsx": (lambda: cells_at(b"A1", b"CQ1000000"), FAR_OUT),
    "lone.xlsx": (lambda: cells_at(b"XFD1048576"), "reaches to row 1,048,576, column 16,384"),
    "spaces.xlsx": (lambda: xlsx(b" " * 45_000_000), RATIO),
    "strings.xlsx": (
        lambda: xlsx(
            b'<row><c t="s"><v>0</v></c></row>' * 9_000, b"<si><t>%b</t></si>" % (b"a" * 10**6)
        ),
        FAR_OUT,
    ),
    "repeats.ods": (lambda: ods(1_000_000, 90), FAR_OUT),
}


def read(path):
    if path.suffix == ".pairs":
        return read_pairs(path)
    if path.suffix == ".ranker":
        return Ranker.load(path)
    if path.name == "piped":
        sys.stdin = path.open()
    source = {"piped": "-", "zeros": "/dev/zero"}.get(path.name, path)
    return read_sources([source], Reading(SourceOptions(keep_partial=True)), path.parent)


@pytest.fixture(scope="module")
def refusals(tmp_path_factory):
    command = [sys.executable, __file__, tmp_path_factory.mktemp("bombs")]
    done = subprocess.run(command, capture_output=True, text=True)
    return dict(map(json.loads, done.stdout.splitlines())), done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on memory")
@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_within_a_gigabyte(refusals, name):
    messages, errors = refusals
    assert BOMBS[name][1] in messages.get(name, ""), errors[-2000:]


def test_a_file_that_packs_as_well_as_any_dump_is_read(tmp_path):
    packed = filling(b"a", mild_gz) * 50
    assert len(packed) < 100_000_000 / 150
    (tmp_path / "a.gz").write_bytes(packed)
    with open_bytes(tmp_path / "a.gz") as stream:
        assert sum(map(len, iter(stream.read1, b""))) == 100_000_000


def test_any_number_of_shallow_triple_terms_is_read(tmp_path):
    label = b'<urn:a> <http://schema.org/name> "A" .\n'
    triples = b"<urn:a> <urn:b> <<( <urn:a> <urn:b> <urn:c> )>> .\n" * 20_000 + label
    for name, top in (("a.nt", b""), ("a.ttl", b"@prefix : <urn:> .\n")):
        (tmp_path / name).write_bytes(top + triples)
        assert [row["value"] for row in next(read(tmp_path / name)).to_pylist()] == ["A"]


def fifo(path, pieces):
    """Make a named pipe, and write to it until the pieces end or its reader leaves."""

    def write():
        with suppress(BrokenPipeError), path.open("wb") as pipe:
            pipe.writelines(pieces)

    os.mkfifo(path)
    threading.Thread(target=write, daemon=True).start()
    return path


def as_table(path):
    return SourceTable(path, ["name"], None, None)


@pytest.mark.parametrize("reader", [lambda path: list(read(path)), as_table])
@pytest.mark.parametrize(
    ("unit", "most", "free", "message"),
    [
        (b"name\n", 3_000_000, 10**12, "over 3,000,000 bytes, which is the most for a pipe"),
        (b"name\r", 10**10, 40_000_000, "over 20,000,000 bytes, which is half of the free space"),
        (b"name,", 10**10, 10**12, "a line is longer than 16,000,000 bytes"),
    ],
)
def test_an_endless_pipe_is_refused(tmp_path, monkeypatch, reader, unit, most, free, message):
    monkeypatch.setattr("pivotlink.textio.pipes.MAX_PIPE_BYTES", most)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free))
    pieces = iter([unit * 200_000] * 30)
    with pytest.raises(PivotlinkError, match=f"a.csv: {message}"):
        reader(fifo(tmp_path / "a.csv", pieces))
    assert next(pieces, None)


NAME = b'<row><c t="inlineStr"><is><t>name</t></is></c></row>'


def test_a_workbook_past_the_limit_is_not_read_to_its_end(tmp_path, monkeypatch):
    monkeypatch.setattr("pivotlink.textio.tables.workbooks.MAX_BYTES", 1_000_000)
    pieces = iter([b"a" * 1_000_000] * 30)
    with pytest.raises(PivotlinkError, match="a workbook of over 1,000,000 bytes"):
        as_table(fifo(tmp_path / "a.xlsx", pieces))
    assert next(pieces, None)


def test_a_piped_workbook_is_not_waited_for_a_second_time(tmp_path):
    source = as_table(fifo(tmp_path / "a.xlsx", [xlsx(NAME)]))
    with pytest.raises(PivotlinkError, match="must be a file to be copied"):
        WorkbookWriter(source)


@pytest.mark.parametrize(
    ("name", "content"), [("a.xlsx", xlsx(NAME * 20)), ("a.csv", b"name\n" * 20)], ids=[0, 1]
)
def test_a_workbook_too_large_to_write_is_refused(tmp_path, monkeypatch, name, content):
    monkeypatch.setattr("pivotlink.batch.tables.workbooks.MAX_SHEET_BYTES", 900)
    (tmp_path / name).write_bytes(content)
    source = as_table(tmp_path / name)
    with pytest.raises(PivotlinkError, match=r"to over 900 bytes.*write .csv"):
        WorkbookWriter(source)


def test_a_piped_workbook_is_told_to_be_a_file(run):
    failed = run("link", "--input", "-", "--column", "name", stdin=xlsx(NAME))
    assert "A workbook or Parquet must be a file" in failed.stderr


def test_a_workbooks_rows_are_not_kept_in_memory(tmp_path):
    rows = (b"<row>%b</row>" % (b"<c><v>%d</v></c>" % number * 10) for number in range(5_000))
    (tmp_path / "a.xlsx").write_bytes(xlsx(NAME + b"".join(rows)))
    before = sys.getallocatedblocks()
    source = as_table(tmp_path / "a.xlsx")
    assert sys.getallocatedblocks() - before < 25_000
    assert [row.cells for row in source.rows()][-1] == ["4999"] * 10


if __name__ == "__main__":
    # The libraries have set aside much memory that they have not touched.
    reserved = 1024 * int(re.search(r"VmData:\s*(\d+)", Path("/proc/self/status").read_text())[1])
    resource.setrlimit(resource.RLIMIT_DATA, (reserved + MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_FSIZE, (DISK, DISK))
    resource.setrlimit(resource.RLIMIT_CPU, (120, 120))
    for name, (content, _) in BOMBS.items():
        file = Path(sys.argv[1], name)
        file.write_bytes(content())
        try:
            deque(read(file), 0)
        except PivotlinkError as error:
            print(json.dumps([name, str(error)]), flush=True)
        file.unlink()
