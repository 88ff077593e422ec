"""The files of the web page and of the API's documentation, all from this host."""

from pathlib import Path

from fastapi import FastAPI
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles

_PAGE = Path(__file__).parent / "page"
_DATA = Path(__file__).parent / "data"


def serve_files(app: FastAPI) -> None:
    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(_PAGE / "index.html")

    @app.get("/api/docs", include_in_schema=False)
    async def docs() -> FileResponse:
        return FileResponse(_DATA / "docs.html")

    # A strict editable install links to each file.
    app.mount("/page", StaticFiles(directory=_PAGE, check_dir=False, follow_symlink=True))
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_swagger", "resources")]))
    app.mount("/static", StaticFiles(directory=_DATA, follow_symlink=True))
