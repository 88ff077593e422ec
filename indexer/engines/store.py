"""What both engines offer: a place that holds one index, replaced in one step."""

import json
import shlex
from collections.abc import Iterable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from xxhash import xxh3_64_hexdigest

from pivotlink.indexer.engines.query import Query
from pivotlink.textio.errors import EngineError, PivotlinkError

if TYPE_CHECKING:
    import numpy as np
    import pyarrow as pa

FORMAT_VERSION = 1

# The servers' default limit on the hits of one search.
MAX_TOP = 10_000


class IndexReplaced(EngineError):
    """A build or update has replaced the index that this snapshot was opened on. Open it again."""


class Hits(NamedTuple):
    """Name numbers (int64) and their BM25 scores (float32): best first, then lowest number."""

    names: "np.ndarray"
    scores: "np.ndarray"


class Draft(Protocol):
    """An index being built, which no reader sees. Side files go in `folder`, flat."""

    folder: Path

    def add_names(self, batches: Iterable["pa.RecordBatch"], total: int) -> None:
        """Index all the names, in one call.

        The columns are `name` (0 to `total` - 1, ascending), `words` (search tokens joined by
        spaces), `types` (a list of exact keys), and `id` and `text`, which only a server keeps.
        """

    def publish(self, manifest: dict[str, Any]) -> None:
        """Replace the old index with this one, atomically and durably."""


class Snapshot(Protocol):
    """One generation of an index. The next one may unlink its side files in `folder`."""

    folder: Path
    manifest: dict[str, Any]
    name_count: int  # with the removed ones
    removed: "np.ndarray"  # their numbers, ascending

    def search(self, queries: Sequence[Query], top: int, types: Sequence[str] = ()) -> list[Hits]:
        """Return each query's best names, among those with any of `types` if some are given."""


class Update(Draft, Protocol):
    """A draft that starts as `base`. Side files not written to `folder` are carried over.

    `add_names` is optional. Its `total` counts the new names, numbered from `base.name_count`.
    """

    base: Snapshot

    def remove_names(self, numbers: "np.ndarray") -> None:
        """Never return these names again. Their numbers are not reused."""

    def start_afresh(self) -> None:
        """Become an empty build, with an empty `folder`. `base` stays readable."""


class Store(Protocol):
    """A folder, or a name on a server."""

    def building(self) -> AbstractContextManager[Draft]:
        """Claim the place for one build. A draft that is not published is removed."""

    def updating(self) -> AbstractContextManager[Update]:
        """Claim the place as `building` does, to change the current generation."""

    def manifest(self) -> dict[str, Any]:
        """Return what `publish` was given, with `format`, `generation`, `engine` and `bytes`."""

    def open(self) -> Snapshot:
        """Open the current generation for searching, checking files that may have changed."""

    def verify(self) -> None:
        """Read the whole index, and raise if any of it is damaged."""


def stamp(manifest: dict[str, Any], generation: str, engine: str, size: int) -> dict[str, Any]:
    """Return the manifest with the entries that a store adds."""
    added = {"format": FORMAT_VERSION, "generation": generation, "engine": engine, "bytes": size}
    return manifest | added


def seal(manifest: dict[str, Any], names: int, files: Mapping[str, object], **more: object) -> str:
    """Return the record of a generation, as JSON with a checksum of its own."""
    record = {"format": manifest["format"], "manifest": manifest, "names": names, "files": files}
    record = json.loads(json.dumps(record | more))
    return json.dumps(record | {"xxh3": _digest(record)}, indent=1)


def unseal(text: str | bytes, where: object) -> dict[str, Any] | None:
    """Return a record, or None if it is not as `seal` wrote it."""
    try:
        record = json.loads(text)
        check_format(record["format"], where)
        return record if record.pop("xxh3") == _digest(record) else None
    except (ValueError, KeyError, TypeError):
        return None


def _digest(record: dict[str, Any]) -> str:
    return xxh3_64_hexdigest(json.dumps(record).encode())


def check_format(version: int, where: object) -> None:
    if version > FORMAT_VERSION:
        raise PivotlinkError(
            f"the index at {where} has format {version}, and this pivotlink reads up to "
            f"{FORMAT_VERSION}; upgrade pivotlink, or build an index in another place"
        )


def no_index(where: object) -> PivotlinkError:
    return PivotlinkError(f"there is no index at {where}; build one with {_build_command(where)}")


def damaged(where: object, cause: str) -> PivotlinkError:
    return PivotlinkError(
        f"the index at {where} is damaged: {cause}; build it again with {_build_command(where)}"
    )


def _build_command(where: object) -> str:
    return f"`pivotlink index SOURCE... --index {shlex.quote(str(where))}`"
