"""The `pivotlink` command."""

import logging
import sys
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import click

from pivotlink import commands
from pivotlink.textio.errors import PivotlinkError


class _Commands(click.Group):
    """Each module in `commands` holds the command of its name, and is imported when needed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        names = (module.name for module in iter_modules(commands.__path__))
        return sorted(name.replace("_", "-") for name in names if not name.endswith("options"))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name.replace("-", "_")
        return getattr(import_module(f"{commands.__name__}.{module}"), module)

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
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
)
@click.version_option(package_name="pivotlink")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress or notes, only warnings.")
def main(quiet: bool) -> None:
    """Link names and text in any language to your catalogue."""
    log = logging.getLogger("pivotlink")
    log.handlers = [_Notes()]
    log.setLevel(logging.WARNING if quiet else logging.INFO)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")
