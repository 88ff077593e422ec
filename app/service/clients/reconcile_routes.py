"""OpenRefine's routes: the manifest, queries, data extension, suggestions and previews."""

from itertools import islice
from typing import Annotated, Any

import fastapi
from fastapi import APIRouter, Request, Response
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field

from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.service.backend import backend_of
from pivotlink.service.clients import previews, properties, reconciliation
from pivotlink.service.clients.forms import form_route, read_form
from pivotlink.service.clients.reconciliation import ANY_TYPE, Query, entity_json, type_json
from pivotlink.service.guard import browsing_key
from pivotlink.service.responses import json_response
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tokens import clean

router = APIRouter(prefix="/reconcile", tags=["OpenRefine"])

_PAGE, _SUGGESTIONS, _DEFAULT_TYPES = 10, 50, 10
# Far below the limit, so that OpenRefine shows its progress.
_BATCH_SIZE = 50

_Cursor = Annotated[int, fastapi.Query(ge=0, le=10**6, description="How many to skip")]
_Limit = Annotated[int | None, fastapi.Query(ge=0)]


class _Form(BaseModel):
    queries: str = Field("", examples=['{"q0": {"query": "Köln", "limit": 3}}'])
    extend: str = Field("", description='As in {"ids": ["7"], "properties": [{"id": "country"}]}')


@form_route(router, "", _Form)
async def reconcile(request: Request) -> Response:
    """Answer a batch of queries or give entities' values, or with neither return the manifest."""
    form = await read_form(request, _Form)
    if form.extend:
        return json_response(await properties.extend(backend_of(request), form.extend))
    if not form.queries:
        return json_response(await _manifest(request))
    queries = reconciliation.parse_queries(form.queries)
    found = await reconciliation.search(backend_of(request), list(queries.values()))
    results = map(reconciliation.result_json, queries.values(), found)
    return json_response({key: {"result": own} for key, own in zip(queries, results, strict=True)})


@router.get("/suggest/entity")
async def suggest_entity(request: Request, prefix: str = "", cursor: _Cursor = 0) -> Response:
    """Entities for what has been typed, those whose names start with it first."""
    query = Query.model_validate({"query": prefix, "limit": _SUGGESTIONS})
    (found,) = await reconciliation.search(backend_of(request), [query])
    typed = query.query.casefold()
    found.sort(
        key=lambda one: one.score < 1 and not clean(one.matched).casefold().startswith(typed)
    )
    shown = found[cursor : cursor + _PAGE]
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


@router.get("/suggest/property")
async def suggest_property(request: Request, prefix: str = "", cursor: _Cursor = 0) -> Response:
    """The properties that hold what has been typed, and then context, which any column can be."""
    typed, known = column_key(prefix), properties.to_fetch(backend_of(request).linker.fields())
    found = [one for one in known if typed in column_key(one["name"]) or prefix == one["id"]]
    return json_response({"result": [*found, properties.CONTEXT][cursor : cursor + _PAGE]})


@router.get("/suggest/columns")
async def propose_properties(request: Request, limit: _Limit = None) -> Response:
    """The properties that can be added as columns. They are the same for every type."""
    proposed = properties.to_fetch(backend_of(request).linker.fields())
    return json_response({"properties": proposed[:limit]})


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
            for kind in ("entity", "type", "property")
        },
        "extend": {"propose_properties": {"service_url": here, "service_path": "/suggest/columns"}},
    }
