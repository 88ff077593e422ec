"""Batch calls on the columns that people really have."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from pivotlink import PivotlinkError

CELLS = ["Oslo", None, "Köln"]
ENTITIES = ["dbr:Oslo", None, "dbr:Cologne"]
SHAPES = {
    "pandas column": lambda cells: pd.Series(cells, index=[7, 3, 5]),
    "pandas with NA": lambda cells: pd.Series(cells, dtype="string"),
    "pandas categories": lambda cells: pd.Series(cells, dtype="category"),
    "pandas frame": lambda cells: pd.DataFrame({"Paris": cells}).convert_dtypes(),
    "polars column": pl.Series,
    "polars frame": lambda cells: pl.DataFrame({"Paris": cells}),
    "arrow column": pa.array,
    "arrow table": lambda cells: pa.table({"Paris": cells}),
    "numpy column": lambda cells: np.array(cells)[:, None],
}


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_every_batch_call_reads_the_cells(sample, shape):
    names, langs = shape(CELLS), shape(["no", None, "de"])
    linked = sample.link_names(names, langs, context=shape([None, None, "am Rhein"]))
    assert [mention.entity for mention in linked] == ENTITIES
    assert [one[0].id if one else None for one in sample.retrieve_batch(names, langs)] == ENTITIES
    assert [one[0].entity if one else None for one in sample.link_batch(names, langs)] == ENTITIES
    assert [one and one.id for one in sample.entities(shape(ENTITIES))] == ENTITIES


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_frame_of_several_columns_is_refused(sample, frame):
    two = frame({"name": ["Oslo", "Köln"], "note": ["a", "b"]})
    with pytest.raises(PivotlinkError, match="one column"):
        sample.link_names(two)
    with pytest.raises(PivotlinkError, match="one column"):
        sample.retrieve_batch(["Oslo", "Köln"], context=two)


def test_cells_of_other_kinds_are_read_as_they_print(sample):
    cells = [pd.NA, pd.NaT, np.float32("nan"), 747.0, Decimal("1.50"), datetime.date(2024, 1, 2)]
    texts = [mention.text for mention in sample.link_names(cells, pd.NA)]
    assert texts == ["", "", "", "747", "1.50", "2024-01-02"]
    spans = pd.Series([[(0, 4)], pd.NA])
    linked = sample.link_batch(["Oslo", "In Köln."], spans=spans)
    assert [one.text for (one,) in linked] == ["Oslo", "Köln"]


@pytest.mark.parametrize("long", ["x" * 1001, "a " * 101], ids=["characters", "words"])
def test_an_overlong_cell_costs_no_other_answer(sample, caplog, long):
    names = pd.Series(["Oslo", long, "Köln"])
    linked = sample.link_names(names)
    assert [mention.entity for mention in linked] == ENTITIES
    assert (linked[1].text, linked[1].score) == (long, 0)
    assert [one[0].id if one else None for one in sample.retrieve_batch(names)] == ENTITIES
    linked = sample.link_batch(names, spans=[[(0, len(name))] for name in names])
    assert [mention.entity for (mention,) in linked] == ENTITIES
    assert caplog.text.count("item 2 is left unanswered: a mention may have") == 3


def test_an_overlong_text_or_context_costs_no_other_answer(sample):
    long = "a" * 5_000_001
    assert [len(mentions) for mentions in sample.link_batch([long, "Oslo"])] == [0, 1]
    linked = sample.link_names(["Köln", "Oslo"], context=[long, None])
    assert [mention.entity for mention in linked] == [None, "dbr:Oslo"]


def test_a_span_outside_its_text_is_still_the_callers_mistake(sample):
    with pytest.raises(PivotlinkError, match="item 2: the span 0-9"):
        sample.link_batch(["Oslo", "Köln"], spans=[None, [(0, 9)]])
