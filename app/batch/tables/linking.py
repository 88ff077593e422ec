"""Link one column of a table, and write the same rows back with the answers beside them."""

import shutil
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import count, islice
from pathlib import Path
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from pivotlink.batch.answering import Answering
from pivotlink.batch.resuming.answers import LINKS, Answers
from pivotlink.batch.resuming.folder import Unfinished, unfinished
from pivotlink.batch.tables.comparing import (
    compared_columns,
    warn_of_idle_decisions,
    worded_columns,
)
from pivotlink.batch.tables.sampling import Sample
from pivotlink.batch.tables.source import SourceRow, SourceTable
from pivotlink.batch.tables.typed import write_parquet
from pivotlink.batch.tables.writers import LinkedRow, print_aligned, print_records, write_delimited
from pivotlink.linker.decisions import CONTEXT, LANG
from pivotlink.linker.documents import Name, check_name, field_columns
from pivotlink.linker.fields.columns import LARGE_CATALOGUE, chief_traits
from pivotlink.linker.fields.matching import CONTRADICTS
from pivotlink.linker.fields.pairing import field_named
from pivotlink.linker.options import ColumnKind, LinkOptions
from pivotlink.results import Mention
from pivotlink.runs.outcome import as_shown, for_the_record, link_outcome
from pivotlink.runs.recorder import current_recorder
from pivotlink.textio.errors import PARQUET, InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix
from pivotlink.textio.progress import log, progress

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", PARQUET)
BATCH_ROWS = 256


class Query(NamedTuple):
    """A blank cell is "". None, or a field that is left out, stands for having no such column."""

    name: str
    context: str | None
    lang: str | None
    fields: tuple[tuple[str, str], ...] = ()


class Settled(NamedTuple):
    """What a look at the whole table settles for every row. `sampling` has the rows that count."""

    compared: dict[int, str]
    context_places: list[int]
    kind: ColumnKind | None


class Queries:
    """Every row with what it asks: nothing if it is a title or a header, or has no usable name."""

    def __init__(
        self,
        source: SourceTable,
        column: str,
        context_columns: Sequence[str],
        lang_column: str | None,
        lang: str | None = None,
        match: Mapping[str, str] | None = None,
        by_name: bool = True,
        infer: bool = True,
    ) -> None:
        self._infer = infer
        self.source, self._lang, self._match, self._by_name = source, lang, match, by_name
        self.compared: dict[int, str] = {}
        self._name_place = source.places[column]
        self.context_places = [source.places[name] for name in context_columns]
        self._lang_place = source.places[lang_column] if lang_column else None
        self.refused = 0

    def pair_with(self, linker: Answering) -> None:
        """From now on, rows ask with the cells that the catalogue has fields for.

        Against a large catalogue, and with no context named, the other cells are the context.
        """
        own = [place for place in (self._name_place, self._lang_place) if place is not None]
        taken = [self.source.header[place] for place in own]
        self.compared = compared_columns(linker, self.source, self._match, self._by_name, taken)
        is_told = bool(self.context_places)
        self.context_places = [p for p in self.context_places if p not in self.compared]
        if self.infers(linker) and not is_told:
            self.context_places = worded_columns(self.source, {*own, *self.compared})
            if headings := [self.source.header[place] for place in self.context_places]:
                log.info("Taking as context: %s", ", ".join(headings))
        has = {CONTEXT: self.context_places, LANG: self._lang or self._lang_place is not None}
        warn_of_idle_decisions(linker, [*self.compared.values(), *filter(has.get, has)])

    def column_kind(self, linker: Answering, types: Sequence[str] = ()) -> ColumnKind:
        """Find the kind from rows spread over the whole table, so that every run finds the same."""
        sample = Sample(self._name_place)
        for row in self.source.body() if self.infers(linker) else ():
            sample.offer(row)
        if not (asked := [query for row in sample.rows() if (query := self._query(row, True))]):
            return ()
        names, contexts, langs, fields = zip(*asked, strict=True)
        columns = field_columns(fields)
        kind = linker.column_kind(names, langs, context=contexts, fields=columns, types=types)
        if traits := ", ".join(chief_traits(kind)):
            log.info("The column's entities tend to have: %s. --no-infer ignores that", traits)
        return kind

    def infers(self, linker: Answering) -> bool:
        return self._infer and linker.info.get("entities", 0) >= LARGE_CATALOGUE

    def __iter__(self) -> Iterator[tuple[SourceRow, Query | None]]:
        return ((row, self._query(row)) for row in self.source.rows())

    def _query(self, row: SourceRow, quiet: bool = False) -> Query | None:
        source, name = self.source, row.cell(self._name_place)
        repeats_header = [cell.strip() for cell in row.cells] == source.header
        if not name or row.line <= source.header_line or repeats_header:
            return None
        cells = list(map(row.cell, self.context_places))
        context = ", ".join(filter(None, cells)) if cells else None
        own_lang = None if self._lang_place is None else row.cell(self._lang_place)
        fields = tuple((field, row.cell(p)) for p, field in self.compared.items())
        try:
            check_name(Name(name, None, context, fields))
        except PivotlinkError as error:
            if not quiet:
                log.warning("%s", InputError(source.path, str(error), row.line))
                self.refused += 1
            return None
        return Query(name, context, own_lang or self._lang or own_lang, fields)


class TableRun:
    """One column's linking, be it for a file, a frame or an evaluation.

    A partition is given what was `settled` for its whole table.
    """

    def __init__(
        self,
        source: SourceTable,
        *,
        column: str,
        context_columns: Sequence[str] = (),
        lang_column: str | None = None,
        lang: str | None = None,
        runners_up: int = 2,
        match: Mapping[str, str] | None = None,
        no_match: bool = False,
        no_infer: bool = False,
        add: Sequence[str] = (),
        explain: bool = False,
        settled: Settled | None = None,
        **options: Any,
    ) -> None:
        _check_options(options)
        source.choose([column, *context_columns, *filter(None, [lang_column])])
        source.added, source.is_explained = list(dict.fromkeys(add)), explain
        self.queries = Queries(
            source, column, context_columns, lang_column, lang, match, not no_match, not no_infer
        )
        self._options: dict[str, Any] = options | {"runners_up": runners_up}
        self._settled = settled
        self.tally: Counter[str] = Counter()

    def check(self, linker: Answering) -> None:
        """Refuse wrong options before any row is at hand."""
        linker.link_names([], **self._options)

    def settle(self, linker: Answering) -> Settled:
        """Find how the rows are to be asked, unless that is known, and ask them so."""
        queries = self.queries
        for name in queries.source.added:
            field_named(name, [*linker.fields(), "description"])
        if self._settled is None:
            queries.pair_with(linker)
            is_ours = self._options.get("method", "default") == "default"
            kind = queries.column_kind(linker, self._options.get("types", ())) if is_ours else None
            self._settled = Settled(queries.compared, queries.context_places, kind)
        queries.compared, queries.context_places, _ = self._settled
        return self._settled

    def rows(
        self, open_linker: Callable[[], Answering], work: Unfinished | None = None
    ) -> Iterator[LinkedRow]:
        linker, options = open_linker(), self._options
        if (kind := self.settle(linker).kind) is not None:
            options = options | {"column_kind": kind}
        yield from _linked_rows(linker, self.queries, options, work, self.tally)

    def sum_up(self) -> None:
        sum_up(self.tally, self.queries.compared.values())


def link_table(
    open_linker: Callable[[], Answering],
    input_file: FilePath,
    *,
    encoding: str | None = None,
    sheet: str | None = None,
    output: FilePath | None = None,
    output_format: str | None = None,
    **options: Any,
) -> None:
    """Write the linked table to `output` or stdout. The index opens once all else is checked."""
    target = _checked_output(Path(output), output_format) if output and output != "-" else None
    source = SourceTable(input_file, named_columns(options), encoding, sheet)
    run = TableRun(source, **options)
    if target:
        with unfinished(target) as work:
            save(source, run.rows(open_linker, work), work.draft)
            _note_changes(source, target)
    else:
        _print(source, run.rows(open_linker), output_format)
    run.sum_up()
    refuse_blanks(run.queries.refused)


def named_columns(options: Mapping[str, Any]) -> list[str]:
    """Return the columns that a table must have, that of the names first."""
    named = [options["column"], *options.get("context_columns", ()), options.get("lang_column")]
    return list(filter(None, named))


def sum_up(tally: Counter[str], compared: Iterable[str]) -> None:
    log.info(f"{tally['linked']:,} row(s) linked, {tally['null']:,} with no entity")
    for field in compared:
        if ruled_out := tally[f"{CONTRADICTS} {field}"]:
            log.info(f"{field} ruled out a candidate in {ruled_out:,} row(s) with no entity")


def refuse_blanks(refused: int) -> None:
    if refused:
        raise PivotlinkError(f"{refused:,} row(s) left blank; the others were answered")


def save(source: SourceTable, rows: Iterator[LinkedRow], path: Path) -> None:
    """Write the rows in the format that `path` ends in."""
    suffix = path.suffix.lower()
    if suffix.startswith(".xls"):
        from pivotlink.batch.tables.workbooks import WorkbookWriter

        WorkbookWriter(source, suffix).write(rows, path)
        return
    if suffix == PARQUET:
        write_parquet(source, rows, path)
        return
    encoding = "utf-8-sig" if _needs_bom(source) else "utf-8"
    with path.open("w", encoding=encoding, newline="") as stream:
        write_delimited(source, rows, _delimiter(source, suffix), stream.write)


def _check_options(options: Iterable[str]) -> None:
    """Some of `link_names`' options take values, where a table has columns."""
    instead = {"context": "context_columns", "context_column": "context_columns", "fields": "match"}
    for name in options:
        if name != "method" and name not in LinkOptions.__dataclass_fields__:
            hint = f"; name the columns with {instead[name]}" if name in instead else ""
            raise PivotlinkError(f"a table has no option {name!r}{hint}")


def _linked_rows(
    linker: Answering,
    queries: Queries,
    options: dict[str, Any],
    work: Unfinished | None,
    tally: Counter[str],
) -> Iterator[LinkedRow]:
    recorder = current_recorder.get()
    # A resumed run must not reuse answers that were given for another kind of column.
    stamp = xxh3_64_intdigest(ascii(options.get("column_kind")).encode())
    asked_with = for_the_record(options) if recorder else options

    def ask(asked: list[tuple[Any, ...]]) -> list[list[Mention]]:
        names, contexts, langs, rows, _ = zip(*asked, strict=True)
        fields = field_columns(rows)
        linked = linker.link_names(names, langs, context=contexts, fields=fields, **asked_with)
        return [[one] for one in linked]

    answers, rows = Answers(linker, ask, LINKS, work), iter(queries)
    with progress("Linking", queries.source.height, "rows") as bar:
        while batch := list(islice(rows, BATCH_ROWS)):
            answered = iter(answers([(*query, stamp) for _, query in batch if query]))
            for row, query in batch:
                if not query:
                    yield LinkedRow(row, None)
                    continue
                (link,) = next(answered)
                tally["null" if link.entity is None else "linked"] += 1
                if link.entity is None:
                    said = (one.agreement.items() for one in link.runners_up)
                    tally.update({f"{verdict} {field}" for own in said for field, verdict in own})
                if recorder:
                    outcome = link_outcome(
                        "linking", row.line, query.lang or None, query.context or "", link
                    )
                    recorder.add(outcome._replace(span=None))
                    link = as_shown(link, options["runners_up"])
                yield LinkedRow(row, link)
            sys.stdout.flush()
            bar.update(len(batch))


def _print(source: SourceTable, rows: Iterator[LinkedRow], output_format: str | None) -> None:
    if output_format == "jsonl":
        print_records(source, rows)
    elif output_format == "table":
        print_aligned(source, rows)
    else:
        if (source.has_bom or not source.is_utf8) and not sys.stdout.isatty():
            sys.stdout.write("\ufeff")
        delimiter = _delimiter(source, ".csv") if output_format else source.delimiter or ","
        write_delimited(source, rows, delimiter, sys.stdout.write)


def _note_changes(source: SourceTable, target: Path) -> None:
    if not target.suffix.lower().startswith(".xls"):
        if not source.is_utf8 and target.suffix.lower() != PARQUET:
            log.info("%s is written in UTF-8, which can hold every label", target)
    elif target.exists() and source.path != "-" and target.samefile(source.path):
        _keep_original(target)


def _delimiter(source: SourceTable, suffix: str) -> str:
    if source.delimiter and suffix == format_suffix(source.path):
        return source.delimiter
    if suffix == ".tsv":
        return "\t"
    return (source.delimiter or ",").replace("\t", ",")


def _needs_bom(source: SourceTable) -> bool:
    """Excel reads UTF-8 only after a byte order mark, and its own plain CSV has none to keep."""
    from_excel = source.is_ascii and (source.newline == "\r\n" or source.delimiter == ";")
    return source.has_bom or not source.is_utf8 or from_excel


def _checked_output(path: Path, output_format: str | None) -> Path:
    suffix = path.suffix.lower()
    if suffix not in OUTPUT_SUFFIXES:
        raise PivotlinkError(f"--output {path} must end in one of {', '.join(OUTPUT_SUFFIXES)}")
    if output_format and f".{output_format}" != suffix:
        raise PivotlinkError(f"--format {output_format} goes to stdout, not to --output")
    return path


def _keep_original(path: Path) -> None:
    copies = (path.with_stem(f"{path.stem}.original-{number}") for number in count(1))
    kept = next(copy for copy in copies if not copy.exists())
    shutil.copy2(path, kept)
    log.info("The workbook as it was is kept in %s", kept)
