"""What a long run needs of a `Linker`, whose own methods start such runs."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol

from pivotlink.linker.decisions import Decision
from pivotlink.linker.options import ColumnKind
from pivotlink.results import Entity, Mention, Retrieval


class Answering(Protocol):
    @property
    def info(self) -> dict[str, Any]: ...

    def decisions(self) -> list[Decision]: ...

    def fields(self) -> list[str]: ...

    def field_kind(self, field: str, values: Iterable[str] = ()) -> tuple[str, bool]: ...

    def entities(self, ids: Iterable[str]) -> list[Entity | None]: ...

    def retrieve_batch(self, mentions: Iterable[str], *, top: int) -> list[Retrieval]: ...

    def column_kind(self, names: Any, lang: Any = None, **options: Any) -> ColumnKind: ...

    def link_names(self, names: Any, lang: Any = None, **options: Any) -> Sequence[Mention]: ...
