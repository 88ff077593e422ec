"""Links every partition of one table alike, in whichever process it is called."""

import sys
from collections.abc import Mapping
from contextlib import suppress
from copy import copy
from typing import Any, Protocol, Self

import pyarrow as pa
from tenacity import Retrying, retry_if_exception, stop_after_attempt, wait_chain, wait_fixed

from pivotlink.alignment.runtime import limit_cores
from pivotlink.batch.answering import Answering
from pivotlink.batch.partitions.views import Held, numbered
from pivotlink.batch.tables.frames import by_headings, opened_frame
from pivotlink.batch.tables.linking import Settled, TableRun
from pivotlink.batch.tables.sampling import excerpt
from pivotlink.batch.tables.source import SourceTable
from pivotlink.batch.tables.typed import new_columns
from pivotlink.batch.tables.writers import LinkedRow
from pivotlink.indexer.engines.store import IndexReplaced
from pivotlink.linker.decisions import Decision
from pivotlink.textio.errors import EngineError, InputError, PivotlinkError
from pivotlink.textio.tables.frames import Frame, with_columns

RETRY_PAUSES = (2, 10, 30)  # a cluster takes a while to route around a lost node


class Versioned(Answering, Protocol):
    def as_of(self, generation: str, decisions: list[Decision]) -> Answering: ...


class TableLinker:
    """Call it on each partition. It keeps to one version of the index, and one reading of them.

    `columns` names the new columns, each with its type: "string" or "double".
    """

    def __init__(
        self,
        linker: Versioned,
        sample: SourceTable,
        options: Mapping[str, Any],
        settled: Settled | None = None,
    ) -> None:
        self._linker, self._options = linker, dict(options)
        self.generation, self.decisions = linker.info["generation"], linker.decisions()
        self.header, self._name = sample.header, str(sample.path)
        run = TableRun(sample, settled=settled, **self._options)
        run.check(linker)
        self.settled = run.settle(self._pinned())
        self.depends_on_rows = bool(self.settled.compared) or run.queries.infers(linker)
        self._name_place = sample.places[options["column"]]
        self.blank: pa.Table = new_columns(sample, [])
        self.columns = {field.name: str(field.type) for field in self.blank.schema}

    def __call__(self, frame: Frame) -> Frame:
        with opened_frame(frame, self._options["column"]) as source:
            added = new_columns(source, self.answer(source)[1])
        return with_columns(frame, added)

    def answer(self, source: SourceTable) -> tuple[TableRun, list[LinkedRow]]:
        """Link a partition, and do so again if the search server fails it."""
        if source.header != self.header:
            raise InputError(source.path, f"its columns are not those of {self._name}")
        _keep_to_workers_cores()

        def attempt() -> tuple[TableRun, list[LinkedRow]]:
            run = TableRun(source, settled=self.settled, **self._options)
            return run, list(run.rows(self._pinned))

        try:
            return Retrying(
                retry=retry_if_exception(_may_pass),
                stop=stop_after_attempt(len(RETRY_PAUSES) + 1),
                wait=wait_chain(*map(wait_fixed, RETRY_PAUSES)),
                reraise=True,
            )(attempt)
        except IndexReplaced:
            raise PivotlinkError(
                "the index was built again or updated during this job, and its answers would be "
                "mixed with the old one's; start the job afresh"
            ) from None

    def excerpt_of(self, frame: object) -> list[list[str]]:
        with opened_frame(frame, self._options["column"]) as source:
            return excerpt(source.body(), self._name_place, len(self.header))

    def merged(self, *excerpts: list[list[str]]) -> list[list[str]]:
        rows = numbered(row for one in excerpts for row in one)
        return excerpt(rows, self._name_place, len(self.header))

    def settled_by(self, rows: list[list[str]]) -> Self:
        """Return one that reads the table as its excerpt says."""
        other, table = copy(self), Held(self._name, self.header, numbered(rows))
        other.settled = TableRun(table, **self._options).settle(self._pinned())
        return other

    def _pinned(self) -> Answering:
        return self._linker.as_of(self.generation, self.decisions)


def for_frames(
    linker: Versioned, sample: object, column: object, options: Mapping[str, Any]
) -> TableLinker:
    named = by_headings({"column": column, **options})
    with opened_frame(sample, named["column"]) as source:
        return TableLinker(linker, source, named)


def _may_pass(error: BaseException) -> bool:
    is_refusal = isinstance(error, IndexReplaced) or getattr(error, "status", 500) < 429
    return isinstance(error, EngineError) and not is_refusal


def _keep_to_workers_cores() -> None:
    """A Dask worker has as many cores as it has threads."""
    if distributed := sys.modules.get("distributed"):
        with suppress(ValueError):  # this is no worker
            limit_cores(distributed.get_worker().state.nthreads)
