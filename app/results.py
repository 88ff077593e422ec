"""The results that the public API returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from pivotlink import notebook
from pivotlink.alignment.runtime import on_all_cores
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.fields.matching import CONTRADICTS
from pivotlink.linker.fields.weighing import AGREEMENT, WORTH_SHOWING
from pivotlink.linker.mentions import Link
from pivotlink.linker.options import LinkOptions
from pivotlink.retriever.results import Ranking

_AT_ONCE = 20_000


class _Shown:
    """A result that a notebook shows as a table of its values."""

    def _repr_html_(self: Any) -> str:
        return notebook.facts(self.to_dict())


@dataclass(frozen=True)
class Entity(_Shown):
    """What the catalogue holds for one id."""

    id: str
    label: str
    description: str | None = None
    qid: str | None = None
    types: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    fields: dict[str, str] = field(default_factory=dict, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, which leaves out what is not known."""
        return {key: value for key, value in vars(self).items() if value}


@dataclass(frozen=True)
class Candidate(_Shown):
    """An entity that a mention may mean. `matched` is the label or alias that found it.

    `agreement` has "agrees", "contradicts" or "unknown" for each field that was given a value.
    """

    id: str
    label: str
    score: float
    matched: str
    description: str | None = None
    qid: str | None = None
    types: tuple[str, ...] = ()
    reasons: dict[str, Any] = field(default_factory=dict, compare=False)
    fields: dict[str, str] = field(default_factory=dict, hash=False)
    agreement: dict[str, str] = field(default_factory=dict, hash=False)
    decided: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form, which leaves out what is not known."""
        return {key: value for key, value in vars(self).items() if value or key == "score"}


class Retrieval(list[Candidate]):
    """A mention's candidates, best first. `pivots` is filled when an explanation is asked for.

    If it is `decided`, a person chose the first candidate, or that there is none.
    """

    def __init__(
        self,
        candidates: Iterable[Candidate] = (),
        pivots: Sequence[dict[str, Any]] = (),
        decided: bool = False,
    ) -> None:
        super().__init__(candidates)
        self.pivots, self.decided = list(pivots), decided

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        extras = {key: value for key, value in vars(self).items() if value}
        return {"candidates": [candidate.to_dict() for candidate in self]} | extras

    def _repr_html_(self) -> str:
        return notebook.table([candidate.to_dict() for candidate in self])


@dataclass(frozen=True)
class Mention(_Shown):
    """A span of a text and its entity, or None if the catalogue seems not to have it.

    Offsets are code points, end exclusive. `score` is the chance that `entity` is right, be it
    an id or None. `type` is PER, GPE, ORG, LOC, FAC or None. A `decided` answer is a person's.
    `fields` and `agreement` are the entity's, as in `Candidate`.
    """

    start: int
    end: int
    text: str
    entity: str | None
    label: str | None
    score: float
    type: str | None
    description: str | None = None
    runners_up: tuple[Candidate, ...] = ()
    pivots: tuple[dict[str, Any], ...] = field(default=(), compare=False)
    fields: dict[str, str] = field(default_factory=dict, hash=False)
    agreement: dict[str, str] = field(default_factory=dict, hash=False)
    decided: bool = False

    def to_dict(self) -> dict[str, Any]:
        """Return the JSON form."""
        record = vars(self) | {"runners_up": [candidate.to_dict() for candidate in self.runners_up]}
        optional = ("description", "runners_up", "pivots", "fields", "agreement", "decided")
        return {key: value for key, value in record.items() if value or key not in optional}


class Mentions(list[Mention]):
    """The mentions of a `text`, or with no text those of some names."""

    def __init__(self, mentions: Iterable[Mention] = (), text: str = "") -> None:
        super().__init__(mentions)
        self.text = text

    def _repr_html_(self) -> str:
        hidden = dict.fromkeys(["pivots"] if self.text else ["pivots", "start", "end"])
        records = [one.to_dict() | hidden | {"entity": one.entity or "no entity"} for one in self]
        table = notebook.table(records)
        spans = [(mention.start, mention.end, mention.label) for mention in self]
        return notebook.marked(self.text, spans) + table if self.text else table


def agreement_text(agreement: dict[str, str]) -> str:
    return ", ".join(map(" ".join, agreement.items()))


def unanswered(text: str, start: int, end: int) -> Mention:
    """Its score is 0, so that nobody takes it for a sure "no entity"."""
    return Mention(start, end, text[start:end], None, None, 0.0, None)


def describe_entities(catalogue: Catalogue, ids: Sequence[str]) -> list[Entity | None]:
    found = catalogue.find_entities(ids)
    numbers = np.array(list(found.values()), np.int64)
    catalogue.expect_names([names := catalogue.names_of(numbers)], with_words=False)
    catalogue.expect_texts([names])
    rows = _entity_rows(catalogue, numbers, catalogue.labels_of(numbers))
    entities = {
        asked: Entity(id_, label, description, qid, tuple(types), catalogue.aliases(number), own)
        for (asked, number), (id_, label, description, qid, types, own, _) in zip(
            found.items(), rows, strict=True
        )
    }
    return [entities.get(id_) for id_ in ids]


def describe_links(
    catalogue: Catalogue, texts: Iterable[str], links: Sequence[Link], options: LinkOptions
) -> list[Mention]:
    """`texts` has the text that each link's span is in."""
    mentions, count = [], options.runners_up
    described = describe(catalogue, [link.ranking.first(count + 1) for link in links])
    for text, link, found in zip(texts, links, described, strict=True):
        (start, end), kind = link.span, None if link.kind == "MISC" else link.kind
        score = round(link.confidence(options.threshold), 4)
        best = None if link.entity(options.threshold) is None else found.pop(0)
        id_, label, about = (best.id, best.label, best.description) if best else (None, None, None)
        others = tuple(one for one in found[:count] if _is_worth_showing(one))
        words, pivots = text[start:end], tuple(found.pivots)
        fields = (best.fields, best.agreement) if best else ({}, {})
        mentions.append(
            Mention(start, end, words, id_, label, score, kind, about, others, pivots, *fields)
        )
    return mentions


def _is_worth_showing(candidate: Candidate) -> bool:
    return candidate.score >= WORTH_SHOWING or CONTRADICTS in candidate.agreement.values()


def describe(catalogue: Catalogue, rankings: Sequence[Ranking]) -> list[Retrieval]:
    """Turn entity numbers into candidates, reading the catalogue for many of them at once."""
    if not rankings:
        return []
    entities = np.concatenate([ranking.entities for ranking in rankings])
    names = np.concatenate([ranking.names for ranking in rankings])
    rows = _entity_rows(catalogue, entities, names)
    retrievals = []
    for ranking in rankings:
        reasons = [dict(why) for why in ranking.reasons] or [{} for _ in ranking.scores]
        candidates = []
        for score, why, row in zip(ranking.scores.tolist(), reasons, rows, strict=False):
            id_, label, description, qid, types, fields, matched = row
            rounded, agreement = float(f"{score:.4g}"), why.pop(AGREEMENT, {})
            about = description, qid, tuple(types), why, fields, agreement
            candidates.append(Candidate(id_, label, rounded, matched, *about))
        retrievals.append(Retrieval(candidates, ranking.pivots))
    return retrievals


def _entity_rows(
    catalogue: Catalogue, entities: np.ndarray, names: np.ndarray
) -> Iterator[tuple[Any, ...]]:
    """Yield each entity's columns and fields, and the text of its name."""
    columns = ("id", "label", "description", "qid", "types")
    for part in (slice(at, at + _AT_ONCE) for at in range(0, len(entities), _AT_ONCE)):
        catalogue.expect_texts([names[part]], [own := entities[part]])
        cells = on_all_cores(partial(catalogue.field, entities=own), columns)
        yield from zip(*cells, catalogue.fields.of(own), catalogue.texts(names[part]), strict=True)
