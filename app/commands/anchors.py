"""`pivotlink anchors`: a foreign Wikipedia's link texts as a dictionary."""

from typing import Any

import click

from pivotlink.commands.options import say_how_to_use
from pivotlink.commands.wikime_options import foreign_options


@click.command()
@foreign_options
def anchors(output: str, **sources: Any) -> None:
    """Count which English pages a foreign Wikipedia's link texts lead to, for --dictionary."""
    from pivotlink.fitting.wikime import count_anchors

    titles = count_anchors(output=output, **sources)
    say_how_to_use(f"Counted the links to {titles:,} titles", "--dictionary", output)
