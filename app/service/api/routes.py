"""The JSON API."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response

from pivotlink.linker.documents import Document, Name
from pivotlink.results import Entity, Mention
from pivotlink.retriever.retriever import MAX_MENTION_CHARS, MAX_MENTION_WORDS
from pivotlink.service.api import models
from pivotlink.service.backend import backend_of
from pivotlink.service.calls import LinkNames, LinkTexts, Retrieve
from pivotlink.service.responses import json_response
from pivotlink.service.settings import LIMITS

router = APIRouter(prefix="/api", tags=["JSON API"])


@router.post("/retrieve", response_model=models.Retrieved)
async def retrieve(request: Request, asked: models.RetrieveRequest) -> Response:
    """A mention's candidates, best first."""
    (result,) = await _retrieve(request, asked.as_call(Retrieve), [asked.as_name()])
    return json_response(result)


@router.get("/retrieve", response_model=models.Retrieved)
async def retrieve_by_query(
    request: Request, asked: Annotated[models.RetrieveQuery, Query()]
) -> Response:
    """The same, from a query string."""
    return await retrieve(request, models.RetrieveRequest(**dict(asked)))


@router.post("/retrieve/batch", response_model=models.Batch[models.Retrieved])
async def retrieve_batch(request: Request, asked: models.RetrieveBatchRequest) -> Response:
    """Candidates for several mentions, in order. An item's own lang and context come first."""
    names = [item.as_name(asked.lang, asked.context) for item in asked.mentions]
    return json_response({"results": await _retrieve(request, asked.as_call(Retrieve), names)})


@router.post("/link", response_model=models.Linked)
async def link(request: Request, asked: models.LinkRequest) -> Response:
    """Find and link a text's mentions. Offsets are code points, end exclusive."""
    (result,) = await _link(request, asked.as_call(LinkTexts), [asked.as_document()])
    return json_response(result)


@router.post("/link/batch", response_model=models.Batch[models.Linked])
async def link_batch(request: Request, asked: models.LinkBatchRequest) -> Response:
    """Link several texts, in order."""
    documents = [item.as_document(asked.lang) for item in asked.documents]
    return json_response({"results": await _link(request, asked.as_call(LinkTexts), documents)})


@router.post("/link/names", response_model=models.Batch[Mention])
async def link_names(request: Request, asked: models.LinkNamesRequest) -> Response:
    """Link each name as one whole mention, as for the cells of a table."""
    names = [item.as_name(asked.lang, asked.context) for item in asked.names]
    mentions = await backend_of(request).link_names(asked.as_call(LinkNames), names)
    return json_response({"results": [mention.to_dict() for mention in mentions]})


@router.get("/entity", response_model=Entity)
async def entity(request: Request, id_: Annotated[str, Query(alias="id")]) -> Response:
    """What the catalogue holds for an id."""
    (found,) = await backend_of(request).entities([id_])
    if found is None:
        raise HTTPException(404, f"the catalogue has no entity {id_[:200]}")
    return json_response(found.to_dict())


@router.get("/health", response_model=models.Health)
async def health(request: Request) -> Response:
    """The index being served and the limits; 503 while the search engine is unavailable."""
    backend = backend_of(request)
    backend.check_engine()
    of_a_mention = {"mention_characters": MAX_MENTION_CHARS, "mention_words": MAX_MENTION_WORDS}
    return json_response(
        {
            "status": "ok",
            "version": request.app.version,
            "index": backend.linker.info,
            "fields": backend.linker.fields(),
            "queue": backend.depth,
            "limits": asdict(LIMITS) | of_a_mention,
        }
    )


async def _retrieve(request: Request, call: Retrieve, names: Sequence[Name]) -> list[Any]:
    return [
        {"mention": name.text}
        | found.to_dict()
        | ({"pivots": found.pivots} if call.explain else {})
        for name, found in zip(names, await backend_of(request).retrieve(call, names), strict=True)
    ]


async def _link(request: Request, call: LinkTexts, documents: Sequence[Document]) -> list[Any]:
    linked = await backend_of(request).link(call, documents)
    return [
        {"text": document.text, "mentions": [mention.to_dict() for mention in mentions]}
        for document, mentions in zip(documents, linked, strict=True)
    ]
