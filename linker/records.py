"""The shapes of JSON Lines input, checked so that a mistake is named with its line."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, BeforeValidator, ValidationError

from pivotlink.linker.documents import Document, check_document
from pivotlink.textio.errors import PivotlinkError

Text = Annotated[str, BeforeValidator(lambda one: str(one) if type(one) in (int, float) else one)]


class Record(BaseModel, strict=True, defer_build=True):
    lang: Text | None = None

    @classmethod
    def of(cls, record: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(record)
        except ValidationError as error:
            fault = error.errors()[0]
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "missing":
            fields = ", ".join(fault["input"]) or "none"
            raise PivotlinkError(f'there is no "{name}"; the fields are {fields}')
        raise PivotlinkError(f'"{name}": {fault["msg"].lower()}')

    @property
    def language(self) -> str | None:
        return (self.lang or "").strip().lower() or None


class NameRecord(Record):
    mention: Text
    context: Text | None = None


class Span(BaseModel, strict=True, defer_build=True):
    start: int
    end: int


class TextRecord(Record):
    text: Text
    mentions: list[Span] | None = None


def read_document(record: dict[str, Any], lang: str | None = None) -> Document:
    """Return a line's text, with its spans if it has "mentions"."""
    own = TextRecord.of(record)
    spans = None if own.mentions is None else [(one.start, one.end) for one in own.mentions]
    document = Document(own.text, own.language or lang, spans)
    try:
        check_document(document)
    except PivotlinkError as error:
        name = f"document {record['id']}: " if "id" in record else ""
        raise PivotlinkError(f"{name}{error}") from None
    return document
