"""DBpedia Spotlight's routes. Every leaf is a string, and an empty list is left out."""

from collections.abc import Sequence
from typing import Any, Literal

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from pivotlink.indexer.sources.iris import ONTOLOGY, RESOURCE, canonical_id
from pivotlink.linker.documents import Document
from pivotlink.results import Candidate, Mention
from pivotlink.service.backend import backend_of
from pivotlink.service.calls import LinkTexts
from pivotlink.service.clients.forms import as_body, as_query, read_form
from pivotlink.service.clients.spotlight_spans import Offsets, read_spots
from pivotlink.service.clients.vocabulary import iri_of, keys_of
from pivotlink.service.responses import json_response

router = APIRouter(prefix="/rest", tags=["Spotlight"])

# Confidence is applied afterwards, so that all requests can share a turn.
_CALL = LinkTexts(threshold=0, runners_up=9)
_TYPES_OF_KIND = {
    "PER": ("Person",),
    "ORG": ("Organisation",),
    "GPE": ("Place", "PopulatedPlace"),
    "LOC": ("Place",),
    "FAC": ("Place", "ArchitecturalStructure"),
}


class _Form(BaseModel):
    text: str = Field("", examples=["Köln liegt am Rhein."])
    confidence: float = Field(0.5, ge=0, le=1)
    support: int = Field(0, description="Ignored")
    types: str = Field("", max_length=10_000, description="Such as DBpedia:Place,DBpedia:Person")
    policy: Literal["whitelist", "blacklist"] = "whitelist"
    spotter: str = Field("Default", description="With SpotXmlParser, text is XML that gives spans")
    sparql: str = Field("", description="Refused")
    url: str = Field("", description="Refused")

    def admits(self, candidate: Candidate) -> bool:
        if candidate.score < self.confidence:
            return False
        if not (wanted := keys_of(self.types.split(",")) - {""} if self.types else set()):
            return True
        return bool(wanted & keys_of(candidate.types)) == (self.policy == "whitelist")


@router.get("/annotate", openapi_extra=as_query(_Form))
@router.post("/annotate", openapi_extra=as_body(_Form))
@router.get("/disambiguate", openapi_extra=as_query(_Form))
@router.post("/disambiguate", openapi_extra=as_body(_Form))
async def annotate(request: Request) -> Response:
    """Each mention with its entity. /disambiguate takes them as SpotXmlParser does."""
    form, mentions, offsets = await _link(request)
    resources = [
        {
            "@URI": iri_of(ranked[0].id, request.app.state.settings.iri_prefix),
            "@support": "0",
            "@types": ",".join(map(_type_name, ranked[0].types)),
            "@surfaceForm": mention.text,
            "@offset": offset,
            "@similarityScore": str(ranked[0].score),
            "@percentageOfSecondRank": _share_of_next(ranked, 0),
        }
        for mention, offset, ranked in zip(
            mentions, offsets, await _candidates(request, mentions), strict=True
        )
        if ranked and form.admits(ranked[0])
    ]
    echoed = ("text", "confidence", "support", "types", "sparql", "policy")
    answer = {f"@{name}": str(getattr(form, name)) for name in echoed}
    return json_response(answer | _unless_empty("Resources", resources))


@router.get("/candidates", openapi_extra=as_query(_Form))
@router.post("/candidates", openapi_extra=as_body(_Form))
async def candidates(request: Request) -> Response:
    """Each mention with the candidates that reach the confidence: an object, or a list."""
    form, mentions, offsets = await _link(request)
    prefix, surface_forms = request.app.state.settings.iri_prefix, []
    for mention, offset, ranked in zip(
        mentions, offsets, await _candidates(request, mentions), strict=True
    ):
        resources = [
            {
                "@label": candidate.label,
                "@uri": iri_of(candidate.id, prefix).removeprefix(RESOURCE),
                "@contextualScore": str(candidate.score),
                "@percentageOfSecondRank": _share_of_next(ranked, rank),
                "@support": "0",
                "@priorScore": "0.0",
                "@finalScore": str(candidate.score),
                "@types": ", ".join(map(_type_name, candidate.types)),
            }
            for rank, candidate in enumerate(ranked)
            if form.admits(candidate)
        ]
        if resources:
            resource = resources if len(resources) > 1 else resources[0]
            surface_forms.append({"@name": mention.text, "@offset": offset, "resource": resource})
    return _annotation(form, surface_forms)


@router.get("/spot", openapi_extra=as_query(_Form))
@router.post("/spot", openapi_extra=as_body(_Form))
async def spot(request: Request) -> Response:
    """The mentions alone."""
    form, mentions, offsets = await _link(request)
    pairs = zip(mentions, offsets, strict=True)
    return _annotation(form, [{"@name": one.text, "@offset": offset} for one, offset in pairs])


async def _link(request: Request) -> tuple[_Form, list[Mention], list[str]]:
    form = await read_form(request, _Form)
    if form.url.strip():
        raise HTTPException(400, "this server fetches no url; send the page's text as text")
    if form.sparql.strip():
        raise HTTPException(400, "sparql filters are not supported; filter with types")
    if not form.text.strip():
        raise HTTPException(400, "text is missing or blank")
    units, document = request.app.state.settings.spotlight_offsets, Document(form.text)
    if form.spotter == "SpotXmlParser" or request.url.path.endswith("/disambiguate"):
        document = read_spots(form.text, units)
        form.text = document.text
    (mentions,) = await backend_of(request).link(_CALL, [document])
    offsets = Offsets(form.text, units)
    return form, mentions, [offsets.spelled(mention.start) for mention in mentions]


async def _candidates(request: Request, mentions: Sequence[Mention]) -> list[list[Candidate]]:
    """Return each mention's entity and runners-up. An untyped entity gets its mention's type."""
    backend, types = backend_of(request), {}
    if await backend.types():
        ids = list({mention.entity for mention in mentions if mention.entity})
        types = {entity.id: entity.types for entity in await backend.entities(ids) if entity}
    rankings: list[list[Candidate]] = []
    for one in mentions:
        if one.entity is None:
            rankings.append([])
            continue
        own = types.get(one.entity) or _TYPES_OF_KIND.get(one.type or "", ())
        best = Candidate(one.entity, one.label or "", one.score, one.text, types=own)
        rankings.append([best, *one.runners_up])
    return rankings


def _type_name(name: str) -> str:
    short = canonical_id(name).removeprefix(ONTOLOGY)
    return short if ":" in short else f"DBpedia:{short}"


def _share_of_next(ranked: Sequence[Candidate], rank: int) -> str:
    has_next = rank + 1 < len(ranked) and ranked[rank].score > 0
    return str(round(ranked[rank + 1].score / ranked[rank].score, 4) if has_next else 0.0)


def _annotation(form: _Form, surface_forms: list[Any]) -> Response:
    found = _unless_empty("surfaceForm", surface_forms)
    return json_response({"annotation": {"@text": form.text} | found})


def _unless_empty(key: str, items: list[Any]) -> dict[str, Any]:
    return {key: items} if items else {}
