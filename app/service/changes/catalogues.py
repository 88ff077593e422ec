"""The catalogues that were built from the page: ordinary indexes, in folders with random names."""

import asyncio
import re
import secrets
import shutil
from contextlib import suppress
from pathlib import Path
from typing import Any

from cachetools import LRUCache
from fastapi import HTTPException

from pivotlink.api import Linker
from pivotlink.decisions.keeping import listed_decisions
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.index.building import build_index
from pivotlink.service.backend import Backend
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.forks import delaying_forks

MOST_KEPT = 20

_MOST_OPEN = 3
_ID = re.compile(r"[0-9a-f]{16}")


class Catalogues:
    def __init__(self, folder: Path, served: Backend) -> None:
        self._folder, self._served = folder, served
        self._open: LRUCache[str, Backend] = LRUCache(_MOST_OPEN)
        self._opening = asyncio.Lock()

    def listed(self) -> list[dict[str, Any]]:
        found = []
        for id_ in self._ids():
            with suppress(PivotlinkError):  # one that is being built or deleted
                found.append(self.described(id_))
        return sorted(found, key=lambda one: one["built"], reverse=True)

    def described(self, id_: str) -> dict[str, Any]:
        manifest = open_store(self._folder / id_).manifest()
        name = ", ".join(manifest["sources"])
        return {"id": id_, "name": name} | {key: manifest[key] for key in ("entities", "built")}

    async def backend(self, id_: str) -> Backend:
        """Return a catalogue's backend, on its newest build and decisions."""
        place = self._place(id_)
        async with self._opening:
            if (backend := self._open.get(id_)) is None:
                linker = await asyncio.to_thread(Linker.open, place)
                backend = self._open[id_] = self._served.beside(linker)
        await asyncio.to_thread(backend.linker.refresh)
        return backend

    def build(self, table: FilePath, options: SourceOptions, replaced: str | None) -> str:
        """Index a table with the served index's model, and return the catalogue's id."""
        if replaced is None and len(self.listed()) >= MOST_KEPT:
            raise HTTPException(409, f"this server keeps {MOST_KEPT} catalogues; delete one first")
        place = self._folder / secrets.token_hex(8) if replaced is None else self._place(replaced)
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            cause = f"the server cannot write to its folder of catalogues ({error.strerror})"
            raise PivotlinkError(f"{cause}; name another with --catalogues DIR") from None
        self._remove_unfinished()
        with delaying_forks():
            build_index([table], place, options, self._served.linker.model)
        listed_decisions(open_store(place))  # which warns of those whose entity is gone
        return place.name

    async def delete(self, id_: str) -> None:
        place = self._place(id_)
        async with self._opening:
            self._open.pop(id_, None)
            await asyncio.to_thread(shutil.rmtree, place)

    def _remove_unfinished(self) -> None:
        """Claiming a place clears what a killed build left, and fails if one is running."""
        for place in self._folder.glob("*/"):
            if _ID.fullmatch(place.name) and not _is_index(place):
                with suppress(PivotlinkError, OSError):
                    with open_store(place).building():
                        pass
                    place.rmdir()

    def _place(self, id_: str) -> Path:
        if id_ not in self._ids():
            raise HTTPException(404, "this server has no such catalogue; build it again")
        return self._folder / id_

    def _ids(self) -> list[str]:
        """The served index is left out, should its owner have named one of these with --index."""
        served = Path(self._served.linker.where or "").resolve()
        return [
            place.name
            for place in self._folder.glob("*/")
            if _ID.fullmatch(place.name) and place.resolve() != served and _is_index(place)
        ]


def _is_index(place: Path) -> bool:
    """The owner's folder may hold other things, which are not ours to delete."""
    with suppress(PivotlinkError):
        return bool(open_store(place).manifest())
    return False
