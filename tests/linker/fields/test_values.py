"""One value against a field's, with no names involved."""

from datetime import date

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.linker.fields.dates import periods
from pivotlink.linker.fields.matching import Field
from pivotlink.linker.fields.numbers import quantities
from pivotlink.linker.fields.pairing import pair_fields
from pivotlink.linker.fields.positions import Positions, angle, position
from pivotlink.textio.errors import PivotlinkError


@pytest.fixture(scope="module")
def verdicts(sample):
    """Give + where a cell agrees with the value, - where it contradicts, and ? otherwise."""
    encode = sample._session.retriever.index.vectors.encoder.encode

    def compare(name, cells, value):
        entities = np.arange(len(cells))
        if (match := Field(name, cells, entities, encode).match(value)) is None:
            return "?" * len(cells)
        agrees, against = ~np.isnan(match.support(entities)), match.contradicts(entities)
        return "".join("?+-"[yes + 2 * no] for yes, no in zip(agrees, against, strict=True))

    return compare


COUNTRIES = ["Spain", "US", "Korea, Republic of", "France | Spain", "n/a", "Hong Kong"]
DATES = ["1961-04-03", "4 March 1961", "1961", "1961-01-01", "1961-04-05", "April 1962"]
CODES = ["01067", "10115", "10117"]
CITIES = ["Munich", "Cologne", "New York", "York", "Ward 12", "Ward 13"]


@pytest.mark.parametrize(
    ("name", "cells", "value", "expected"),
    [
        *(("land", COUNTRIES, spain, "+--+?-") for spain in ("Испания", "ES", "esp", "スペイン")),
        ("land", COUNTRIES, "U.S.A.", "-+--?-"),
        ("land", COUNTRIES, "Südkorea", "--+-?-"),
        ("land", COUNTRIES, "['France', 'United States of America']", "-+-+?-"),
        ("land", COUNTRIES, "China", "----??"),
        ("land", COUNTRIES, "Texas", "?+????"),
        ("land", COUNTRIES, "Atlantis", "??????"),
        ("land", COUNTRIES, "unknown", "??????"),
        ("born", DATES, "03/04/1961", "+++?--"),
        ("born", DATES, "3 апреля 1961 г.", "+-+?--"),
        ("born", DATES, "1961年4月3日", "+-+?--"),
        ("born", DATES, "1961-04-03 00:00:00", "+-+?--"),
        ("born", DATES, "22374", "+-+?--"),  # 61 years, 15 leap days and 93 days from 1899-12-30
        ("born", DATES, "Apr 1961", "+-+?+-"),
        ("born", DATES, "1962", "-----+"),
        ("born", DATES, "c. 1960", "++++++"),
        ("born", DATES, "before 1970", "??????"),
        ("area", ["1,084,000", "950000", "12.5"], "1.084.831", "+?-"),
        ("area", ["1,084,000", "950000", "12.5"], "12,5", "--+"),
        *(("active", ["yes", "no"], yes, "+-") for yes in ("TRUE", "1", "1.0", "Sí", "Да", "✔️")),
        *(("active", ["TRUE", "FALSE"], no, "-+") for no in ("no", "0", "N", "Nein", "いいえ")),
        ("active", ["1", "0"], "WAHR", "+-"),
        ("active", ["Y"], "true", "+"),
        ("active", ["YES", "NO"], "pending", "??"),
        ("active", ["yes", "no", "maybe"], "FALSE", "-+?"),
        ("active", ["yes", "no", "maybe"], "Maybe", "??+"),
        ("land", ["NO", "SI"], "Norway", "+-"),
        ("children", ["0", "1", "2"], "2", "--+"),
        ("zip", CODES, "1067.0", "+--"),
        ("where", CODES, "10 115", "-+-"),
        ("vat", ["DE 123 456", "DE123457"], "de-123456", "+-"),
        ("site", ["https://www.a.org/", "https://b.org"], "a.org", "+-"),
        ("city", CITIES, "Мюнхен", "+-----"),
        ("city", CITIES, "Colonge", "-+----"),
        ("city", CITIES, "york", "--?+--"),
        ("city", CITIES, "Ward 13", "-----+"),
        ("city", CITIES, "Lima", "------"),
        ("state", ["TX", "CA", "GA"], "California", "-+-"),
        ("state", ["Texas", "West Virginia", "Atlantis"], "Virginia", "---"),
        ("job", ["dentist", "alpine skier"], "Zahnarzt", "+-"),
        ("note", ["Pays late, so call twice before every delivery"], "Has a dog", "?"),
    ],
)
def test_a_value_agrees_in_any_usual_form(verdicts, name, cells, value, expected):
    assert verdicts(name, cells, value) == expected


@given(
    st.dates(date(1900, 1, 1), date(2099, 12, 31)),
    st.sampled_from(
        ["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y", "%Y%m%d", "%d %B %Y", "%b %d, %Y", "%Y-%m"]
    ),
)
def test_a_date_is_never_read_against_itself(day, form):
    own = int(f"{day:%Y%m%d}")
    assert any(first <= own <= last for first, last in periods(day.strftime(form)))


@given(st.integers(0, 10**12), st.sampled_from([",.", ".,", " ,", "'."]))
def test_a_number_is_read_with_any_marks(cents, marks):
    written = f"{cents // 100:,}.{cents % 100:02}".translate(str.maketrans(",.", marks))
    assert quantities(written) == [cents / 100]


@given(st.text("0123456789²٣ ./-,:|['\"]°eENS年\x00", max_size=14))
def test_no_value_is_an_error(verdicts, value):
    for name, cells in (("land", COUNTRIES), ("born", DATES), ("zip", CODES), ("n", ["1", "22"])):
        assert len(verdicts(name, cells, value)) == len(cells)
    position(value)


def test_positions_are_compared_by_distance_across_the_date_line():
    assert angle("33°51′36″S", 0) == pytest.approx(-33.86)
    assert position("POINT(2.35 48.86)") == position("48.86, 2.35") == (48.86, 2.35)
    known = Positions(np.array([0, 0, np.nan, 60]), np.array([179.9, 178, 5, -179.9]))
    entities, distances = known.within(100, 0, -179.9)
    assert (entities.tolist(), known.unknown.tolist()) == ([0], [2])
    assert distances == pytest.approx([40_030 / 1800], rel=1e-3)


def test_headings_pair_by_name_unless_told_otherwise():
    headings, fields = ["Name", "COUNTRY", "Ort", "lng"], ["country", "city", "longitude", "name"]
    usual = {"COUNTRY": "country", "lng": "longitude"}
    assert pair_fields(headings, fields, taken=["Name"]) == usual
    assert pair_fields(headings, fields, {"ort": "City"}, by_name=False) == {"Ort": "city"}
    assert "COUNTRY" not in pair_fields(headings, fields, {"Ort": "country"})
    for match, named in (
        ({"Ort": "town"}, "no field 'town'"),
        ({"Land": "city"}, "no column 'Land'"),
    ):
        with pytest.raises(PivotlinkError, match=named):
            pair_fields(headings, fields, match)
