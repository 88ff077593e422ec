"""The options that the commands around WikiME share."""

from functools import wraps
from typing import Any

import click

from pivotlink.commands.options import Command, encoding_option, keep_partial_option


def foreign_options(command: Command) -> Command:
    """Add the options that name a foreign Wikipedia and its links to English."""
    options = [
        click.option(
            "--foreign",
            metavar="DUMP",
            multiple=True,
            required=True,
            help="The foreign Wikipedia's XML dump. May be repeated for its parts.",
        ),
        click.option("--langlinks", metavar="FILE", help="Its langlinks SQL dump."),
        click.option(
            "--title-pairs", metavar="FILE", help="Or a file of its titles and the English ones."
        ),
        click.option("--output", metavar="DIR", required=True, help="The folder to write."),
        keep_partial_option,
        encoding_option,
    ]
    for option in reversed(options):
        command = option(command)
    return command


def wikime_options(command: Any) -> Command:
    """Add wikime to the choices of the `--method` below, and `--wikime` for its folder."""
    method = next(option for option in command.__click_params__ if option.name == "method")
    method.type = click.Choice([*method.type.choices, "wikime"])

    @click.option("--wikime", metavar="DIR", help="A model made by `pivotlink train-wikime`.")
    @wraps(command)
    def with_wikime(method: str, wikime: str | None, **rest: Any) -> Any:
        if (method == "wikime") != (wikime is not None):
            raise click.UsageError("--method wikime and --wikime DIR go together")
        if wikime is None:
            return command(method=method, **rest)
        from pivotlink.linker.wikime.model import WikiME

        return command(method=WikiME(wikime), **rest)

    return with_wikime
