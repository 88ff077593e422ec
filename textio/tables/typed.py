"""The typed cells of workbooks, Parquet files and frames, spelled as in a CSV file."""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime
from numbers import Real

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.textio.arguments import is_gap

_MIDNIGHT = r" 00:00:00(\.0+)?(Z|[+-]\d{4})?$"


def column_text(column: pa.Array) -> pa.Array:
    """Return a column as strings, of which those for missing values are empty."""
    if pa.types.is_dictionary(column.type):
        return column_text(column.dictionary).take(column.indices).fill_null("")
    if pa.types.is_timestamp(column.type):
        texts = pc.replace_substring_regex(column.cast(pa.string()), _MIDNIGHT, "")
        return pc.replace_substring_regex(texts, r"\.0+(Z|[+-]|$)", r"\1").fill_null("")
    if pa.types.is_float32(column.type):  # widened directly, 0.1 would gain digits
        column = column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(column.type) or column.type in (pa.string(), pa.large_string()):
        return column.cast(pa.string()).fill_null("")
    return cells_text(column.to_pylist())


def cells_text(values: Iterable[object]) -> pa.Array:
    return pa.array([cell_text(value).encode(errors="replace") for value in values], pa.string())


def cell_text(value: object) -> str:
    """Spell a value as a spreadsheet shows it by default, and several values as a JSON list."""
    if isinstance(value, str):
        return value
    if is_gap(value):
        return ""
    if isinstance(value, bool | np.bool_):
        return str(value).upper()
    if isinstance(value, Real) and abs(number := float(value)) < 1e21 and number.is_integer():
        return str(int(value))  # type: ignore[call-overload]
    if isinstance(value, datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        try:
            return value.decode()  # older programs store text so
        except UnicodeDecodeError:
            return value.hex()
    if _holds_several(value):
        items = list(filter(None, _items(value)))
        return json.dumps(items, ensure_ascii=False) if items else ""
    return str(value)


def _holds_several(value: object) -> bool:
    return isinstance(value, list | tuple | set | frozenset | Mapping | np.ndarray)


def _items(value: object) -> Iterator[str]:
    if isinstance(value, set | frozenset):
        yield from sorted(map(cell_text, value))
    elif isinstance(value, Iterable) and _holds_several(value):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _items(item)
    else:
        yield cell_text(value)
