"""Parameters that come in a query string or a form, as Spotlight's and OpenRefine's do."""

from collections.abc import Callable
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel, ValidationError

from pivotlink.service.responses import first_problem

_FORM = "application/x-www-form-urlencoded"
_MOST_FIELDS = 100

_Model = TypeVar("_Model", bound=BaseModel)


async def read_form(request: Request, model: type[_Model]) -> _Model:
    """Starlette's own reader would garble UTF-8 that is not escaped, as `curl -d` sends it."""
    body = await request.body()
    if body and not request.headers.get("content-type", _FORM).lower().startswith(_FORM):
        raise HTTPException(415, f"send a form, with the header Content-Type: {_FORM}")
    try:
        form = (request.scope["query_string"] + b"&" + body).decode()
        fields = dict(parse_qsl(form, errors="strict", max_num_fields=_MOST_FIELDS))
    except UnicodeDecodeError:
        raise HTTPException(400, "the parameters are not in UTF-8") from None
    except ValueError:
        raise HTTPException(400, "there are too many parameters; escape each & as %26") from None
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise HTTPException(400, first_problem(error.errors())) from None


def form_route(router: APIRouter, path: str, model: type[BaseModel]) -> Callable[[Any], Any]:
    """Route GET and POST to a handler, and describe its parameters for the OpenAPI document."""
    schema = model.model_json_schema()
    query = [{"name": n, "in": "query", "schema": own} for n, own in schema["properties"].items()]
    get = router.get(path, openapi_extra={"parameters": query})
    post = router.post(
        path, openapi_extra={"requestBody": {"content": {_FORM: {"schema": schema}}}}
    )
    return lambda handler: get(post(handler))
