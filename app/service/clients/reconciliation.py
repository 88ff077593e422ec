"""Answers the queries of the Reconciliation Service API 0.2."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from fastapi import HTTPException
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.linker.documents import Name
from pivotlink.results import Candidate
from pivotlink.retriever.retriever import check_mention
from pivotlink.service.backend import Backend
from pivotlink.service.calls import Retrieve
from pivotlink.service.clients.vocabulary import keys_of
from pivotlink.service.responses import first_problem
from pivotlink.service.settings import LIMITS
from pivotlink.textio import arguments
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import clean

# Every entity has this type. It is shown where an entity has no other, as clients expect one.
ANY_TYPE = "http://www.w3.org/2002/07/owl#Thing"
MATCH_CHANCE = 0.8
RIVAL_CHANCE = 0.1

_DEPTH = 10
_MOST_CANDIDATES = LIMITS.candidates // LIMITS.batch_items


def _as_text(cell: Any) -> Any:
    """A cell may hold a number or an entity, or be missing."""
    if isinstance(cell, dict):
        cell = cell.get("name") or cell.get("id")
    if isinstance(cell, int):
        return str(cell)
    return clean(arguments.as_text(cell)) if isinstance(cell, str | float | None) else cell


_Cell = Annotated[str, BeforeValidator(_as_text)]
_Cells = Annotated[
    list[_Cell],
    Field(max_length=100),
    BeforeValidator(lambda cells: cells if isinstance(cells, list) else [cells]),
]


class _Property(BaseModel):
    v: _Cells


class Query(BaseModel):
    query: _Cell = ""
    type: _Cells = []
    type_strict: str | None = None
    limit: int | None = Field(None, ge=0)
    properties: list[_Property] = Field([], max_length=100)

    @property
    def name(self) -> Name:
        """The other columns' values are the name's context."""
        context = ", ".join(value for one in self.properties for value in one.v if value)
        return Name(self.query, None, context[: LIMITS.context_characters] or None)

    @property
    def types(self) -> list[str]:
        if ANY_TYPE in self.type and self.type_strict != "all":
            return []
        return [name for name in self.type if name not in ("", ANY_TYPE)]

    def admits(self, candidate: Candidate) -> bool:
        if not self.types:
            return True
        wanted, own = keys_of(self.types), keys_of(candidate.types)
        return wanted <= own if self.type_strict == "all" else bool(wanted & own)


_BATCH = TypeAdapter(dict[_Cell, Query])


def parse_queries(text: str) -> dict[str, Query]:
    try:
        batch = json.loads(text)  # which takes the bare NaN that reconciler sends
    except (ValueError, RecursionError) as error:
        raise HTTPException(400, f"queries is not JSON: {error}") from None
    if isinstance(batch, dict) and len(batch) > LIMITS.batch_items:
        raise HTTPException(413, f"a batch may have {LIMITS.batch_items:,} queries")
    try:
        return _BATCH.validate_python(batch)
    except ValidationError as error:
        raise HTTPException(400, f"queries: {first_problem(error.errors())}") from None


class Found(NamedTuple):
    by_id: Candidate | None  # the entity whose id the query is
    by_name: list[Candidate]

    def candidates(self) -> list[Candidate]:
        if self.by_id is None:
            return self.by_name
        return [self.by_id, *(one for one in self.by_name if one.id != self.by_id.id)]

    def is_match(self, query: Query) -> bool:
        """Tell whether the first candidate may be accepted unchecked."""
        if self.by_id:  # the cell `1984` may be one entity's id and another's name
            return not any(_same(one.matched, self.by_id.id) for one in self.candidates()[1:])
        if not self.by_name or self.by_name[0].score < MATCH_CHANCE:
            return False
        best, *others = self.by_name
        # Popularity alone must not settle between two entities of the very same name.
        has_twin = not query.name.context and any(_same(one.label, best.label) for one in others)
        return not has_twin and all(other.score < RIVAL_CHANCE for other in others)

    def result(self, query: Query) -> list[dict[str, Any]]:
        return [
            {
                **entity_json(candidate, "type"),
                "score": round(100 * candidate.score, 2),
                "match": rank == 0 and self.is_match(query),
                "features": [{"id": "chance", "value": candidate.score}],
            }
            for rank, candidate in enumerate(self.candidates()[: query.limit or _DEPTH])
        ]


async def search(backend: Backend, queries: Sequence[Query]) -> list[Found]:
    known = keys_of(await backend.types()) if any(query.types for query in queries) else set()
    rows_by_call = defaultdict(list)
    for row, query in enumerate(queries):
        types = tuple(name for name in query.types if keys_of([name]) <= known)
        if _is_a_name(query.query) and (types or not query.types):
            depth = min(max(query.limit or 0, _DEPTH), _MOST_CANDIDATES)
            rows_by_call[Retrieve(depth, types=types)].append(row)
    by_name: dict[int, list[Candidate]] = {}
    for call, rows in rows_by_call.items():
        found = await backend.retrieve(call, [queries[row].name for row in rows])
        by_name.update(zip(rows, found, strict=True))
    entities = await backend.entities([query.query for query in queries])
    results = []
    for row, (query, own) in enumerate(zip(queries, entities, strict=True)):
        by_id = own and Candidate(own.id, own.label, 1, own.id, own.description, types=own.types)
        named = list(filter(query.admits, by_name.get(row, [])))
        results.append(Found(by_id if by_id and query.admits(by_id) else None, named))
    return results


def entity_json(candidate: Candidate, types_key: str) -> dict[str, Any]:
    types = list(map(type_json, candidate.types or [ANY_TYPE]))
    description = {"description": candidate.description} if candidate.description else {}
    return {"id": candidate.id, "name": candidate.label, **description, types_key: types}


def type_json(name: str) -> dict[str, str]:
    return {"id": name, "name": name_from_id(name)}


def _is_a_name(text: str) -> bool:
    """One overlong cell gets no candidates, where an error would lose its whole batch."""
    try:
        check_mention(text)
    except PivotlinkError:
        return False
    return True


def _same(one: str, other: str) -> bool:
    return clean(one).casefold() == clean(other).casefold()
