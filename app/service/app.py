"""Puts the service together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from platformdirs import user_data_path

from pivotlink.api import Linker
from pivotlink.service.api import routes as api_routes
from pivotlink.service.api.models import Error
from pivotlink.service.backend import Backend
from pivotlink.service.changes import routes as change_routes
from pivotlink.service.changes.catalogues import Catalogues
from pivotlink.service.clients import nif_routes, reconcile_routes, spotlight_routes
from pivotlink.service.guard import Guard
from pivotlink.service.intake import Intake
from pivotlink.service.responses import answer_errors
from pivotlink.service.settings import Settings
from pivotlink.service.static_routes import serve_files
from pivotlink.service.tables import routes as table_routes
from pivotlink.service.workers import for_long_texts, for_turns
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log


def create_app(linker: Linker, settings: Settings | None = None) -> FastAPI:
    """Return the ASGI application that `pivotlink serve` runs."""
    settings = settings or Settings()
    if settings.fields is not None:
        every, linker = linker.fields(), linker.with_fields(settings.fields)
        if withheld := [name for name in every if name not in linker.fields()]:
            log.info("Withheld from clients: %s. --show-field offers one", ", ".join(withheld))
    backend = Backend(linker, for_turns(settings.workers), for_long_texts(settings.workers))
    if settings.allow_decisions and linker.where is None:
        raise PivotlinkError("the bundled sample keeps no decisions; name an index with --index")
    backend.warm_up()

    @asynccontextmanager
    async def following_the_index(app: FastAPI) -> AsyncIterator[None]:
        following = asyncio.create_task(backend.follow_index(settings.refresh_seconds))
        yield
        following.cancel()
        backend.close()

    app = FastAPI(
        title="pivotlink",
        summary="Link names and text in any language to your catalogue.",
        version=version("pivotlink"),
        openapi_url="/api/openapi.json",
        docs_url=None,  # FastAPI's own pages load their scripts from other hosts
        redoc_url=None,
        redirect_slashes=False,  # behind a proxy, that would send a token on over plain http
        lifespan=following_the_index,
        responses={
            "4XX": {"model": Error, "description": "The request is refused"},
            503: {
                "model": Error,
                "description": "The engine is away, or the server stopping",
            },
        },
    )
    app.state.backend, app.state.settings = backend, settings
    folder = Path(settings.catalogues or user_data_path("pivotlink") / "catalogues")
    app.state.catalogues = Catalogues(folder.expanduser().absolute(), backend)
    for routes in (api_routes, table_routes, change_routes):
        app.include_router(routes.router, dependencies=[Depends(change_routes.choose_catalogue)])
    for routes in (reconcile_routes, spotlight_routes, nif_routes):
        app.include_router(routes.router)
    serve_files(app)
    answer_errors(app)
    app.add_middleware(Intake)
    app.add_middleware(Guard, settings=settings)
    if settings.token:
        _declare_token(app)
    return app


def _declare_token(app: FastAPI) -> None:
    """The guard checks the token; this tells the documentation page to ask for it."""
    document = app.openapi()
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    document["security"] = [{"token": []}]
