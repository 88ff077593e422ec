"""What happens when a dump ends early: an error, unless the user wants what was read."""

from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log


def ended_early(path: FilePath, line: int, last_read: str, keep_partial: bool) -> None:
    """Refuse a dump that breaks off on `line`, or only report it if the user keeps such dumps."""
    cause = f"the dump is truncated or damaged here, after {last_read}"
    if not keep_partial:
        advice = "download it again, or pass --keep-partial to use what was read"
        raise InputError(path, f"{cause}; {advice}", line) from None
    log.warning("%s; keeping what was read", InputError(path, cause, line))
