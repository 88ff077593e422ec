"""The option that records a command's run."""

from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any

import click

from pivotlink.commands.options import Command

if TYPE_CHECKING:
    from pivotlink.api import Linker


def record_option(command: Command) -> Command:
    """Add `--record`, below `linker_options`. The command finds `current_recorder` set."""

    @click.option(
        "--record", metavar="URL", help="Record the run for Kibana, in http(s)://host:port/name."
    )
    @wraps(command)
    def with_record(record: str | None, open_linker: "Callable[[], Linker]", **rest: Any) -> Any:
        if record is None:
            return command(open_linker=open_linker, **rest)
        from pivotlink.runs.recorder import recording

        context = click.get_current_context()
        about = {
            "command": str(context.command.name),
            "method": context.params["method"],
            "index": context.params["index"] or "sample",
        }
        with recording(record, about) as recorder:

            def open_recorded() -> "Linker":
                linker = open_linker()
                recorder.begin(linker)
                return linker

            return command(open_linker=open_recorded, **rest)

    return with_record
