"""Parquet files and frames give the text that a CSV file of them would."""

import datetime as dt
import gzip
import random
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink import PivotlinkError
from pivotlink.textio.tables.frames import as_files
from pivotlink.textio.tables.reading import open_table

CELLS = [
    (pa.array([" a\n", None]), " a\n"),
    (pa.array(["a", None], pa.string_view()), "a"),
    (pa.array(["a", None]).dictionary_encode(), "a"),
    (pa.array([2**62 + 1, None]), "4611686018427387905"),
    (pa.array([4006381333931.0, float("nan")]), "4006381333931"),
    (pa.array([0.1, None], pa.float32()), "0.1"),
    (pa.array([Decimal("1.50"), None]), "1.50"),
    (pa.array([False, None]), "FALSE"),
    (pa.array([dt.date(1961, 4, 3), None]), "1961-04-03"),
    (pa.array([dt.datetime(1961, 4, 3), None], pa.timestamp("ns")), "1961-04-03"),
    (pa.array([dt.datetime(1961, 4, 3, 10, 20), None]), "1961-04-03 10:20:00"),
    (pa.array(["Köln".encode(), None]), "Köln"),
    (pa.array([b"\xff\x01", None]), "ff01"),
    (pa.array([["a|b", None, "é"], []]), '["a|b", "é"]'),
    (pa.array([{"lat": 59.9, "lon": 10.0}, None]), '["59.9", "10"]'),
]


def rows_of(source):
    with as_files(source) as (path,):
        return [row.cells for row in open_table(path, []).verbatim]


@pytest.mark.parametrize(("column", "text"), CELLS, ids=[str(one.type) for one, _ in CELLS])
def test_each_type_is_spelled_alike_from_every_source(tmp_path, column, text):
    table = pa.table({"cell": column})
    pq.write_table(table, file := tmp_path / "t.parquet")
    frames = [table, pl.from_arrow(table), table.to_pandas(integer_object_nulls=True)]
    for source in (file, *frames):
        assert rows_of(source) == [["cell"], [text], [""]]


@given(st.lists(st.none() | st.text() | st.integers()))
def test_a_column_of_mixed_objects_keeps_each_cell(cells):
    expected = [["0"], *([str(cell) if cell is not None else ""] for cell in cells)]
    assert rows_of(pd.DataFrame({0: pd.Series(cells, dtype=object)})) == expected


def test_what_only_pandas_has(tmp_path):
    frame = pd.DataFrame({"id": [7], "a": [np.array(["x", "y"])], "b": [pd.Period("1961-04")]})
    frame.columns = ["id", "twice", "twice"]
    assert rows_of(frame.set_index("id")) == [
        ["id", "twice", "twice"],
        ["7", '["x", "y"]', "1961-04"],
    ]
    pd.DataFrame({"name": ["Oslo"]}, index=["r1"]).to_parquet(tmp_path / "t.parquet")
    assert rows_of(tmp_path / "t.parquet") == [["", "name"], ["r1", "Oslo"]]


def test_a_compressed_file_and_several_row_groups(tmp_path):
    names = [f"name {n % 7}" for n in range(50)]
    pq.write_table(pa.table({"name": names}), file := tmp_path / "t.parquet", row_group_size=8)
    (packed := tmp_path / "t.parquet.gz").write_bytes(gzip.compress(file.read_bytes()))
    assert rows_of(file) == rows_of(packed) == [["name"], *([name] for name in names)]


def test_a_text_that_stands_in_every_row_is_refused_before_it_is_copied(tmp_path):
    column = pa.DictionaryArray.from_arrays(np.zeros(50_000, np.int32), ["x" * 900_000])
    pq.write_table(pa.table({"name": column}), file := tmp_path / "t.parquet", store_schema=False)
    with pytest.raises(PivotlinkError, match="unpacks to over"):
        rows_of(file)
    assert len(rows_of(pd.DataFrame({"name": ["x" * 1000] * 25_000}))) == 25_001


def test_damage_is_named(tmp_path):
    table = pa.table({"name": ["Oslo", "Köln"], "tags": [["a"], []], "size": [1.5, None]})
    pq.write_table(table, file := tmp_path / "t.parquet", compression="none")
    whole, chance, refused = file.read_bytes(), random.Random(0), 0
    for place in chance.sample(range(len(whole)), 150):
        file.write_bytes(whole[:place] + bytes([chance.randrange(256)]) + whole[place + 1 :])
        try:
            rows_of(file)
        except PivotlinkError as error:
            refused += str(error).startswith(f"{file}: ")
    assert refused > 20
    file.write_text("name\nOslo\n")
    with pytest.raises(PivotlinkError, match="not a readable Parquet file"):
        rows_of(file)
