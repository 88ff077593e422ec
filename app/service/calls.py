"""The linker's batch methods, in the form that the batcher takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, Protocol, TypeVar

from pivotlink.api import Linker
from pivotlink.linker.documents import Document, Name, field_columns
from pivotlink.linker.options import LinkOptions
from pivotlink.results import Entity, Mention, Retrieval
from pivotlink.service.settings import LIMITS

# Running text of this length takes about as long as one mention.
_CHARACTERS_A_MENTION = 30

_Item = TypeVar("_Item", contravariant=True)
_Result = TypeVar("_Result", covariant=True)


class Call(Protocol[_Item, _Result]):
    """A batch method of the linker with its options. Equal calls can share a turn."""

    def cost(self, item: _Item) -> float: ...

    def run(self, linker: Linker, items: Sequence[_Item]) -> Sequence[_Result]: ...


def _cost(name: Name) -> float:
    return max(1, (len(name.text) + len(name.context or "")) / _CHARACTERS_A_MENTION)


@dataclass(frozen=True)
class Retrieve:
    top: int = field(default=10, metadata={"ge": 1, "le": LIMITS.top})
    method: Literal["default", "paper"] = "default"
    types: tuple[str, ...] = ()
    explain: bool = False

    def cost(self, item: Name) -> float:
        return _cost(item) * max(1, self.top / (20 if self.explain else 200))

    def run(self, linker: Linker, items: Sequence[Name]) -> list[Retrieval]:
        texts, langs, contexts, rows = zip(*items, strict=True)
        fields = field_columns(rows)
        return linker.retrieve_batch(texts, langs, context=contexts, fields=fields, **vars(self))


class LinkNames(LinkOptions):
    def cost(self, item: Name) -> float:
        return _cost(item)

    def run(self, linker: Linker, items: Sequence[Name]) -> list[Mention]:
        texts, langs, contexts, rows = zip(*items, strict=True)
        fields = field_columns(rows)
        return linker.link_names(texts, langs, context=contexts, fields=fields, **vars(self))


class LinkTexts(LinkOptions):
    def cost(self, item: Document) -> float:
        return max(1, len(item.text) / _CHARACTERS_A_MENTION, len(item.spans or ()))

    def run(self, linker: Linker, items: Sequence[Document]) -> list[list[Mention]]:
        texts, langs, spans, *_ = zip(*items, strict=True)
        return linker.link_batch(texts, langs, spans=spans, **vars(self))


@dataclass(frozen=True)
class LookUp:
    def cost(self, item: str) -> float:
        return 0.05

    def run(self, linker: Linker, items: Sequence[str]) -> list[Entity | None]:
        return linker.entities(items)
