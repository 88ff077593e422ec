"""`pivotlink evaluate`: score an index on labelled files."""

import json
from typing import Any

import click

from pivotlink.commands.options import (
    METHODS,
    OpenLinker,
    format_option,
    labelled_table_options,
    linker_options,
    match_share_option,
    method_options,
    record_option,
    threshold_option,
    type_option,
)
from pivotlink.options import CUTOFFS, WANTED_PRECISION
from pivotlink.textio.printing import print_table

_LISTS = ("misses", "wrong_links", "wrong_rows")


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--at",
    "cutoffs",
    metavar="N",
    type=click.IntRange(1),
    multiple=True,
    default=CUTOFFS,
    help="Report recall among the first N. May be repeated.",
)
@click.option("--disambiguate", is_flag=True, help="Rank keywords in their question's context.")
@threshold_option
@click.option("--end-to-end/--spans-only", default=True, help="Also link documents from raw text.")
@click.option("--misses", is_flag=True, help="List wrong links, and gold beyond the smallest N.")
@click.option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    help=f"Name the threshold that gives this precision.  [default: {WANTED_PRECISION}]",
)
@click.option("--plot", metavar="FILE", help="Plot precision against coverage: .png, .svg or .pdf.")
@labelled_table_options
@match_share_option
@type_option
@format_option("table", "json")
@linker_options
@record_option
@method_options(*METHODS)
def evaluate(
    files: tuple[str, ...],
    misses: bool,
    output_format: str,
    open_linker: OpenLinker,
    **settings: Any,
) -> None:
    """Measure linking on a corrected table or on documents, and retrieval on mentions."""
    from pivotlink.textio.progress import log

    report = open_linker().evaluate(files, **settings)
    if absent := report.get("not_in_catalogue", 0) + report.get("links_not_in_catalogue", 0):
        log.warning(f"{absent:,} gold entities are not in this index; they count as misses")
    lists = {key: report.pop(key) for key in _LISTS if key in report}
    if output_format == "json":
        click.echo(json.dumps(report | (lists if misses else {}), ensure_ascii=False, indent=2))
        return
    for rows in (*(lists.values() if misses else ()), *report.tables()):
        _print_rows(rows)
    if advice := report.advice():
        print(advice)


def _print_rows(rows: list[dict[str, Any]]) -> None:
    if rows:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        print_table([columns, *([_shown(row.get(column)) for column in columns] for row in rows)])
        print()


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " | ".join(value)
    return f"{value:.3f}" if isinstance(value, float) else "-" if value is None else str(value)
