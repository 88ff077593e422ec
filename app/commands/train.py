"""`pivotlink train`: refit the ranker on labelled documents."""

import click

from pivotlink.commands.options import OpenLinker, linker_options, say_how_to_use


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option(
    "--output", metavar="FILE", required=True, help="Where to write the weights, as JSON."
)
@linker_options
def train(
    files: tuple[str, ...], output: str, encoding: str | None, open_linker: OpenLinker
) -> None:
    """Fit the ranker, and its sense of when to say null, to your labelled documents."""
    count = open_linker().train(files, output, encoding=encoding)
    say_how_to_use(f"Fitted on {count:,} mentions", "--ranker", output)
