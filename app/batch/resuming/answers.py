"""Answers a long input batch by batch, without asking what this run or a broken one has asked."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import Any, Generic, NamedTuple, TypeVar

from cachetools import LRUCache
from xxhash import xxh3_128_digest

from pivotlink.batch.answering import Answering
from pivotlink.batch.resuming.conditions import INDEX_CONDITION, command_conditions
from pivotlink.batch.resuming.folder import Unfinished
from pivotlink.linker.decisions import Decisions
from pivotlink.linker.documents import Document
from pivotlink.results import Candidate, Mention, Retrieval
from pivotlink.textio.errors import PivotlinkError

REMEMBERED_BYTES = 12_000_000  # of JSON

_ENTRY_BYTES = 100
_Question = TypeVar("_Question", bound=tuple[Any, ...])
_Answer = TypeVar("_Answer")


class Codec(NamedTuple, Generic[_Answer]):
    """To and from what JSON holds, where a dataclass is an object."""

    dump: Callable[[_Answer], Any]
    load: Callable[[Any], _Answer]


class Answers(Generic[_Question, _Answer]):
    """Recent answers are held in memory, and with `work` all of them on disk."""

    def __init__(
        self,
        linker: Answering,
        ask: Callable[[list[_Question]], Sequence[_Answer]],
        codec: Codec[_Answer],
        work: Unfinished | None,
    ) -> None:
        self._linker, self._ask, self._codec, self._work = linker, ask, codec, work
        self._generation = linker.info["generation"]
        self._decisions = Decisions(linker.decisions() if "decisions" in linker.info else ())
        self._on_texts = xxh3_128_digest(ascii(self._decisions.all).encode()).hex()
        self._recent: LRUCache[bytes, tuple[_Answer, int]]
        self._recent = LRUCache(REMEMBERED_BYTES, itemgetter(1))
        if work:
            work.begin(command_conditions() | {INDEX_CONDITION: self._generation})

    def __call__(self, questions: Sequence[_Question]) -> list[_Answer]:
        keys = list(map(self._key, questions))
        distinct = dict(zip(keys, questions, strict=True))
        found = {key: known for key in distinct if (known := self._known(key)) is not None}
        if new := [key for key in distinct if key not in found]:
            found.update(zip(new, self._ask([distinct[key] for key in new]), strict=True))
            self._check_generation()
            stored = {
                key: json.dumps(self._codec.dump(found[key]), default=vars).encode() for key in new
            }
            if self._work:
                self._work.keep(stored.items())
            for key in new:
                self._remember(key, found[key], stored[key])
        return [found[key] for key in keys]

    def _key(self, question: _Question) -> bytes:
        """A question is asked again once a decision that may bear on it has changed."""
        is_text = isinstance(question, Document)
        decided = self._on_texts if is_text else self._decisions.on(question[0])
        return xxh3_128_digest(ascii((*question, decided)).encode())

    def _known(self, key: bytes) -> _Answer | None:
        if recent := self._recent.get(key):
            return recent[0]
        if not (self._work and (stored := self._work.find(key))):
            return None
        answer = self._codec.load(json.loads(stored))
        self._remember(key, answer, stored)
        return answer

    def _remember(self, key: bytes, answer: _Answer, stored: bytes) -> None:
        if (size := len(stored) + _ENTRY_BYTES) <= self._recent.maxsize:
            self._recent[key] = answer, size

    def _check_generation(self) -> None:
        if (generation := self._linker.info["generation"]) == self._generation:
            return
        if self._work:
            raise PivotlinkError(
                "the index was replaced during this run, and its answers would be mixed with "
                f"the old one's; delete {self._work.folder} if it is there, and start again"
            )
        self._generation = generation
        self._recent.clear()


def _candidates(stored: list[dict[str, Any]]) -> tuple[Candidate, ...]:
    return tuple(replace(Candidate(**own), types=tuple(own["types"])) for own in stored)


def _mention(stored: dict[str, Any]) -> Mention:
    return replace(Mention(**stored), runners_up=_candidates(stored["runners_up"]))


RETRIEVALS = Codec[Retrieval](
    lambda found: [found, found.pivots, found.decided],
    lambda stored: Retrieval(_candidates(stored[0]), *stored[1:]),
)
LINKS = Codec[list[Mention]](list, lambda stored: list(map(_mention, stored)))
