"""The linker's batch methods, in the form that the batcher takes."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pivotlink.api import Linker
from pivotlink.linker.documents import Document
from pivotlink.options import THRESHOLD
from pivotlink.results import Entity, Mention, Retrieval

# Running text of this length takes about as long as one mention.
_CHARACTERS_A_MENTION = 30


class Name(NamedTuple):
    text: str
    lang: str | None = None
    context: str | None = None

    @property
    def cost(self) -> float:
        return max(1, (len(self.text) + len(self.context or "")) / _CHARACTERS_A_MENTION)


@dataclass(frozen=True)
class Retrieve:
    top: int = 10
    method: str = "default"
    types: tuple[str, ...] = ()
    explain: bool = False

    def cost(self, item: Name) -> float:
        return item.cost * max(1, self.top / (20 if self.explain else 200))

    def run(self, linker: Linker, items: Sequence[Name]) -> list[Retrieval]:
        texts, langs, contexts = zip(*items, strict=True)
        return linker.retrieve_batch(texts, langs, context=contexts, **vars(self))


@dataclass(frozen=True)
class _LinkOptions:
    threshold: float = THRESHOLD
    runners_up: int = 0
    types: tuple[str, ...] = ()
    classes: bool = False


class LinkNames(_LinkOptions):
    def cost(self, item: Name) -> float:
        return item.cost

    def run(self, linker: Linker, items: Sequence[Name]) -> list[Mention]:
        texts, langs, contexts = zip(*items, strict=True)
        return linker.link_names(texts, langs, context=contexts, **vars(self))


class LinkTexts(_LinkOptions):
    def cost(self, item: Document) -> float:
        return max(1, len(item.text) / _CHARACTERS_A_MENTION, len(item.spans or ()))

    def run(self, linker: Linker, items: Sequence[Document]) -> list[list[Mention]]:
        texts, langs, spans, _ = zip(*items, strict=True)
        return linker.link_batch(texts, langs, spans=spans, **vars(self))


@dataclass(frozen=True)
class LookUp:
    def cost(self, item: str) -> float:
        return 0.05

    def run(self, linker: Linker, items: Sequence[str]) -> list[Entity | None]:
        return linker.entities(items)
