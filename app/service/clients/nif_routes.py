"""The route that GERBIL benchmarks: Turtle in, Turtle out."""

import asyncio

from fastapi import APIRouter, Request, Response

from pivotlink.service.backend import backend_of
from pivotlink.service.calls import LinkTexts
from pivotlink.service.clients import nif

router = APIRouter(tags=["NIF"])

_EXAMPLE = """@prefix nif: <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#> .
<http://example.org/d#char=0,8> a nif:Context ; nif:isString "In Köln." .
"""
_BODY = {"content": {"text/plain": {"schema": {"type": "string"}, "example": _EXAMPLE}}}


class _Turtle(Response):
    media_type = "text/turtle"


@router.post("/nif", response_class=_Turtle, openapi_extra={"requestBody": _BODY})
async def link_nif(request: Request) -> Response:
    """Link the phrases of each context, or find its mentions if it has no phrases."""
    contexts = await asyncio.to_thread(nif.read_contexts, await request.body())
    linked = await backend_of(request).link(LinkTexts(), [one.document for one in contexts])
    prefix = request.app.state.settings.iri_prefix
    return _Turtle(await asyncio.to_thread(nif.write_links, contexts, linked, prefix))
