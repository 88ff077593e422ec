"""Answers the queries of the Reconciliation Service API 0.2."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated, Any

from fastapi import HTTPException
from pydantic import BaseModel, BeforeValidator, Field, TypeAdapter, ValidationError

from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.linker.documents import Name
from pivotlink.linker.fields.pairing import pair_fields
from pivotlink.options import SURE
from pivotlink.results import Candidate, Retrieval
from pivotlink.retriever.retriever import check_mention
from pivotlink.service.backend import Backend
from pivotlink.service.calls import Retrieve
from pivotlink.service.clients.vocabulary import is_iri, keys_of
from pivotlink.service.responses import first_problem
from pivotlink.service.settings import LIMITS
from pivotlink.textio import arguments
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import clean, search_words

# Every entity has this type. It is shown where an entity has no other, as clients expect one.
ANY_TYPE = "http://www.w3.org/2002/07/owl#Thing"

_DEPTH = 10
_LIKELY = 0.5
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
    pid: _Cell = ""
    v: _Cells


class Query(BaseModel):
    query: _Cell = ""
    type: _Cells = []
    type_strict: str | None = None
    limit: int | None = Field(None, ge=0)
    properties: list[_Property] = Field([], max_length=100)

    def name(self, fields: Sequence[str]) -> Name:
        """A property is the field of that name, or else context."""
        paired = pair_fields({one.pid: None for one in self.properties}, fields)
        values: dict[str | None, list[str]] = defaultdict(list)
        for one in self.properties:
            values[paired.get(one.pid)] += filter(None, one.v)
        context = ", ".join(values.pop(None, []))[: LIMITS.context_characters]
        cells = tuple((field, "|".join(own)) for field, own in values.items() if field)
        return Name(self.query, None, context or None, cells)

    @property
    def types(self) -> list[str]:
        if ANY_TYPE in self.type and self.type_strict != "all":
            return []
        return [name for name in self.type if name not in ("", ANY_TYPE)]

    def admits(self, candidate: Candidate) -> bool:
        if not self.types or candidate.decided:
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


def result_json(query: Query, candidates: Sequence[Candidate]) -> list[dict[str, Any]]:
    return [
        {
            **entity_json(candidate, "type"),
            "score": round(100 * candidate.score, 2),
            "match": candidate.decided or (candidate.score >= SURE and not candidates[0].decided),
            "features": [{"id": "chance", "value": candidate.score}]
            + [{"id": "decided", "value": True}] * candidate.decided,
        }
        for candidate in candidates[: query.limit or _DEPTH]
    ]


async def search(backend: Backend, queries: Sequence[Query]) -> list[list[Candidate]]:
    """Return each query's candidates, best first."""
    known = keys_of(await backend.types()) if any(query.types for query in queries) else set()
    rows_by_call = defaultdict(list)
    for row, query in enumerate(queries):
        types = tuple(name for name in query.types if keys_of([name]) <= known)
        if _is_a_name(query.query) and (types or not query.types):
            depth = min(max(query.limit or 0, _DEPTH), _MOST_CANDIDATES)
            rows_by_call[Retrieve(depth, types=types)].append(row)
    by_name: dict[int, Retrieval] = {}
    fields = backend.linker.fields()
    for call, rows in rows_by_call.items():
        found = await backend.retrieve(call, [queries[row].name(fields) for row in rows])
        by_name.update(zip(rows, found, strict=True))
    entities = await backend.entities([query.query for query in queries])
    results = []
    for row, (query, own) in enumerate(zip(queries, entities, strict=True)):
        named = by_name.get(row, Retrieval())
        candidates = list(filter(query.admits, named))
        # In a catalogue whose names serve as ids, a name must still agree with its fields.
        if own and not named.decided and not _same(own.label, query.query):
            by_id = Candidate(own.id, own.label, 1, own.id, own.description, types=own.types)
            if query.admits(by_id):
                candidates = _with_id(query.query, by_id, candidates)
        results.append(candidates)
    return results


def _with_id(cell: str, by_id: Candidate, by_name: list[Candidate]) -> list[Candidate]:
    """The cell `747` may be one entity's id and another's name; then each reading gets half."""
    others = [one for one in by_name if one.id != by_id.id]
    words = {*search_words(cell)}
    if is_iri(cell) or not any(
        one.score >= _LIKELY or words <= {*search_words(one.matched)} for one in others
    ):
        return [by_id, *(replace(one, score=0.0) for one in others)]
    own = sum(one.score for one in by_name if one.id == by_id.id)
    halved = (replace(one, score=one.score / 2) for one in others)
    return [replace(by_id, score=(1 + own) / 2), *halved]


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
