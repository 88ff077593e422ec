"""Errors that a user can act on. The command line prints them without a traceback."""

from importlib.util import find_spec
from os import PathLike, fspath

PARQUET = ".parquet"


def file_name(path: str | PathLike[str]) -> str:
    return "standard input" if path == "-" else str(path)


def line_name(path: str | PathLike[str], line: int) -> str:
    """Parquet has no lines, and its header is no row."""
    return f"row {line - 1}" if fspath(path).lower().endswith(PARQUET) else f"line {line}"


class PivotlinkError(Exception):
    """Something that the user can put right; the message says how."""

    def __reduce__(self) -> tuple[object, ...]:
        """Let it leave a worker process, whatever a subclass is made from."""
        return Exception.__new__, (type(self), *self.args), vars(self)


class InputError(PivotlinkError):
    """A file that cannot be read as what it should be."""

    def __init__(self, path: str | PathLike[str], cause: str, line: int | None = None) -> None:
        name, self.cause, self.line = file_name(path), cause, line
        where = f"{name}, {line_name(path, line)}" if line else name
        super().__init__(f"{where}: {cause}")


class EngineError(PivotlinkError):
    """The search server is unreachable, refuses us or gave a partial answer."""


def first_line(error: Exception) -> str:
    """Return as much of another library's error as fits into a message of ours."""
    return str(error).strip().partition("\n")[0]


def require(module: str, job: str, advice: str) -> None:
    """Refuse a job whose optional library is missing, without loading the library."""
    if find_spec(module) is None:
        raise PivotlinkError(f"{job} needs {module}, which is not installed; {advice}")


def require_extra(extra: str, module: str, job: str) -> None:
    require(module, job, f"in pivotlink's folder, run: pip install '.[{extra}]'")


def require_gensim(job: str) -> None:
    require("gensim", job, "it comes with pivotlink on Python 3.11 to 3.13")
