"""What a server adds to a generation, so that a reader needs no copy of the whole catalogue.

A reader keeps the files in `kept`. It asks for documents, and for the rows of numbered tables.
"""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Protocol

import numpy as np

KEPT_FILES = "kept"


class Remote(Protocol):
    """Each call takes one request for up to some thousands of items."""

    kept: Path

    def rows(self, table: str, numbers: np.ndarray) -> list[bytes]: ...

    def documents(self, names: Sequence[int]) -> list[dict[str, Any]]: ...

    def entities_with(self, field: str, value: str, as_start: bool = False) -> Iterator[np.ndarray]:
        """Yield the entities whose documents have a keyword, ascending, removed ones included."""

    def side_file(self, name: str) -> Path:
        """Download one of the files that a reader does not usually keep."""


class RemoteDraft(Protocol):
    kept: Path

    def put_rows(
        self,
        table: str,
        numbers: np.ndarray,
        count: int,
        page_rows: int,
        rows: Callable[[np.ndarray], list[bytes]],
    ) -> None:
        """Store these of a table's `count` rows, and any that share a page with them."""
