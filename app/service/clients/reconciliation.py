"""Answers the queries of the Reconciliation Service API 0.2."""

import json
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated, Any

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

# A cell may hold a number, or be missing.
_Cell = Annotated[str, BeforeValidator(lambda cell: _as_text(cell))]


def _as_text(cell: Any) -> Any:
    if isinstance(cell, dict):
        cell = cell.get("name") or cell.get("id")
    if isinstance(cell, int):
        return str(cell)
    return clean(arguments.as_text(cell)) if isinstance(cell, str | float | None) else cell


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


async def reconcile(backend: Backend, queries: Sequence[Query]) -> list[list[dict[str, Any]]]:
    results = []
    for query, (by_id, by_name) in zip(queries, await search(backend, queries), strict=True):
        candidates = merged(by_id, by_name)
        is_sure = _is_unrivalled_id(by_id, by_name) if by_id else _is_sure(query, by_name)
        results.append(
            [
                {
                    **described(candidate, "type"),
                    "score": round(100 * candidate.score, 2),
                    "match": is_sure and rank == 0,
                    "features": [{"id": "chance", "value": candidate.score}],
                }
                for rank, candidate in enumerate(candidates[: query.limit or _DEPTH])
            ]
        )
    return results


async def search(
    backend: Backend, queries: Sequence[Query]
) -> list[tuple[Candidate | None, list[Candidate]]]:
    """Return for each query the entity that has it as its id, and those found by name."""
    known = keys_of(await backend.types()) if any(query.types for query in queries) else set()
    alike = defaultdict(list)
    for row, query in enumerate(queries):
        types = tuple(name for name in query.types if keys_of([name]) <= known)
        if _is_a_name(query.query) and (types or not query.types):
            depth = min(max(query.limit or 0, _DEPTH), _MOST_CANDIDATES)
            alike[Retrieve(depth, types=types)].append(row)
    by_name: dict[int, list[Candidate]] = {}
    for call, rows in alike.items():
        found = await backend.retrieve(call, [queries[row].name for row in rows])
        by_name.update(zip(rows, found, strict=True))
    entities = await backend.entities([query.query for query in queries])
    results = []
    for row, (query, it) in enumerate(zip(queries, entities, strict=True)):
        by_id = it and Candidate(it.id, it.label, 1, it.id, it.description, it.qid, it.types)
        named = list(filter(query.admits, by_name.get(row, [])))
        results.append((by_id if by_id and query.admits(by_id) else None, named))
    return results


def merged(by_id: Candidate | None, by_name: list[Candidate]) -> list[Candidate]:
    if by_id is None:
        return by_name
    return [by_id, *(candidate for candidate in by_name if candidate.id != by_id.id)]


def described(candidate: Candidate, types_key: str) -> dict[str, Any]:
    types = list(map(described_type, candidate.types or [ANY_TYPE]))
    description = {"description": candidate.description} if candidate.description else {}
    return {"id": candidate.id, "name": candidate.label, **description, types_key: types}


def described_type(name: str) -> dict[str, str]:
    return {"id": name, "name": name_from_id(name)}


def _is_a_name(text: str) -> bool:
    """One overlong cell gets no candidates, where an error would lose its whole batch."""
    try:
        check_mention(text)
    except PivotlinkError:
        return False
    return True


def _is_sure(query: Query, candidates: Sequence[Candidate]) -> bool:
    if not candidates or candidates[0].score < MATCH_CHANCE:
        return False
    best, *others = candidates
    # Popularity alone must not settle between two entities of the very same name.
    has_twin = not query.name.context and any(_same(one.label, best.label) for one in others)
    return not has_twin and all(other.score < RIVAL_CHANCE for other in others)


def _is_unrivalled_id(by_id: Candidate, by_name: Sequence[Candidate]) -> bool:
    """The cell `1984` may be one entity's id and another's name."""
    return not any(other.id != by_id.id and _same(other.matched, by_id.id) for other in by_name)


def _same(one: str, other: str) -> bool:
    return clean(one).casefold() == clean(other).casefold()
