"""The `pivotlink` command."""

import logging
import sys
from typing import Any

import click

from pivotlink.commands.align import align
from pivotlink.commands.evaluate import evaluate
from pivotlink.commands.fetch import fetch
from pivotlink.commands.index import index
from pivotlink.commands.info import info
from pivotlink.commands.link import link
from pivotlink.commands.retrieve import retrieve
from pivotlink.commands.train import train
from pivotlink.commands.train_reranker import train_reranker
from pivotlink.textio.errors import PivotlinkError


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (PivotlinkError, OSError) as error:
            raise click.ClickException(str(error)) from None


class _Notes(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        warning = "Warning: " if record.levelno >= logging.WARNING else ""
        click.echo(warning + record.getMessage(), err=True)


@click.group(
    cls=_Commands,
    commands=[align, evaluate, fetch, index, info, link, retrieve, train, train_reranker],
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="pivotlink")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress or notes, only warnings.")
def main(quiet: bool) -> None:
    """Link names and text in any language to an English catalogue."""
    log = logging.getLogger("pivotlink")
    log.handlers = [_Notes()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
