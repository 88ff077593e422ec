"""OpenRefine's routes: the manifest, queries, suggestions and previews."""

from itertools import islice
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.service.backend import backend_of
from pivotlink.service.clients import previews, reconciliation
from pivotlink.service.clients.forms import form_route, read_form
from pivotlink.service.clients.reconciliation import ANY_TYPE, Query, entity_json, type_json
from pivotlink.service.guard import browsing_key
from pivotlink.service.responses import json_response
from pivotlink.textio.tokens import clean

router = APIRouter(prefix="/reconcile", tags=["OpenRefine"])

_PAGE, _SUGGESTIONS, _DEFAULT_TYPES = 10, 50, 10
# Far below the limit, so that OpenRefine shows its progress.
_BATCH_SIZE = 50

_Cursor = Annotated[int, fastapi.Query(ge=0, le=10**6, description="How many to skip")]


class _Form(BaseModel):
    queries: str = Field("", examples=['{"q0": {"query": "Köln", "limit": 3}}'])


@form_route(router, "", _Form)
async def reconcile(request: Request) -> Response:
    """Answer a batch of queries, or without any return the manifest."""
    form = await read_form(request, _Form)
    if not form.queries:
        return json_response(await _manifest(request))
    queries = reconciliation.parse_queries(form.queries)
    found = await reconciliation.search(backend_of(request), list(queries.values()))
    pairs = zip(queries.items(), found, strict=True)
    return json_response({key: {"result": own.result(query)} for (key, query), own in pairs})


@router.get("/suggest/entity")
async def suggest_entity(request: Request, prefix: str = "", cursor: _Cursor = 0) -> Response:
    """Entities for what has been typed, those whose names start with it first."""
    query = Query.model_validate({"query": prefix, "limit": _SUGGESTIONS})
    (found,) = await reconciliation.search(backend_of(request), [query])
    typed = query.query.casefold()
    found.by_name.sort(key=lambda one: not clean(one.matched).casefold().startswith(typed))
    shown = found.candidates()[cursor : cursor + _PAGE]
    return json_response({"result": [entity_json(candidate, "notable") for candidate in shown]})


@router.get("/suggest/type")
async def suggest_type(request: Request, prefix: str = "", cursor: _Cursor = 0) -> Response:
    """The catalogue's types that hold what has been typed, commonest first."""
    typed = clean(prefix).casefold()
    types = (
        type_json(name)
        for name in await backend_of(request).types()
        if typed in name_from_id(name).casefold() or typed == name.casefold()
    )
    return json_response({"result": list(islice(types, cursor, cursor + _PAGE))})


@router.get("/preview/{entity:path}", response_class=HTMLResponse)
async def preview(request: Request, entity: str) -> Response:
    """A small page about an entity."""
    # OpenRefine leaves an id's question mark as it is, so the query belongs to the id.
    address = b"?".join(filter(None, [request.scope["raw_path"], request.scope["query_string"]]))
    spelled = address.decode(errors="replace").partition("/preview/")[2]
    return HTMLResponse(await previews.page(backend_of(request), spelled))


async def _manifest(request: Request) -> dict[str, Any]:
    # The root path holds the token, if that is how it came. Clients copy the view's address into
    # cells, so it has no secret at all.
    root = request.scope["root_path"].partition("/token/")[0]
    server, token = (
        f"{request.url.scheme}://{request.url.netloc}{root}",
        request.app.state.settings.token,
    )
    here = f"{server}/token/{browsing_key(token)}/reconcile" if token else f"{server}/reconcile"
    types = [ANY_TYPE, *islice(await backend_of(request).types(), _DEFAULT_TYPES)]
    return {
        "versions": ["0.2"],
        "name": "pivotlink",
        "serviceVersion": request.app.version,
        "identifierSpace": request.app.state.settings.iri_prefix,
        "schemaSpace": "urn:pivotlink:schema:",
        "defaultTypes": list(map(type_json, dict.fromkeys(types))),
        "batchSize": _BATCH_SIZE,
        "view": {"url": f"{server}/reconcile/preview/{previews.TEMPLATE}"},
        "preview": {"url": f"{here}/preview/{previews.TEMPLATE}", "width": 400, "height": 130},
        "suggest": {
            kind: {"service_url": here, "service_path": f"/suggest/{kind}"}
            for kind in ("entity", "type")
        },
    }
