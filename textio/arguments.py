"""Checks on what callers of the Python API pass in."""

import math
import operator
from collections.abc import Iterable, Sequence
from numbers import Real
from typing import Any

from pivotlink.textio.errors import PivotlinkError


def listed(items: object) -> list[Any]:
    """A lone string or path counts as a list of one, not as its characters."""
    return (
        list(items)
        if isinstance(items, Iterable) and not isinstance(items, str | bytes)
        else [items]
    )


def as_text(value: object) -> str:
    """A gap in a column, be it None or NaN, is blank; a number is its digits."""
    if isinstance(value, str):
        return value
    if value is None or (isinstance(value, Real) and math.isnan(value)):
        return ""
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    raise PivotlinkError(f"expected text, not {type(value).__name__}")


def texts(items: object) -> list[str]:
    return list(map(as_text, listed(items)))


def for_each(value: Any, items: Sequence[object], name: str) -> list[Any]:
    """Repeat one value for all the items, or check that there is one for each."""
    if isinstance(value, str) or not isinstance(value, Iterable):
        return [value] * len(items)
    values = list(value)
    if len(values) != len(items):
        raise PivotlinkError(f"{name} has {len(values)} values for {len(items)} items")
    return values


def hints(value: Any, items: Sequence[object], name: str) -> list[str | None]:
    return [as_text(one).strip() or None for one in for_each(value, items, name)]


def as_spans(spans: Any) -> list[tuple[int, int]] | None:
    try:
        return None if spans is None else [(operator.index(a), operator.index(b)) for a, b in spans]
    except (TypeError, ValueError):
        raise PivotlinkError(
            "spans must be a list of (start, end) pairs of whole numbers"
        ) from None
