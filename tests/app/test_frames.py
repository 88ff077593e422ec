"""Frames and Parquet, from catalogue to answer."""

import datetime
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pivotlink import Linker, PivotlinkError

FRAMES = {"pandas": pd.DataFrame, "polars": pl.DataFrame, "arrow": pa.table}
CATALOGUE = {
    "id": [1.0, 4006381333931.0],
    "name": ["Cologne", "Oslo"],
    "aliases": [["Köln", "Kölle; am Rhing"], None],
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_is_a_catalogue_and_an_update(tmp_path, frame):
    linker = Linker.build(frame(CATALOGUE), tmp_path / "index")
    cologne, oslo = linker.entities(["1", "4006381333931"])
    assert (set(cologne.aliases), oslo.label) == ({"Köln", "Kölle; am Rhing"}, "Oslo")
    assert linker.update([frame({"id": [3], "name": ["Lima"]})]) == (1, 0, 0)
    assert linker.entities("3")[0].label == "Lima"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (pd.DataFrame({"id": [1, 2, 1], "name": list("abc")}), "the frame, row 3: row 1 has"),
        (pd.DataFrame({"x": [1]}), "the frame: no column of ids or names among 'x'"),
        (pd.DataFrame({"name": []}), "no rows"),
        (pd.DataFrame(), "no columns"),
        (pl.LazyFrame({"name": ["a"]}), "collect"),
        ([{"name": "a"}], "expected a path or a frame, not dict"),
    ],
    ids=range(6),
)
def test_a_frame_that_is_no_catalogue_is_told_why(tmp_path, source, message):
    with pytest.raises(PivotlinkError, match=message):
        Linker.build(source, tmp_path / "index")


ROWS = {
    "Ort": ["Westport", None, "Westport", "x" * 1001, "Oslo"],
    "country": ["Neuseeland", "Peru", "Irland", None, None],
    "n": [1.5, 2, None, 4, 5],
}


@pytest.fixture(scope="module")
def towns(tmp_path_factory):
    countries = ["United States", "New Zealand", "Norway"]
    catalogue = {
        "id": ["w1", "w2", "=o"],
        "name": ["Westport"] * 2 + ["Oslo"],
        "country": countries,
    }
    Linker.build(pl.DataFrame(catalogue), folder := tmp_path_factory.mktemp("towns") / "index")
    return folder


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_gets_the_rows_that_the_command_writes(run, towns, frame):
    pd.DataFrame(ROWS).to_csv("rows.csv", index=False)
    command = ["link", "--input", "rows.csv", "--column", "Ort", "--add", "country"]
    run(*command, "--index", towns, "--output", "linked.parquet")
    written = pq.read_table("linked.parquet").drop_columns(list(ROWS)).to_pydict()
    linked = Linker.open(towns).link_table(own := frame(ROWS), "Ort", add="country")
    assert (type(linked), own.shape) == (type(own), (5, 3))
    assert pa.table(linked).to_pydict() == ROWS | written
    assert written["pivotlink_id"] == ["w2", None, None, None, "=o"]
    assert written["pivotlink_country"] == ["New Zealand", None, None, None, "Norway"]
    assert [row for row, own in enumerate(written["pivotlink_confidence"]) if own] == [0, 4]


def test_a_pandas_frame_keeps_its_index_and_types(towns):
    frame = pd.DataFrame(ROWS, index=[7, 7, 3, 3, 1]).set_axis([0, 1, "n"], axis=1).convert_dtypes()
    linker = Linker.open(towns)
    linked = linker.link_table(frame, 0, match={1: "country"})
    pd.testing.assert_frame_equal(linked.iloc[:, :3], frame)
    assert linked[linked["pivotlink_confidence"] > 0]["pivotlink_id"].to_dict() == {
        7: "w2",
        1: "=o",
    }
    assert "pivotlink_2_id" in linker.link_table(linked, 0)
    assert linker.link_table(frame[:0], 0).dtypes.equals(linked.dtypes)
    with pytest.raises(PivotlinkError, match="the frame: no column is named 'town'"):
        linker.link_table(frame, "town")


def test_parquet_keeps_its_types_and_index_through_the_command_line(run):
    pq.write_table(pa.table(CATALOGUE), "catalogue.parquet")
    assert run("index", "catalogue.parquet", "--index", "kb").exit_code == 0
    rows = {"name": ["Köln", None, "Oslo"], "seen": [datetime.date(2024, 1, 2)] * 3}
    frame = pd.DataFrame(rows, index=[7, 3, 5]).astype({"name": "category"})
    frame.to_parquet("rows.parquet")
    link = ["link", "--index", "kb", "--column", "name", "--input"]
    run(*link, "rows.parquet", "--output", "rows.csv")
    run(*link, "rows.parquet", "--output", "rows.parquet")
    linked = pd.read_parquet("rows.parquet")
    pd.testing.assert_frame_equal(linked[["name", "seen"]], frame)
    assert linked["pivotlink_id"].fillna("").tolist() == ["1", "", "4006381333931"]
    assert (linked["pivotlink_confidence"] > 0).tolist() == [True, False, True]
    assert (
        Path("rows.csv").read_text("utf-8-sig").splitlines()[1].startswith("7,Köln,2024-01-02,1,")
    )

    Path("plain.csv").write_text("name,code,code\nOslo,007,=1\n")
    run(*link, "plain.csv", "--output", "plain.parquet")
    (row,) = pq.read_table("plain.parquet").to_pylist()
    assert list(row.values())[:5] == ["Oslo", "007", "=1", "4006381333931", "Oslo"]


def test_mentions_and_texts_go_from_parquet_to_parquet(run):
    pq.write_table(
        pa.table({"mention": ["=Oslo"], "text": ["Wir fahren nach Oslo."]}), "in.parquet"
    )
    run("retrieve", "--input", "in.parquet", "--top", 1, "--output", "found.parquet")
    (found,) = pq.read_table("found.parquet").to_pylist()
    assert (found["mention"], found["rank"], found["entity"]) == ("=Oslo", 1, "dbr:Oslo")
    run("link", "--input", "in.parquet", "--output", "linked.parquet")
    (linked,) = pq.read_table("linked.parquet").to_pylist()
    assert (linked["start"], linked["end"], linked["entity"]) == (16, 20, "dbr:Oslo")
    assert 0 < linked["score"] <= 1
