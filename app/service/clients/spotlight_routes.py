"""DBpedia Spotlight's routes. Every leaf is a string, and an empty list is left out."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from fastapi import APIRouter, HTTPException, Request, Response
from pydantic import BaseModel, Field

from pivotlink.indexer.sources.iris import ONTOLOGY, RESOURCE, canonical_id
from pivotlink.linker.documents import Document
from pivotlink.results import Candidate, Mention
from pivotlink.service.backend import backend_of
from pivotlink.service.calls import LinkTexts
from pivotlink.service.clients.forms import form_route, read_form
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


class _Spot(NamedTuple):
    name: str
    offset: str
    ranked: list[Candidate]  # its entity and the runners-up


@form_route(router, "/annotate", _Form)
@form_route(router, "/disambiguate", _Form)
async def annotate(request: Request) -> Response:
    """Each mention with its entity. /disambiguate takes them as SpotXmlParser does."""
    form, spots = await _link(request)
    resources = [
        {
            "@URI": iri_of(ranked[0].id, request.app.state.settings.iri_prefix),
            "@support": "0",
            "@types": ",".join(map(_type_name, ranked[0].types)),
            "@surfaceForm": name,
            "@offset": offset,
            "@similarityScore": str(ranked[0].score),
            "@percentageOfSecondRank": _share_of_next(ranked, 0),
        }
        for name, offset, ranked in spots
        if ranked and form.admits(ranked[0])
    ]
    echoed = ("text", "confidence", "support", "types", "sparql", "policy")
    answer = {f"@{name}": str(getattr(form, name)) for name in echoed}
    return json_response(answer | ({"Resources": resources} if resources else {}))


@form_route(router, "/candidates", _Form)
async def candidates(request: Request) -> Response:
    """Each mention with the candidates that reach the confidence: an object, or a list."""
    form, spots = await _link(request)
    prefix, surface_forms = request.app.state.settings.iri_prefix, []
    for name, offset, ranked in spots:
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
            surface_forms.append({"@name": name, "@offset": offset, "resource": resource})
    return _annotation(form, surface_forms)


@form_route(router, "/spot", _Form)
async def spot(request: Request) -> Response:
    """The mentions alone."""
    form, spots = await _link(request)
    return _annotation(form, [{"@name": name, "@offset": offset} for name, offset, _ in spots])


async def _link(request: Request) -> tuple[_Form, list[_Spot]]:
    form, backend = await read_form(request, _Form), backend_of(request)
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
    (mentions,) = await backend.link(_CALL, [document])
    offsets, types = Offsets(form.text, units), {}
    if await backend.types():
        ids = list({mention.entity for mention in mentions if mention.entity})
        types = {entity.id: entity.types for entity in await backend.entities(ids) if entity}
    return form, [_Spot(m.text, offsets.spelled(m.start), _ranked(m, types)) for m in mentions]


def _ranked(mention: Mention, types: dict[str, tuple[str, ...]]) -> list[Candidate]:
    """An entity that has no types in the catalogue gets its mention's."""
    if mention.entity is None:
        return []
    own = types.get(mention.entity) or _TYPES_OF_KIND.get(mention.type or "", ())
    best = Candidate(mention.entity, mention.label or "", mention.score, mention.text, types=own)
    return [best, *mention.runners_up]


def _type_name(name: str) -> str:
    short = canonical_id(name).removeprefix(ONTOLOGY)
    return short if ":" in short else f"DBpedia:{short}"


def _share_of_next(ranked: Sequence[Candidate], rank: int) -> str:
    has_next = rank + 1 < len(ranked) and ranked[rank].score > 0
    return str(round(ranked[rank + 1].score / ranked[rank].score, 4) if has_next else 0.0)


def _annotation(form: _Form, surface_forms: list[Any]) -> Response:
    found = {"surfaceForm": surface_forms} if surface_forms else {}
    return json_response({"annotation": {"@text": form.text, **found}})
