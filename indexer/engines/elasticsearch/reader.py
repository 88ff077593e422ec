"""Asking one generation on a server for the parts of its catalogue that a batch needs."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from pivotlink.indexer.engines.elasticsearch.alias import indices, unless_replaced
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.elasticsearch.mapping import IS_ENTITY
from pivotlink.indexer.engines.elasticsearch.pages import PagedTable, read_rows
from pivotlink.indexer.engines.query import MAX_TOP
from pivotlink.indexer.engines.store import damaged


class ServerReader:
    """The `Remote` of a server."""

    def __init__(
        self,
        connection: Connection,
        generation: str,
        tables: Mapping[str, PagedTable],
        kept: Path,
        download: Callable[[str], Path],
    ) -> None:
        self._connection, self._generation, self._tables = connection, generation, tables
        self._names, self._companion = indices(connection, generation)
        self.kept, self._download = kept, download

    def rows(self, table: str, numbers: np.ndarray) -> list[bytes]:
        with unless_replaced(self._connection, self._generation):
            return read_rows(self._connection, self._companion, self._tables[table], numbers)

    def documents(self, names: Sequence[int]) -> list[dict[str, Any]]:
        found: dict[int, dict[str, Any]] = {}
        for start in range(0, len(names), MAX_TOP):
            part = list(names[start : start + MAX_TOP])
            hits = self._hits("_source", {"terms": {"name": part}}, size=len(part), sort=["_doc"])
            found |= {hit["name"]: hit for hit in hits}
        if not found.keys() >= set(names):
            raise damaged(self._connection.url, "some of its documents are missing")
        return [found[name] for name in names]

    def entities_with(self, field: str, value: str, as_start: bool = False) -> Iterator[np.ndarray]:
        wanted = {"prefix" if as_start else "term": {field: value}}
        page: dict[str, Any] = {"size": MAX_TOP, "sort": ["entity"], "stored_fields": "_none_"}
        while keys := self._hits("sort", wanted, IS_ENTITY, **page):
            yield np.ravel(keys)
            if len(keys) < MAX_TOP:
                return
            page["search_after"] = keys[-1]

    def side_file(self, name: str) -> Path:
        return self._download(name)

    def _hits(self, part: str, *filters: Mapping[str, Any], **body: Any) -> list[Any]:
        body["query"] = {"bool": {"filter": list(filters)}}
        with unless_replaced(self._connection, self._generation):
            return [hit[part] for hit in self._connection.hits(self._names, body, part)]
