"""The catalogue's fields as OpenRefine's properties, and their values for data extension."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from fastapi import HTTPException
from pydantic import BaseModel, Field, ValidationError

from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.results import Entity
from pivotlink.service.backend import Backend
from pivotlink.service.responses import first_problem
from pivotlink.service.settings import LIMITS

_OWN = "pivotlink:"
# Any property that is no field counts as context, but OpenRefine takes only those that we suggest.
CONTEXT = {
    "id": f"{_OWN}context",
    "name": "context",
    "description": "Any other detail that helps to choose",
}
_PARTS: dict[str, Callable[[Entity], Iterable[str | None]]] = {
    f"{_OWN}id": lambda entity: [entity.id],
    f"{_OWN}label": lambda entity: [entity.label],
    f"{_OWN}description": lambda entity: [entity.description],
    f"{_OWN}aliases": lambda entity: entity.aliases,
    f"{_OWN}types": lambda entity: map(name_from_id, entity.types),
    f"{_OWN}qid": lambda entity: [entity.qid],
}
# OpenRefine 3.6 puts a property's name into its page as HTML.
_NO_TAGS = str.maketrans("<>", "‹›")


class _Wanted(BaseModel):
    id: str


class _Extension(BaseModel, coerce_numbers_to_str=True):
    ids: list[str] = Field(max_length=LIMITS.batch_items)
    properties: list[_Wanted] = Field(max_length=100)


def property_json(id_: str) -> dict[str, str]:
    name = id_.removeprefix(_OWN) if id_ in _PARTS else id_
    return {"id": id_, "name": name.translate(_NO_TAGS)}


def to_fetch(fields: Sequence[str]) -> list[dict[str, str]]:
    """Return the properties whose values can be added as columns."""
    return list(map(property_json, [*fields, *_PARTS]))


async def extend(backend: Backend, text: str) -> dict[str, Any]:
    """An unknown id or property has no values, where an error would lose its whole batch."""
    try:
        asked = _Extension.model_validate_json(text)
    except ValidationError as error:
        raise HTTPException(400, f"extend: {first_problem(error.errors())}") from None
    wanted = [one.id for one in asked.properties]
    entities = zip(asked.ids, await backend.entities(asked.ids), strict=True)
    rows = {id_: {own: _values(entity, own) for own in wanted} for id_, entity in entities}
    return {"meta": list(map(property_json, wanted)), "rows": rows}


def _values(entity: Entity | None, id_: str) -> list[dict[str, str]]:
    if entity is None:
        return []
    values = _PARTS[id_](entity) if id_ in _PARTS else [entity.fields.get(id_)]
    return [{"str": value} for value in values if value]
