"""`pivotlink evaluate`: score an index on labelled files."""

import json
from typing import Any

import click

from pivotlink.commands.options import (
    METHODS,
    OpenLinker,
    format_option,
    linker_options,
    method_options,
    record_option,
    threshold_option,
)
from pivotlink.options import CUTOFFS
from pivotlink.textio.printing import print_table

_LISTS = ("misses", "wrong_links")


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
    """Measure retrieval on mentions and keyword questions, and linking on documents."""
    from pivotlink.textio.progress import log

    report = open_linker().evaluate(files, **settings)
    if absent := report.get("not_in_catalogue", 0) + report.get("links_not_in_catalogue", 0):
        log.warning(f"{absent:,} gold entities are not in this index; they count as misses")
    if not misses:
        report = {key: part for key, part in report.items() if key not in _LISTS}
    if output_format == "json":
        click.echo(json.dumps(report, ensure_ascii=False, indent=2))
        return
    for key in _LISTS:
        _print_rows(report.get(key, []))
    for by_language, overall, name in (
        ("languages", "mean", "mean"),
        ("linking", "linking_all", "all"),
    ):
        if by_language in report:
            rows = report[by_language] | {name: report[overall]}
            _print_rows([{"lang": lang} | row for lang, row in rows.items()])


def _print_rows(rows: list[dict[str, Any]]) -> None:
    if rows:
        columns = list(dict.fromkeys(column for row in rows for column in row))
        print_table([columns, *([_shown(row.get(column)) for column in columns] for row in rows)])
        print()


def _shown(value: object) -> str:
    if isinstance(value, list):
        return " | ".join(value)
    return f"{value:.3f}" if isinstance(value, float) else "-" if value is None else str(value)
