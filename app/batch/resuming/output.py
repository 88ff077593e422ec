"""`--output` for the commands that print an answer for each line."""

import csv
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from pathlib import Path

from pivotlink.batch.resuming.folder import Unfinished, unfinished
from pivotlink.textio.errors import PARQUET, PivotlinkError
from pivotlink.textio.files import COMPRESSION_SUFFIXES
from pivotlink.textio.printing import inert
from pivotlink.textio.tables.parquet import writing_rows
from pivotlink.textio.tables.reading import WORKBOOK_SUFFIXES

_FORMATS = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", PARQUET: "parquet"}
_NOT_WRITTEN = {".tsv", *WORKBOOK_SUFFIXES, *COMPRESSION_SUFFIXES}


def chosen_format(output: str | None, asked: str | None) -> str:
    """Return the format that was asked for, or else the one that the output's name implies."""
    if not output or output == "-":
        return asked or "table"
    suffix = Path(output).suffix.lower()
    chosen = asked or _FORMATS.get(suffix)
    if not chosen or suffix in _NOT_WRITTEN:
        raise PivotlinkError(
            f"--output {output} must end in .jsonl, .csv or .parquet, "
            "or be a text file with a --format"
        )
    if chosen != _FORMATS.get(suffix, chosen):
        raise PivotlinkError(f"--format {asked} does not go with --output {output}")
    return chosen


@contextmanager
def printing_to(output: str | None, input_file: str | None) -> Iterator[Unfinished | None]:
    """Send what is printed to `output`, if there is one, and yield the work towards it."""
    if not output or output == "-":
        yield None
        return
    path = Path(output)
    if input_file and path.exists() and Path(input_file).exists() and path.samefile(input_file):
        raise PivotlinkError(f"--output {output} would replace the input; name another file")
    with (
        unfinished(path) as work,
        work.draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
        redirect_stdout(stream),
    ):
        yield work


@contextmanager
def printing_rows(
    output_format: str, columns: Mapping[str, type]
) -> Iterator[Callable[[Sequence[object]], object] | None]:
    """Yield a function that prints one row, if the format is CSV or Parquet."""
    if output_format == "parquet":
        with writing_rows(sys.stdout.buffer, columns) as write:
            yield write
    elif output_format == "csv":
        writer = csv.writer(sys.stdout)
        writer.writerow(columns)
        yield lambda row: writer.writerow(map(inert, row))
    else:
        yield None
