"""The linker as every route sees it: awaited, batched, and kept on the newest index."""

import asyncio
from collections.abc import Sequence
from typing import TypeVar

from fastapi import Request

from pivotlink.api import Linker
from pivotlink.linker.documents import Document, Name, check_document
from pivotlink.results import Entity, Mention, Retrieval
from pivotlink.retriever.retriever import check_mention
from pivotlink.service.batching import Batcher, is_outage
from pivotlink.service.calls import Call, LinkNames, LinkTexts, LookUp, Retrieve
from pivotlink.service.settings import LIMITS
from pivotlink.service.workers import Worker
from pivotlink.textio.errors import EngineError, PivotlinkError
from pivotlink.textio.progress import log

CATALOGUE_HEADER = "Pivotlink-Catalogue"
# A text is linked whole. Past these sizes that would keep others waiting, so it is done apart.
SHORT_CHARACTERS, SHORT_SPANS = 10_000, 500

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Backend:
    def __init__(self, linker: Linker, workers: Sequence[Worker], long: Sequence[Worker]) -> None:
        self.linker = linker
        self._short, self._long = Batcher(linker, workers), Batcher(linker, long)
        self._trouble: Exception | None = None

    @property
    def depth(self) -> int:
        return self._short.depth + self._long.depth

    def beside(self, linker: Linker) -> "Backend":
        """Return a backend for another index, which needs no further process."""
        return Backend(linker, [Worker()], self._long.workers)

    def close(self) -> None:
        for worker in (*self._short.workers, *self._long.workers):
            worker.close()

    async def retrieve(self, call: Retrieve, names: Sequence[Name]) -> list[Retrieval]:
        if call.top * len(names) > LIMITS.candidates:
            raise PivotlinkError(
                f"a request may ask for {LIMITS.candidates:,} candidates in all; "
                "send fewer mentions or lower top"
            )
        return await self._submit(call, _checked(names))

    async def link_names(self, call: LinkNames, names: Sequence[Name]) -> list[Mention]:
        return await self._submit(call, _checked(names))

    async def link(self, call: LinkTexts, documents: Sequence[Document]) -> list[list[Mention]]:
        _check_documents(documents)
        return await self._submit(call, documents, any(map(_is_long, documents)))

    async def entities(self, ids: Sequence[str]) -> list[Entity | None]:
        return await self._submit(LookUp(), ids)

    async def ids_starting_with(self, start: str, most: int) -> list[str]:
        return await asyncio.to_thread(self.linker.ids_starting_with, start, most)

    async def types(self) -> dict[str, int]:
        return await asyncio.to_thread(self.linker.types)

    def check_engine(self) -> None:
        """Refuse at once during an outage, where each call would wait out its own retries."""
        if is_outage(self._trouble):
            raise EngineError(str(self._trouble))

    def warm_up(self) -> None:
        """Load what the first request would otherwise wait for."""
        turn = LinkTexts(), self.linker, [Document("Wir fahren nach Köln.")]
        for started in [worker.start(*turn) for worker in self._short.workers]:
            started.result()
        self.linker.types()

    async def follow_index(self, seconds: float) -> None:
        """Move to each new build, and notice when an outage starts and ends."""
        while True:
            await asyncio.sleep(seconds)
            known = self._trouble
            try:
                if await asyncio.to_thread(self.linker.refresh):
                    await asyncio.to_thread(self.warm_up)
                    log.info("Now serving the index's newest version")
            except Exception as error:  # whatever it is, the open index may still serve
                self._note(error)
                continue
            if self._trouble is known:  # a request may have failed since this check began
                if is_outage(known):
                    log.info("The index can be reached again")
                self._trouble = None

    async def _submit(
        self, call: Call[_Item, _Result], items: Sequence[_Item], is_long: bool = False
    ) -> list[_Result]:
        self.check_engine()
        try:
            return await (self._long if is_long else self._short).submit(call, items)
        except EngineError as error:
            self._note(error)
            raise

    def _note(self, error: Exception) -> None:
        if str(error) != str(self._trouble):
            log.warning("%s", error)
        self._trouble = error


def backend_of(request: Request) -> Backend:
    """Return the served index's, unless the request has chosen a built catalogue."""
    return getattr(request.state, "backend", request.app.state.backend)


def _is_long(document: Document) -> bool:
    return len(document.text) > SHORT_CHARACTERS or len(document.spans or ()) > SHORT_SPANS


def _checked(names: Sequence[Name]) -> Sequence[Name]:
    for name in names:
        check_mention(name.text)
    return names


def _check_documents(documents: Sequence[Document]) -> None:
    if sum(len(document.text) for document in documents) > LIMITS.text_characters:
        raise PivotlinkError(
            f"a request may have {LIMITS.text_characters:,} characters of text; send it in parts"
        )
    if sum(len(document.spans or ()) for document in documents) > LIMITS.spans:
        raise PivotlinkError(f"a request may have {LIMITS.spans:,} spans; send it in parts")
    for number, document in enumerate(documents, 1):
        try:
            check_document(document)
        except PivotlinkError as error:
            raise PivotlinkError(f"text {number}: {error}") from None
