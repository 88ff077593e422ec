"""`pivotlink anchors`: a foreign Wikipedia's link texts as a dictionary."""

import shlex
from typing import Any

import click

from pivotlink.commands.wikime_options import foreign_options


@click.command()
@foreign_options
def anchors(output: str, **sources: Any) -> None:
    """Count which English pages a foreign Wikipedia's link texts lead to, for --dictionary."""
    from pivotlink.fitting.wikime import count_anchors
    from pivotlink.textio.progress import log

    titles = count_anchors(output=output, **sources)
    log.info(
        f"Counted the links to {titles:,} titles. Use it with --dictionary {shlex.quote(output)}"
    )
