"""The shapes of JSON Lines input, checked so that a mistake is named with its line."""

from typing import Any

from pivotlink.textio.errors import PivotlinkError


def text_field(record: dict[str, Any], name: str, required: bool = True) -> str | None:
    value = record.get(name)
    if isinstance(value, int | float) and not isinstance(value, bool):
        return str(value)
    if isinstance(value, str) or (value is None and not required):
        return value
    if name not in record:
        raise PivotlinkError(f'there is no "{name}"; the fields are {", ".join(record) or "none"}')
    raise PivotlinkError(f'"{name}" must be text')


def text_list(record: dict[str, Any], name: str) -> list[str]:
    value = record.get(name)
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise PivotlinkError(f'"{name}" must be a list of strings')
    return value
