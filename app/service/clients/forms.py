"""Parameters that come in a query string or a form, as Spotlight's and OpenRefine's do."""

from typing import Any, TypeVar
from urllib.parse import parse_qsl

from fastapi import HTTPException, Request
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


def as_query(model: type[BaseModel]) -> dict[str, Any]:
    """Describe the parameters for the OpenAPI document, as a query string."""
    schema = model.model_json_schema()
    parameters = [
        {"name": name, "in": "query", "schema": field, "required": "default" not in field}
        for name, field in schema["properties"].items()
    ]
    return {"parameters": parameters}


def as_body(model: type[BaseModel]) -> dict[str, Any]:
    """Describe them as a form."""
    return {"requestBody": {"content": {_FORM: {"schema": model.model_json_schema()}}}}
