"""Progress bars and notes. Both follow the `pivotlink` logger, so a library stays quiet."""

import logging
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from tqdm import tqdm

log = logging.getLogger("pivotlink")

_Item = TypeVar("_Item")
_Sliceable = TypeVar("_Sliceable", bound=Any)

_kept: ContextVar[list[str] | None] = ContextVar("kept warnings", default=None)


@contextmanager
def kept_warnings() -> Iterator[list[str]]:
    """Log nothing from this thread, and collect its warnings for whoever asked for the work."""
    warnings: list[str] = []
    keeping = _kept.set(warnings)
    try:
        yield warnings
    finally:
        _kept.reset(keeping)


def _keep(record: logging.LogRecord) -> bool:
    if (warnings := _kept.get()) is not None and record.levelno >= logging.WARNING:
        warnings.append(record.getMessage())
    return warnings is None


log.addFilter(_keep)


def progress(step: str, total: int | None, unit: str) -> "tqdm[Any]":
    """Return a bar with the time left, shown on stderr once the step has taken a moment."""
    return tqdm(
        desc=step,
        total=total,
        unit=unit if unit == "B" else f" {unit}",
        unit_scale=True,
        delay=2,
        mininterval=0.2 if sys.stderr.isatty() else 15,
        disable=not log.isEnabledFor(logging.INFO),
    )


def with_progress(items: Sequence[_Item], step: str, unit: str) -> Iterator[_Item]:
    return (batch[0] for batch in batches_with_progress(items, 1, step, unit))


def batches_with_progress(
    items: _Sliceable, size: int, step: str, unit: str
) -> Iterator[_Sliceable]:
    with progress(step, len(items), unit) as bar:
        for start in range(0, len(items), size):
            batch = items[start : start + size]
            yield batch
            bar.update(len(batch))
