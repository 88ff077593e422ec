"""JSON answers, and the one shape that every error has."""

import json
from collections.abc import Mapping
from typing import Any

import orjson
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.types import Scope

from pivotlink.textio.errors import EngineError, PivotlinkError

QUEUE_FULL = "the server's queue is full; try again shortly"
RETRY_SOON = {"Retry-After": "2"}


def json_response(content: Any) -> Response:
    return Response(orjson.dumps(content), media_type="application/json")


def error_response(
    scope: Scope, status: int, message: str, headers: Mapping[str, str] | None = None
) -> Response:
    body = {"error": message}
    if "/reconcile" in scope["path"]:
        body |= {"status": "error", "message": message}  # what its clients look for
    # A message may quote half a character, which only an escape can carry.
    return Response(json.dumps(body), status, headers, "application/json")


def first_problem(problems: Any) -> str:
    """Word the first of pydantic's findings as `where: what`."""
    problem = problems[0]
    if problem["type"] == "json_invalid":
        return f"this is not JSON: {problem['ctx']['error']}"
    if isinstance(problem["input"], bytes):
        return "send JSON, with the header Content-Type: application/json"
    place = ".".join(map(str, problem["loc"]))[:200].removeprefix("body.").removeprefix("query.")
    cause = problem["ctx"]["error"] if problem["type"] == "value_error" else problem["msg"]
    return f"{place}: {cause}" if place else str(cause)


def answer_errors(app: FastAPI) -> None:
    @app.exception_handler(HTTPException)
    async def refused(request: Request, error: HTTPException) -> Response:
        message = error.detail
        if isinstance(error.__cause__, UnicodeError | RecursionError):  # from reading the body
            message = "this is not JSON in UTF-8, or is nested too deeply"
        return error_response(request.scope, error.status_code, message, error.headers)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        return error_response(request.scope, 422, first_problem(error.errors()))

    @app.exception_handler(PivotlinkError)
    async def unusable(request: Request, error: PivotlinkError) -> Response:
        return error_response(request.scope, 422, str(error))

    @app.exception_handler(EngineError)
    async def unavailable(request: Request, error: EngineError) -> Response:
        # The cause names the search server, so it goes to the log alone.
        message = "the search engine is unavailable; try again shortly"
        return error_response(request.scope, 503, message, RETRY_SOON)

    @app.exception_handler(Exception)
    async def failed(request: Request, error: Exception) -> Response:
        return error_response(request.scope, 500, "pivotlink failed; the server's log says why")
