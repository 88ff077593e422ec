"""Lets a linker go to other processes, each of which opens its index once."""

import threading
from typing import TYPE_CHECKING, Any, NamedTuple
from uuid import uuid4

from cachetools import LRUCache

from pivotlink.textio.forks import delaying_forks

MOST_OPEN = 4


class _Ticket(NamedTuple):
    """Which linker was pickled, what it was opened with, and the version that it was on."""

    original: str
    settings: dict[str, Any]
    version: object


_open: LRUCache[str, tuple[Any, object]] = LRUCache(MOST_OPEN)
_opening = threading.Lock()


class Reopening:
    """A pickle holds only what `open` was given, and the copy opens that when it is first used.

    So a scheduler that passes it on needs no index, and a failure is the task's own error.
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings, self._identity = settings, uuid4().hex

    @property
    def version(self) -> object:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        ticket = vars(self).get("_ticket") or _Ticket(self._identity, self._settings, self.version)
        return object.__new__, (type(self),), {"_ticket": ticket}

    if not TYPE_CHECKING:  # or any name would pass for an attribute

        def __getattr__(self, name: str) -> Any:
            is_state = name.startswith("_") and not name.endswith("_")
            if is_state and (ticket := vars(self).get("_ticket")):
                self.__dict__ = vars(_opened(type(self), ticket))
            return object.__getattribute__(self, name)


def _opened(kind: Any, ticket: _Ticket) -> Any:
    """Return this process's one copy. It moves on when the original has."""
    with delaying_forks(), _opening:
        copy, version = _open.get(ticket.original) or (kind.open(**ticket.settings), ticket.version)
        if version != ticket.version:
            copy.refresh()
        _open[ticket.original] = copy, ticket.version
        return copy
