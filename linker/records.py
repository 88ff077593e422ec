"""The shapes of JSON Lines input, checked so that a mistake is named with its line."""

from typing import Any

from pivotlink.linker.documents import Document, check_document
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
    if not isinstance(value, list):
        raise PivotlinkError(f'"{name}" must be a list')
    return [text_field({name: item}, name) or "" for item in value]


def language(record: dict[str, Any]) -> str | None:
    return (text_field(record, "lang", required=False) or "").strip().lower() or None


def read_document(record: dict[str, Any], lang: str | None = None) -> Document:
    """Return a line's text, with its spans if it has "mentions"."""
    spans, mentions = None, record.get("mentions")
    if mentions is not None:
        try:
            spans = [(mention["start"], mention["end"]) for mention in mentions]
        except (KeyError, TypeError):
            spans = None
        if (
            not isinstance(mentions, list)
            or spans is None
            or not all(type(offset) is int for span in spans for offset in span)
        ):
            raise PivotlinkError(
                '"mentions" must be a list of objects with a whole "start" and "end"'
            )
    own_lang = language(record)
    document = Document(text_field(record, "text") or "", own_lang or lang, spans)
    try:
        check_document(document)
    except PivotlinkError as error:
        name = f"document {record['id']}: " if "id" in record else ""
        raise PivotlinkError(f"{name}{error}") from None
    return document
