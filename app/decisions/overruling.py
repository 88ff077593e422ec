"""Puts decisions in the place of the model's answers, last, so that they change no other."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import pyarrow as pa

from pivotlink.decisions.keeping import labelled, stored_decisions, warn_of_gone
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.type_keys import type_key
from pivotlink.indexer.engines.store import Store
from pivotlink.linker.decisions import CONTEXT, LANG, Decision, Decisions
from pivotlink.linker.documents import Document, Name
from pivotlink.linker.types import implied_type
from pivotlink.results import Candidate, Mention, Retrieval, describe_entities, unanswered


class Overruler:
    """An index's decisions as they were when it was made. With no `store` there are none."""

    def __init__(self, store: Store | None, catalogue: Catalogue, last: Self | None = None) -> None:
        self._store, self._catalogue = store, catalogue
        self.revision = store.decisions.revision() if store else None
        stored = stored_decisions(store) if store and self.revision else []
        self.decisions = Decisions(labelled(catalogue, stored) if stored else ())
        self._gone: set[Decision] = {one for one in self.decisions.all if one.gone}
        if last is None or self._gone - last._gone:
            warn_of_gone(self.decisions.all)

    def is_current(self, catalogue: Catalogue) -> bool:
        revision = self._store.decisions.revision() if self._store else None
        return catalogue is self._catalogue and revision == self.revision

    def retrievals(
        self, names: Sequence[Name], found: Sequence[Retrieval], top: int
    ) -> list[Retrieval]:
        return [
            self._retrieval(decision, own, top) if decision else own
            for decision, own in zip(map(self._on_name, names), found, strict=True)
        ]

    def links(
        self, names: Sequence[Name], mentions: Sequence[Mention], runners_up: int
    ) -> list[Mention]:
        return [
            self._mention(decision, mention, runners_up)
            for decision, mention in zip(map(self._on_name, names), mentions, strict=True)
        ]

    def texts(
        self, documents: Sequence[Document], found: Sequence[list[Mention]], runners_up: int
    ) -> list[list[Mention]]:
        return [self._in_text(*pair, runners_up) for pair in zip(documents, found, strict=True)]

    def _in_text(
        self, document: Document, mentions: list[Mention], runners_up: int
    ) -> list[Mention]:
        around = {LANG: document.lang, CONTEXT: document.text}
        if document.spans is None:
            mentions = self._with_overlooked(document.text, around, mentions)
        return [
            self._mention(self.decisions.find(one.text, around), one, runners_up)
            for one in mentions
        ]

    def _on_name(self, name: Name) -> Decision | None:
        around = {LANG: name.lang, CONTEXT: name.context}
        return self.decisions.find(name.text, around | dict(name.fields))

    def _with_overlooked(
        self, text: str, around: Mapping[str, str | None], mentions: list[Mention]
    ) -> list[Mention]:
        """Add the decided names that were not spotted, or only in part. A longer mention stays."""
        mentions = sorted(mentions, key=lambda one: one.start)
        for start, end in self.decisions.spans_in(text):
            first = bisect_right(mentions, start, key=lambda one: one.end)
            last = bisect_left(mentions, end, key=lambda one: one.start)
            inside = mentions[first:last]
            is_free = all(start <= one.start and one.end <= end for one in inside)
            is_spotted = any((one.start, one.end) == (start, end) for one in inside)
            if is_free and not is_spotted and self.decisions.find(text[start:end], around):
                mentions[first:last] = [unanswered(text, start, end)]
        return mentions

    def _retrieval(self, decision: Decision, found: Retrieval, top: int) -> Retrieval:
        if (chosen := self._chosen(decision)) is None:
            return Retrieval((), found.pivots, decided=True)
        others = [one for one in found if one.id != chosen.id]
        for same in (one for one in found if one.id == chosen.id):  # it has its reasons
            chosen = replace(same, score=1.0, decided=True)
        return Retrieval([chosen, *others][:top], found.pivots, decided=True)

    def _mention(self, decision: Decision | None, mention: Mention, runners_up: int) -> Mention:
        if decision is None:
            return mention
        chosen = self._chosen(decision)
        id_, label, about = (chosen.id, chosen.label, chosen.description) if chosen else (None,) * 3
        if id_ == mention.entity:
            return replace(mention, score=1.0, decided=True)
        overruled = self._candidate(mention.entity, mention.score, agreement=mention.agreement)
        agreements = (one.agreement for one in mention.runners_up if one.id == id_)
        others = [one for one in (overruled, *mention.runners_up) if one and one.id != id_]
        return replace(
            mention,
            entity=id_,
            label=label,
            score=1.0,
            type=_kind(chosen) if chosen else None,
            description=about,
            runners_up=tuple(others[:runners_up]),
            fields=chosen.fields if chosen else {},
            agreement=next(agreements, {}),
            decided=True,
        )

    def _chosen(self, decision: Decision) -> Candidate | None:
        """A name whose entity has gone has none: the model's next best was passed over."""
        return self._candidate(decision.id, 1.0, decided=True)

    def _candidate(self, id_: str | None, score: float, **more: Any) -> Candidate | None:
        if id_ is None or (own := describe_entities(self._catalogue, [id_])[0]) is None:
            return None
        about = own.description, own.qid, own.types
        return Candidate(own.id, own.label, score, own.label, *about, fields=own.fields, **more)


def _kind(entity: Candidate) -> str | None:
    kind = implied_type(type_key(pa.array(entity.types, pa.string())).to_pylist())
    return None if kind == "MISC" else kind
