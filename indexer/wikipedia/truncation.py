"""What happens when a dump ends early: an error, unless the user wants what was read."""

from collections.abc import Iterator

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, read_lines
from pivotlink.textio.progress import log
from pivotlink.textio.unpacking import BrokenFileError


class DumpLines:
    """A dump's lines as far as they can be unpacked. `broken` then tells if that was the end."""

    def __init__(self, path: FilePath, encoding: str | None = None, errors: str = "strict") -> None:
        self._lines = read_lines(path, encoding, "\n", errors)
        self.number = 0
        self.broken = False

    def __iter__(self) -> Iterator[str]:
        try:
            for line in self._lines:
                self.number += 1
                yield line
        except InputError as error:
            if not self.number or not _is_break(error):
                raise
            self.number += 1
            self.broken = True


def _is_break(error: InputError) -> bool:
    """Tell a broken archive or a cut character from a wrong encoding and input past a limit."""
    if isinstance(error.__context__, UnicodeDecodeError):
        return error.__context__.reason in ("unexpected end of data", "truncated data")
    return isinstance(error, BrokenFileError)


def ended_early(path: FilePath, line: int, last_read: str, keep_partial: bool) -> None:
    """Refuse a dump that breaks off on `line`, or only report it if the user keeps such dumps."""
    cause = f"the dump is truncated or damaged here, after {last_read}"
    if not keep_partial:
        advice = "download it again, or pass --keep-partial to use what was read"
        raise InputError(path, f"{cause}; {advice}", line) from None
    log.warning("%s; keeping what was read", InputError(path, cause, line))
