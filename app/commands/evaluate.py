"""`pivotlink evaluate`: score an index on labelled files."""

import json
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from pivotlink import defaults
from pivotlink.commands.options import format_option, linker_options, method_options
from pivotlink.output import print_table

if TYPE_CHECKING:
    from pivotlink.api import Linker


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--at",
    "cutoffs",
    metavar="N",
    type=click.IntRange(1),
    multiple=True,
    default=defaults.CUTOFFS,
    help="Report recall among the first N. May be repeated.",
)
@click.option("--misses", is_flag=True, help="List the gold entities beyond the smallest N.")
@format_option("table", "json")
@linker_options
@method_options
def evaluate(
    files: tuple[str, ...],
    misses: bool,
    output_format: str,
    open_linker: "Callable[[], Linker]",
    **settings: Any,
) -> None:
    """Measure Recall@N on labelled mentions or keyword questions, by language."""
    from pivotlink.textio.progress import log

    report = open_linker().evaluate(files, **settings)
    if absent := report["not_in_catalogue"]:
        log.warning(f"{absent:,} gold entities are not in this index; they count as misses")
    if not misses:
        del report["misses"]
    if output_format == "json":
        click.echo(json.dumps(report, ensure_ascii=False, indent=2))
        return
    if misses:
        rows = [
            [
                miss["lang"] or "",
                " | ".join(miss["mentions"]),
                miss["gold"],
                str(miss["rank"] or "-"),
                " ".join(miss["first"]),
            ]
            for miss in report["misses"]
        ]
        print_table([["lang", "mention", "gold", "rank", "found first"], *rows])
        print()
    measures = list(report["mean"])
    rows = [
        [lang, str(row.get("gold", "")), *(f"{row[measure]:.3f}" for measure in measures)]
        for lang, row in [*report["languages"].items(), ("mean", report["mean"])]
    ]
    print_table([["lang", "gold", *measures], *rows])
