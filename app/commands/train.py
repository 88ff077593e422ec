"""`pivotlink train`: refit the ranker on a corrected table or labelled documents."""

from typing import Any

import click

from pivotlink.commands.options import (
    OpenLinker,
    labelled_table_options,
    linker_options,
    say_how_to_use,
)


@click.command()
@click.argument("files", nargs=-1)
@click.option("--decisions", is_flag=True, help="Learn from the index's decisions too.")
@click.option(
    "--output", metavar="FILE", required=True, help="Where to write the weights, as JSON."
)
@labelled_table_options
@linker_options
def train(files: tuple[str, ...], output: str, open_linker: OpenLinker, **reading: Any) -> None:
    """Fit the ranker, and its sense of when to say null, to a corrected table or to documents."""
    if not (files or reading["decisions"]):
        raise click.UsageError("name labelled files, or give --decisions")
    count = open_linker().train(files, output, **reading)
    say_how_to_use(f"Fitted on {count:,} mentions", "--ranker", output)
