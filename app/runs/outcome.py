"""What is recorded of one mention, and the fields that hold it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Literal, NamedTuple

from pivotlink.linker.fields.matching import CONTRADICTS
from pivotlink.results import Candidate, Mention

RECORDED_CANDIDATES = 20

_CONTEXT_CHARS = 200
# A longer keyword could fail its document; this way it is only left unsearchable.
_KEYWORD = {"type": "keyword", "ignore_above": 2000}
_INTEGER, _FLOAT, _BOOLEAN = ({"type": kind} for kind in ("integer", "float", "boolean"))
_TEXT = {"type": "text", "fields": {"keyword": _KEYWORD}}

RUN_FIELDS: dict[str, Any] = {
    **dict.fromkeys(("run", "command", "method", "index", "generation"), _KEYWORD),
    "time": {"type": "date"},
    "number": {"type": "long"},
    **dict.fromkeys(("task", "input_id", "lang", "entity", "gold"), _KEYWORD),
    **dict.fromkeys(("mention", "label"), _TEXT),
    "context": {"type": "text"},
    **dict.fromkeys(("start", "end", "gold_rank"), _INTEGER),
    "score": _FLOAT,
    **dict.fromkeys(("gold_in_catalogue", "miss", "no_entity", "contradicted"), _BOOLEAN),
    "contradiction": {"properties": {"id": _KEYWORD, "fields": _KEYWORD}},
    "pivots": {
        "properties": {"source": _TEXT, "english": _TEXT, "weight": _FLOAT, "origin": _KEYWORD}
    },
    "candidates": {
        "properties": {"rank": _INTEGER, "id": _KEYWORD, "label": _TEXT, "score": _FLOAT}
    },
}

Task = Literal["retrieval", "linking", "end-to-end"]


class Verdict(NamedTuple):
    """How an answer compares with the gold entity, which is None for NIL."""

    gold: str | None
    gold_rank: int | None
    gold_in_catalogue: bool | None
    miss: bool


class Outcome(NamedTuple):
    """A keyword question has several `mentions`, each with its list of `candidates`.

    The answer is `link`, or without one the first candidate. `span` is a place in `context`.
    """

    task: Task
    input_id: object
    mentions: Sequence[str]
    lang: str | None
    context: str | None
    pivots: Sequence[dict[str, Any]] = ()
    candidates: Sequence[Sequence[Candidate]] = ()
    link: Mention | None = None
    span: tuple[int, int] | None = None
    verdict: Verdict | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that have a value."""
        candidates = [
            {"rank": rank, "id": found.id, "label": found.label, "score": found.score}
            for own in self.candidates
            for rank, found in enumerate(own[:RECORDED_CANDIDATES], 1)
        ]
        fields: dict[str, Any] = {
            "task": self.task,
            "input_id": None if self.input_id is None else str(self.input_id),
            "mention": self.mentions[0] if len(self.mentions) == 1 else list(self.mentions),
            "lang": (self.lang or "").strip().lower() or "unknown",
            "context": (self.context or "")[: 2 * _CONTEXT_CHARS],
            "pivots": list(self.pivots),
            "candidates": candidates,
        }
        if self.span and self.context:
            start, end = self.span
            around = self.context[max(start - _CONTEXT_CHARS, 0) : end + _CONTEXT_CHARS]
            fields |= {"start": start, "end": end, "context": around}
        if link := self.link:
            fields |= {"entity": link.entity, "label": link.label, "score": link.score}
            fields["no_entity"] = link.entity is None
        elif candidates:
            best = candidates[0]
            fields |= {"entity": best["id"], "label": best["label"], "score": best["score"]}
        fields |= _contradiction(chain(*self.candidates))
        if self.verdict:
            fields |= self.verdict._asdict()
        return {name: value for name, value in fields.items() if value not in (None, "", [])}


def _contradiction(candidates: Iterable[Candidate]) -> dict[str, Any]:
    """Describe the first candidate that the name suggests and one of the row's fields rules out."""
    for one in candidates:
        if against := [name for name, said in one.agreement.items() if said == CONTRADICTS]:
            return {"contradicted": True, "contradiction": {"id": one.id, "fields": against}}
    return {}


def link_outcome(task: Task, id_: object, lang: str | None, text: str, link: Mention) -> Outcome:
    label, span = link.label or "", (link.start, link.end)
    best = [Candidate(link.entity, label, link.score, label)] if link.entity is not None else []
    candidates = [*best, *link.runners_up]
    return Outcome(task, id_, [link.text], lang, text, link.pivots, [candidates], link, span)


def for_the_record(options: dict[str, Any]) -> dict[str, Any]:
    """Widen the options of linking, since a record holds more than the output shows."""
    return options | {"runners_up": RECORDED_CANDIDATES, "explain": True}


def as_shown(link: Mention, runners_up: int) -> Mention:
    """Take from a link what was asked for the record only."""
    others = tuple(replace(one, reasons={}) for one in link.runners_up[:runners_up])
    return replace(link, runners_up=others, pivots=())
