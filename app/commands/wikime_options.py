"""The options that the commands around WikiME share."""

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
