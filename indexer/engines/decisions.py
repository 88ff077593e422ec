"""An index's decisions, which are kept beside its generations and so outlast them.

They are one text of JSON Lines. Its first line has the format and a checksum of the others.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import orjson
from xxhash import xxh3_64_hexdigest

from pivotlink.textio.errors import PivotlinkError

FORMAT_VERSION = 1

Records = list[dict[str, Any]]


class DecisionStore(ABC):
    def __init__(self, place: object) -> None:
        self._place = place

    def read(self) -> Records:
        return self._parse(self._read())

    def change(self, edit: Callable[[Records], Records]) -> None:
        """Replace the records in one step, keeping no trace of the old ones.

        No other writer's change is lost: if one gets in between, `edit` is called again.
        """

        def rewrite(stored: bytes | None) -> bytes | None:
            old = self._parse(stored)
            if (new := edit(old)) == old:
                return None
            body = b"".join(orjson.dumps(record) + b"\n" for record in new)
            head = {"format": FORMAT_VERSION, "xxh3": xxh3_64_hexdigest(body)}
            return orjson.dumps(head) + b"\n" + body

        self._change(rewrite)

    @abstractmethod
    def revision(self) -> str | None:
        """Return, cheaply, something that differs once the records do."""

    @abstractmethod
    def _read(self) -> bytes | None: ...

    @abstractmethod
    def _change(self, rewrite: Callable[[bytes | None], bytes | None]) -> None:
        """Store what `rewrite` makes of the stored text, unless that is None."""

    def _parse(self, stored: bytes | None) -> Records:
        if stored is None:
            return []
        first, _, body = stored.partition(b"\n")
        with suppress(ValueError, KeyError, TypeError):
            head = orjson.loads(first)
            if head["format"] > FORMAT_VERSION:
                raise PivotlinkError(
                    f"the decisions in {self._place} have format {head['format']}, and this "
                    f"pivotlink reads up to {FORMAT_VERSION}; upgrade pivotlink"
                )
            if head["xxh3"] == xxh3_64_hexdigest(body):
                return list(map(orjson.loads, body.splitlines()))
        raise PivotlinkError(
            f"{self._place} is not as pivotlink wrote it; restore it, or remove it and give "
            "the decisions to `pivotlink decide` again"
        )
