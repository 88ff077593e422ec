"""Errors that a user can act on. The command line prints them without a traceback."""

from os import PathLike


class PivotlinkError(Exception):
    """Something that the user can put right; the message says how."""


class InputError(PivotlinkError):
    """A file that cannot be read as what it should be."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        name = "standard input" if path == "-" else path
        super().__init__(f"{name}, line {line}: {cause}" if line else f"{name}: {cause}")


class EngineError(PivotlinkError):
    """The search server is unreachable, refuses us or gave a partial answer."""


def first_line(error: Exception) -> str:
    """Return as much of another library's error as fits into a message of ours."""
    return str(error).strip().partition("\n")[0]
