"""Cutting a table into partitions loses nothing."""

import csv
import gzip
import io
import pickle

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("dask")

from pivotlink.batch.partitions.files import input_files, survey
from pivotlink.batch.partitions.views import numbered
from pivotlink.batch.tables import sampling
from pivotlink.batch.tables.source import SourceTable


@given(
    st.lists(st.lists(st.sampled_from(["", "n/a", *"abcdefgh"]), max_size=2), max_size=40),
    st.integers(1, 9),
)
def test_the_excerpts_of_partitions_merge_into_the_wholes(rows, size):
    def excerpt(own):
        return sampling.excerpt(numbered(own), 0, 2)

    with pytest.MonkeyPatch.context() as patch:
        for name, value in {"TOP_ROWS": 2, "SAMPLE_NAMES": 3, "TRIED_CELLS": 2}.items():
            patch.setattr(sampling, name, value)
        parts = [excerpt(rows[at : at + size]) for at in range(0, len(rows), size)]
        assert excerpt(row for part in parts for row in part) == excerpt(rows)
        assert excerpt(rows)[:2] == rows[:2]
        assert len(excerpt(rows)) <= 2 + 3 + 2 * 2


@settings(max_examples=25)
@given(
    st.lists(st.sampled_from(["a", "", "town", "b,c", 'd"', "e\n\nf"]), max_size=8),
    st.integers(1, 20),
    st.integers(1, 70),
    st.sampled_from([".csv", ".csv.gz", ".parquet"]),
)
def test_a_files_parts_have_each_row_once_with_its_line(
    tmp_path_factory, cells, repeats, size, suffix
):
    path = tmp_path_factory.mktemp("parts") / f"rows{suffix}"
    rows = [[cell, f"n{number}"] for number, cell in enumerate(cells * repeats)]
    if suffix == ".parquet":
        table = pa.table([[row[n] for row in rows] for n in (0, 1)], ["town", "n"])
        pq.write_table(table, path, row_group_size=7)
    else:
        csv.writer(text := io.StringIO()).writerows([["Towns"], ["town", "n"], *rows])
        path.write_bytes((gzip.compress if "gz" in suffix else bytes)(text.getvalue().encode()))
    (file,) = input_files(str(path), path.parent / "out")
    found = pickle.loads(pickle.dumps(survey(file, ["town"], None, size)))
    parts = [list(part.body()) for part in found.parts]
    assert [row.cells for part in parts for row in part] == rows
    assert [row for part in parts for row in part] == [
        *SourceTable(path, ["town"], None, None).body()
    ]
    assert list(map(len, parts)) == found.heights
    assert set(found.heights[:-1]) <= {size}
