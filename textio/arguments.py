"""Checks on what callers of the Python API pass in."""

import operator
from collections.abc import Iterable, Sequence
from datetime import date, time, timedelta
from numbers import Number
from typing import Any
from uuid import UUID

import numpy as np

from pivotlink.textio.errors import PivotlinkError


def listed(items: object) -> list[Any]:
    """A lone string or path counts as a list of one, not as its characters."""
    return (
        list(items)
        if isinstance(items, Iterable) and not isinstance(items, str | bytes)
        else [items]
    )


def as_text(value: object) -> str:
    """A gap in a column is blank, and a number or date is read as it prints."""
    if isinstance(value, str):
        return value
    if is_gap(value):
        return ""
    if isinstance(value, Number | np.bool_ | np.datetime64 | date | time | timedelta | UUID):
        return str(value).removesuffix(".0")
    raise PivotlinkError(f"expected text, not {type(value).__name__}")


def texts(items: object) -> list[str]:
    return list(map(as_text, listed(_column(items))))


def for_each(value: Any, items: Sequence[object], name: str) -> list[Any]:
    """Repeat one value for all the items, or check that there is one for each."""
    value = _column(value)
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value] * len(items)
    values = list(value)
    if len(values) != len(items):
        raise PivotlinkError(f"{name} has {len(values)} values for {len(items)} items")
    return values


def hints(value: Any, items: Sequence[object], name: str) -> list[str | None]:
    return [as_text(one).strip() or None for one in for_each(value, items, name)]


def cells(value: Any, items: Sequence[object], name: str) -> list[str | None]:
    """Like `hints`, but a blank cell stays apart from None, which stands for no cell."""
    return [None if one is None else as_text(one).strip() for one in for_each(value, items, name)]


def as_spans(spans: Any) -> list[tuple[int, int]] | None:
    try:
        return None if is_gap(spans) else [(operator.index(a), operator.index(b)) for a, b in spans]
    except (TypeError, ValueError):
        raise PivotlinkError(
            "spans must be a list of (start, end) pairs of whole numbers"
        ) from None


def is_gap(value: object) -> bool:
    """None, NaN, or pandas' NA or NaT, which are told by name since pandas is optional."""
    is_nan = isinstance(value, Number) and value != value
    return value is None or is_nan or type(value).__name__ in ("NAType", "NaTType")


def _column(items: Any) -> Any:
    """Take the cells of a frame's only column: iterating over the frame gives something else."""
    kind = type(items)
    if hasattr(kind, "shape") and len(items.shape) == 2:
        if items.shape[1] != 1:
            raise PivotlinkError(f'expected one column, as in frame["name"], not {items.shape[1]}')
        items = items[0] if hasattr(kind, "column_names") else getattr(items, "iloc", items)[:, 0]
    return items.to_pylist() if hasattr(type(items), "to_pylist") else items
