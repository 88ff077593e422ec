"""What the table routes take and give."""

from typing import Any, Literal

from pydantic import BaseModel, Field

from pivotlink.linker.options import ColumnKind
from pivotlink.service.tables.upload import MAX_COLUMNS, Sent, Upload

Agreement = dict[str, Literal["agrees", "contradicts", "unknown"]]


class Preview(BaseModel):
    header: list[str]
    rows: list[list[str]] = Field(description="The first few, with long cells cut")
    row_count: int
    sheet: str | None
    sheets: list[str]
    fields: list[tuple[str, str | None]] = Field(
        description="The catalogue's, each with its column"
    )
    roles: list[tuple[str, str]] = Field(description="Each column's, if this were a catalogue")
    worded_column: str | None = Field(description="The first that holds words")
    can_infer: bool = Field(description="Whether the catalogue is large enough for `infer`")
    was_linked: bool
    linked_column: str | None = Field(description="The column that it was linked by, if that shows")
    warnings: list[str]


class ChosenColumns(Upload):
    column: str
    context_column: str | None = None
    lang_column: str | None = None
    fields: dict[str, str] | None = Field(
        None, max_length=MAX_COLUMNS, description="Each field's column; by default its namesake"
    )
    infer: bool = Field(True, description="Use the column's kind, and other cells as context")
    resume: bool = Field(False, description="Go on from the table's own pivotlink_* columns")

    @property
    def headings(self) -> list[str]:
        return [self.column, *filter(None, [self.context_column, self.lang_column])]


class Name(BaseModel):
    """What some rows have in common, and is linked once for all of them."""

    asked: dict[str, Any] = Field(description="An item for /api/link/names")
    key: dict[str, Any] = Field(description="With an id, a decision for /api/decisions")
    lines: list[int]
    earlier: dict[str, Any] | None = Field(description="The answer that the table already has")


class Names(BaseModel):
    names: list[Name]
    column_kind: ColumnKind = Field(description="For /api/link/names")
    warnings: list[str]


class Answer(Sent):
    lines: list[int]
    entity: str | None
    label: str | None
    score: float = Field(ge=0, le=1)
    type: str | None = None
    decided: bool = False
    runners_up: list[tuple[str, str, float, Agreement]] = Field([], description="Id, label, score")


class AnsweredTable(ChosenColumns):
    answers: list[Answer] = Field(description="Rows that none of them names stay blank")
    format: Literal["csv", "tsv", "xlsx", "xlsm"]
