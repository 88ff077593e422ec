"""The JSON API's requests and answers, from which the OpenAPI document is made."""

from dataclasses import fields
from typing import Annotated, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, create_model, model_validator

from pivotlink.linker.documents import MAX_FIELD_CHARS, Document, Name
from pivotlink.linker.options import LinkOptions
from pivotlink.results import Candidate, Mention
from pivotlink.retriever.retriever import MAX_MENTION_CHARS
from pivotlink.service.calls import Retrieve
from pivotlink.service.settings import LIMITS
from pivotlink.textio.arguments import texts

Short = Annotated[str, Field(max_length=MAX_MENTION_CHARS)]
Context = Annotated[str, Field(max_length=LIMITS.context_characters)]
Lang = Annotated[str, Field(max_length=35, description="A hint, such as de; never required")]
Types = Annotated[
    tuple[Short, ...], Field(max_length=100, description="Keep entities with any of these types")
]
_Value = Annotated[str, Field(max_length=MAX_FIELD_CHARS)] | int | float
Fields = Annotated[
    dict[Short, _Value | Annotated[list[_Value], Field(max_length=100)] | None],
    Field(max_length=100, description="Values to compare with the catalogue's fields"),
]
_BATCH = Field(max_length=LIMITS.batch_items, fail_fast=True)
_Result = TypeVar("_Result")
_Call = TypeVar("_Call", bound=Retrieve | LinkOptions)


class _Request(BaseModel):
    model_config = ConfigDict(extra="forbid")

    lang: Lang | None = None


class _Item(_Request):
    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, given: Any) -> Any:
        """In a batch, a string stands for an object with only its required field."""
        if not isinstance(given, str):
            return given
        return {name: given for name, field in cls.model_fields.items() if field.is_required()}

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        described = handler(schema)
        if cls.__base__ is _Item:
            handler.resolve_ref_schema(described)["type"] = ["object", "string"]
        return described


def _values(fields: Fields) -> tuple[tuple[str, str], ...]:
    return tuple((name, "|".join(texts(value))) for name, value in fields.items())


def _own(value: str | None, default: str | None) -> str | None:
    """A blank stays one if there is no default, since a decision may ask for it."""
    return value or default or value


class MentionItem(_Item):
    mention: Short = Field(examples=["pont de Manhattan"])
    context: Context | None = None
    fields: Fields = Field({}, examples=[{}])

    def as_name(self, lang: str | None = None, context: str | None = None) -> Name:
        return Name(
            self.mention, _own(self.lang, lang), _own(self.context, context), _values(self.fields)
        )


class NameItem(_Item):
    name: Short = Field(examples=["Финляндия"])
    context: Context | None = None
    fields: Fields = Field({}, examples=[{}])

    def as_name(self, lang: str | None, context: str | None) -> Name:
        return Name(
            self.name, _own(self.lang, lang), _own(self.context, context), _values(self.fields)
        )


class TextItem(_Item):
    text: str = Field(max_length=LIMITS.text_characters, examples=["Köln liegt am Rhein."])
    spans: Annotated[list[tuple[int, int]], Field(max_length=LIMITS.spans)] | None = Field(
        None, description="Link exactly these [start, end] pairs, in code points", examples=[None]
    )

    def as_document(self, lang: str | None = None) -> Document:
        return Document(self.text, self.lang or lang, self.spans)


class _Options(_Request):
    def as_call(self, call: type[_Call]) -> _Call:
        return call(**{option.name: getattr(self, option.name) for option in fields(call)})


def _options_of(call: Any) -> Any:
    """Return a request with a dataclass's fields, each bounded by its metadata."""
    own: dict[str, Any] = {f.name: (f.type, Field(f.default, **f.metadata)) for f in fields(call)}
    own["types"] = Types, ()
    return create_model(call.__name__, __base__=_Options, **own)


_RetrieveOptions: Any = _options_of(Retrieve)
_LinkOptions: Any = _options_of(LinkOptions)


class RetrieveRequest(MentionItem, _RetrieveOptions):
    pass


class RetrieveQuery(_RetrieveOptions):
    """A query string has no place for fields."""

    mention: Short = Field(examples=["pont de Manhattan"])
    context: Context | None = None


class RetrieveBatchRequest(_RetrieveOptions):
    mentions: Annotated[list[MentionItem], _BATCH]
    context: Context | None = None


class LinkRequest(TextItem, _LinkOptions):
    pass


class LinkBatchRequest(_LinkOptions):
    documents: Annotated[list[TextItem], _BATCH]


class LinkNamesRequest(_LinkOptions):
    names: Annotated[list[NameItem], _BATCH]
    context: Context | None = None


class Retrieved(BaseModel):
    mention: str
    candidates: list[Candidate]
    pivots: list[dict[str, Any]] = Field([], description="Present with explain")
    decided: bool = Field(False, description="A person chose the first candidate, or none")


class Linked(BaseModel):
    text: str
    mentions: list[Mention]


class Batch(BaseModel, Generic[_Result]):
    results: list[_Result]


class Health(BaseModel):
    status: Literal["ok"]
    version: str
    index: dict[str, Any]
    fields: list[str]
    queue: int
    limits: dict[str, int]


class Error(BaseModel):
    error: str
