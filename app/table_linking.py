"""Link one column of a table, and write the same rows back with the answers beside them."""

import os
import shutil
import sys
import uuid
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import count, islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from cachetools import LRUCache

from pivotlink import defaults
from pivotlink.linker.documents import check_document, in_context
from pivotlink.retriever.retriever import check_mention
from pivotlink.table_source import SourceRow, SourceTable
from pivotlink.table_writers import LinkedRow, print_aligned, print_records, write_delimited
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, format_suffix
from pivotlink.textio.progress import log, progress

if TYPE_CHECKING:
    from pivotlink.api import Linker
    from pivotlink.results import Mention
    from pivotlink.session import AnyMethod

OUTPUT_SUFFIXES = (".csv", ".tsv", ".xlsx")
BATCH_ROWS = 256
REMEMBERED_ANSWERS = 20_000


class _Query(NamedTuple):
    name: str
    context: str
    lang: str | None


def link_table(
    open_linker: "Callable[[], Linker]",
    input_file: FilePath,
    *,
    column: str,
    context_columns: Sequence[str] = (),
    lang_column: str | None = None,
    lang: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    output: FilePath | None = None,
    output_format: str | None = None,
    threshold: float = defaults.THRESHOLD,
    runners_up: int = 2,
    types: Sequence[str] = (),
    classes: bool = False,
    method: "AnyMethod" = "default",
) -> None:
    """Write the linked table to `output` or stdout. The index opens once all else is checked."""
    target = _checked_output(Path(output), output_format) if output and output != "-" else None
    columns = [column, *context_columns, *filter(None, [lang_column])]
    source = SourceTable(input_file, columns, encoding, sheet)
    answers = _Answers(source, column, context_columns, lang_column, lang)
    rows = answers.rows(
        open_linker,
        threshold=threshold,
        runners_up=runners_up,
        types=types,
        classes=classes,
        method=method,
    )
    if target:
        _save(source, rows, target)
    else:
        _print(source, rows, output_format)
    tally = answers.tally
    log.info(f"{tally['linked']:,} row(s) linked, {tally['null']:,} with no entity")
    if tally["refused"]:
        raise PivotlinkError(f"{tally['refused']:,} row(s) left blank; the others were answered")


class _Answers:
    """Links the rows batch by batch, and a repeated row only once."""

    def __init__(
        self,
        source: SourceTable,
        column: str,
        context_columns: Sequence[str],
        lang_column: str | None,
        lang: str | None,
    ) -> None:
        self._source, self._lang = source, lang
        self._name_place = source.places[column]
        self._context_places = [source.places[name] for name in context_columns]
        self._lang_place = source.places[lang_column] if lang_column else None
        self.tally: Counter[str] = Counter()

    def rows(self, open_linker: "Callable[[], Linker]", **settings: Any) -> Iterator[LinkedRow]:
        linker, rows = open_linker(), self._source.rows()
        known: LRUCache[_Query, Mention] = LRUCache(REMEMBERED_ANSWERS)
        with progress("Linking", self._source.height, "rows") as bar:
            while batch := list(islice(rows, BATCH_ROWS)):
                queries = list(map(self._query, batch))
                asked = dict.fromkeys(filter(None, queries))
                if new := [query for query in asked if known.get(query) is None]:
                    names, contexts, langs = zip(*new, strict=True)
                    mentions = linker.link_names(names, langs, context=contexts, **settings)
                    known.update(zip(new, mentions, strict=True))
                for row, query in zip(batch, queries, strict=True):
                    mention = known[query] if query else None
                    if mention:
                        self.tally["null" if mention.entity is None else "linked"] += 1
                    yield LinkedRow(row, mention)
                sys.stdout.flush()
                bar.update(len(batch))

    def _query(self, row: SourceRow) -> _Query | None:
        source, name = self._source, row.cell(self._name_place)
        repeats_header = [cell.strip() for cell in row.cells] == source.header
        if not name or row.line <= source.header_line or repeats_header:
            return None
        context = ", ".join(filter(None, map(row.cell, self._context_places)))
        own_lang = None if self._lang_place is None else row.cell(self._lang_place)
        query = _Query(name, context, own_lang or self._lang)
        try:
            check_mention(name)
            check_document(in_context(*query))
        except PivotlinkError as error:
            log.warning("%s", InputError(source.path, str(error), row.line))
            self.tally["refused"] += 1
            return None
        return query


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


def _save(source: SourceTable, rows: Iterator[LinkedRow], target: Path) -> None:
    suffix = target.suffix.lower()
    with _draft_of(target) as draft:
        if suffix == ".xlsx":
            from pivotlink.table_workbooks import WorkbookWriter

            WorkbookWriter(source).write(rows, draft)
            if target.exists() and source.path != "-" and target.samefile(source.path):
                _keep_original(target)
        else:
            encoding = "utf-8-sig" if _needs_bom(source) else "utf-8"
            with draft.open("w", encoding=encoding, newline="") as stream:
                write_delimited(source, rows, _delimiter(source, suffix), stream.write)
            if not source.is_utf8:
                log.info(
                    "%s is in UTF-8, which holds every label: read it without --encoding", target
                )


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
    if path.exists() and not (path.is_file() and os.access(path, os.W_OK)):
        raise PivotlinkError(f"--output {path} is not a file that may be written")
    return path


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    """Yield a file that takes the place of `path` once it is complete."""
    target = path.resolve()
    draft = target.with_name(f"pivotlink-{uuid.uuid4().hex[:8]}.part{path.suffix}")
    try:
        draft.touch(exist_ok=False)
    except OSError as error:
        raise PivotlinkError(f"--output {path} cannot be written: {error.strerror}") from None
    try:
        if target.exists():
            shutil.copymode(target, draft)
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
    except BaseException:
        draft.unlink()
        raise
    try:
        draft.replace(target)
    except OSError as error:  # as when Excel has it open
        cause = f"{path} cannot be replaced ({error.strerror}); the result is in {draft}"
        raise PivotlinkError(cause) from None


def _keep_original(path: Path) -> None:
    """A rewritten workbook lacks what openpyxl cannot carry, such as shapes."""
    copies = (path.with_stem(f"{path.stem}.original-{number}") for number in count(1))
    kept = next(copy for copy in copies if not copy.exists())
    shutil.copy2(path, kept)
    log.info("The workbook as it was is kept in %s", kept)
