"""Routes by which the web page applies decisions, and builds a catalogue from a table."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Request, Response
from pydantic import BaseModel, ConfigDict, Field

from pivotlink.decisions.files import as_csv, decision_rows
from pivotlink.linker.decisions import Decision
from pivotlink.service.backend import CATALOGUE_HEADER, backend_of
from pivotlink.service.changes.catalogues import Catalogues
from pivotlink.service.changes.permissions import against_building, against_deciding, refuse
from pivotlink.service.changes.sources import as_source
from pivotlink.service.responses import json_response
from pivotlink.service.settings import LIMITS
from pivotlink.service.tables.upload import MAX_COLUMNS, MAX_ROWS, Upload, opened

router = APIRouter(prefix="/api", tags=["decisions and catalogues"])


async def choose_catalogue(
    request: Request,
    chosen: Annotated[
        str | None, Header(alias=CATALOGUE_HEADER, description="The id of a built catalogue")
    ] = None,
) -> None:
    """Make `backend_of` give the built catalogue that a request names."""
    if chosen is not None:
        refuse(against_building(request))
        request.state.backend = await _catalogues(request).backend(chosen)


async def _may_decide(request: Request) -> None:
    refuse(against_deciding(request))


async def _may_build(request: Request) -> None:
    refuse(against_building(request))


class _Sent(BaseModel):
    model_config = ConfigDict(extra="forbid", str_max_length=LIMITS.context_characters)


class Withdrawal(_Sent):
    mention: str = Field(min_length=1, examples=["Paris"])
    fields: dict[str, str] = Field(
        {}, max_length=MAX_COLUMNS, description="The catalogue's fields, context and lang"
    )


class NewDecision(Withdrawal):
    id: str | None = Field(description="null for no entity")


class NewDecisions(_Sent):
    decisions: list[NewDecision] = Field([], max_length=MAX_ROWS, fail_fast=True)

    def made(self) -> list[Decision]:
        return [Decision(one.mention, one.id, one.fields) for one in self.decisions]


class Changes(NewDecisions):
    withdraw: list[Withdrawal] = Field([], max_length=MAX_ROWS, fail_fast=True)


class Changed(BaseModel):
    added: int
    changed: int
    withdrawn: int
    total: int


class Listed(BaseModel):
    decisions: list[Decision]


class Permissions(BaseModel):
    decide: bool = Field(description="Whether the catalogue in use takes decisions")
    build: bool = Field(description="Whether catalogues may be built")
    sample: bool = Field(description="Whether the catalogue in use is the bundled sample")


class CatalogueTable(Upload):
    columns: dict[str, str] = Field({}, max_length=MAX_COLUMNS, description="As index --column")
    replace: str | None = Field(None, description="A built catalogue; its decisions stay")


class Catalogue(BaseModel):
    id: str
    name: str
    entities: int
    built: str


class Built(Catalogue):
    warnings: list[str]


class CatalogueList(BaseModel):
    catalogues: list[Catalogue]


@router.get("/permissions")
async def permissions(request: Request) -> Permissions:
    """What this request would be allowed to change."""
    return Permissions(
        decide=not against_deciding(request),
        build=not against_building(request),
        sample=backend_of(request).linker.where is None,
    )


@router.get("/decisions", response_model=Listed, dependencies=[Depends(_may_decide)])
async def list_decisions(request: Request) -> Response:
    """The catalogue's decisions, oldest first."""
    decisions = await asyncio.to_thread(backend_of(request).linker.decisions)
    return json_response({"decisions": [one.to_dict() for one in decisions]})


@router.post("/decisions", dependencies=[Depends(_may_decide)])
async def change_decisions(request: Request, changes: Changes) -> Changed:
    """Withdraw some decisions and add or change others, all or nothing."""
    backend = backend_of(request)
    backend.check_engine()
    withdrawn = [Decision(one.mention, None, one.fields) for one in changes.withdraw]
    outcome = await asyncio.to_thread(backend.linker.decide, changes.made(), withdraw=withdrawn)
    return Changed(**outcome._asdict())


@router.post("/decisions/file", response_class=Response)
def decisions_file(sent: NewDecisions) -> Response:
    """Return decisions as a file for `pivotlink decide`. This changes nothing."""
    content = as_csv(decision_rows(sent.made(), labels=False)).encode("utf-8-sig")
    headers = {"Content-Disposition": 'attachment; filename="decisions.csv"'}
    return Response(content, media_type="application/octet-stream", headers=headers)


@router.post("/table/catalogue", dependencies=[Depends(_may_build)])
def build_catalogue(request: Request, sent: CatalogueTable) -> Built:
    """Index a table beside the served index. The header Pivotlink-Catalogue then chooses it."""
    catalogues = _catalogues(request)
    with opened(sent) as table:
        id_ = catalogues.build(*as_source(table, sent, sent.columns), sent.replace)
    return Built(**catalogues.described(id_), warnings=table.warnings)


@router.get("/catalogues", response_model=CatalogueList, dependencies=[Depends(_may_build)])
def list_catalogues(request: Request) -> dict[str, Any]:
    """The catalogues that were built here, newest first."""
    return {"catalogues": _catalogues(request).listed()}


@router.delete("/catalogues/{catalogue}", dependencies=[Depends(_may_build)])
async def delete_catalogue(request: Request, catalogue: str) -> dict[str, str]:
    """Delete a built catalogue, with its decisions."""
    await _catalogues(request).delete(catalogue)
    return {}


def _catalogues(request: Request) -> Catalogues:
    return request.app.state.catalogues
