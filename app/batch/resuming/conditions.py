"""What the running command's answers depend on, besides its input and its index."""

from collections.abc import Iterator
from hashlib import file_digest, sha256
from importlib.metadata import version
from pathlib import Path

import click

from pivotlink.textio.arguments import listed

INDEX_CONDITION = "the index's build or update"

# The index is known by its generation, which also fixes its model, wherever they are kept.
_IRRELEVANT = {"input_file", "output", "index", "model", "scheduler"}
_VERSION = f"{version('pivotlink')}, answers of shape 2"


def command_conditions() -> dict[str, str]:
    """Return a digest of each option, and of the contents of the files that it names."""
    context = click.get_current_context()
    conditions = {"the command": str(context.command.name), "the version": _VERSION}
    for option in context.command.params:
        if isinstance(option, click.Option) and option.name not in _IRRELEVANT:
            value = context.params[str(option.name)]
            if value and option.metavar in ("FILE", "DIR"):
                value = [list(_contents(Path(path))) for path in listed(value)]
            conditions[option.opts[0]] = sha256(ascii(value).encode()).hexdigest()
    return conditions


def _contents(path: Path) -> Iterator[str]:
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        if file.is_file():
            with file.open("rb") as stream:
                yield file_digest(stream, "sha256").hexdigest()
