"""`pivotlink decide`: keep, list and withdraw a person's decisions."""

import sys
from typing import Any

import click

from pivotlink.commands.options import (
    encoding_option,
    format_option,
    moved_model_option,
    own_index_option,
    sheet_option,
)
from pivotlink.textio.printing import print_json_line, print_table


def _pairs(_: click.Context, option: click.Parameter, values: tuple[str, ...]) -> dict[str, str]:
    if any("=" not in value for value in values):
        raise click.BadParameter(f"write it as {option.metavar}")
    split = str.rsplit if option.name == "match" else str.split  # a field's name has no =
    return dict(split(value, "=", 1) for value in values)


@click.command()
@click.argument("files", nargs=-1)
@own_index_option
@click.option("--list", "lists", is_flag=True, help="Print the index's decisions.")
@format_option("table", "csv", "jsonl")
@click.option(
    "--withdraw",
    "names",
    metavar="NAME",
    multiple=True,
    help="Withdraw and erase the decisions on a name. May be repeated.",
)
@click.option(
    "--field",
    "fields",
    metavar="FIELD=VALUE",
    multiple=True,
    callback=_pairs,
    help="Withdraw only the decision with just these fields. May be repeated.",
)
@click.option("--withdraw-gone", is_flag=True, help="Withdraw those whose entity is gone.")
@click.option("--column", metavar="NAME", help="The column of names.  [default: found]")
@click.option("--id-column", metavar="NAME", help="The column of ids.  [default: found]")
@click.option(
    "--context-column", "context_columns", metavar="NAME", multiple=True, help="As for `link`."
)
@click.option("--lang", metavar="L", help="As for `link`.")
@click.option("--lang-column", metavar="NAME", help="As for `link`.")
@click.option(
    "--match", metavar="THEIRS=FIELD", multiple=True, callback=_pairs, help="As for `link`."
)
@click.option("--no-match", is_flag=True, help="As for `link`.")
@click.option("--no-infer", is_flag=True, help="As for `link`.")
@click.option("--all-rows", is_flag=True, help="Take every row of a linked table as checked.")
@sheet_option
@encoding_option
@moved_model_option("--model")
def decide(
    files: tuple[str, ...],
    where: str,
    lists: bool,
    output_format: str,
    names: tuple[str, ...],
    fields: dict[str, str],
    withdraw_gone: bool,
    model: str | None,
    **reading: Any,
) -> None:
    """Keep corrections with the index, so that they hold from now on.

    FILES have the columns mention and id, where a blank id means no entity, and any fields. Or they
    are linked tables in which you have changed pivotlink_id, or put yes under pivotlink_decided.
    """
    if fields and not names:
        raise click.UsageError("--field goes with --withdraw NAME")
    if not (files or names or withdraw_gone or lists):
        raise click.UsageError("give files of decisions, --list, or --withdraw NAME")

    if files or names or withdraw_gone:
        from pivotlink.api import Linker
        from pivotlink.linker.decisions import Decision
        from pivotlink.textio.progress import log

        linker = Linker.open(where, model=model)
        withdrawn = [Decision(name, None, fields) if fields else name for name in names]
        withdrawn += [one for one in linker.decisions() if one.gone and withdraw_gone]
        outcome = linker.decide(files, withdraw=withdrawn, **reading)
        report = "Added {:,} decision(s), changed {:,} and withdrew {:,}; the index has {:,}."
        log.info(report.format(*outcome))
    if lists:
        _print_decisions(where, output_format)


def _print_decisions(where: str, output_format: str) -> None:
    from pivotlink.decisions.files import as_csv, decision_rows
    from pivotlink.decisions.keeping import listed_decisions
    from pivotlink.indexer.engines import open_store

    decisions = listed_decisions(open_store(where))
    if output_format == "jsonl":
        for decision in decisions:
            print_json_line(decision.to_dict())
    elif output_format == "csv":
        sys.stdout.write(as_csv(decision_rows(decisions, labels=True)))
    else:
        print_table(decision_rows(decisions, labels=True))
