"""What both engines offer: a place that holds one index, replaced in one step."""

import json
import shlex
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from xxhash import xxh3_64_hexdigest

from pivotlink.textio.errors import EngineError, PivotlinkError

if TYPE_CHECKING:
    from pivotlink.indexer.engines.decisions import DecisionStore
    from pivotlink.indexer.engines.generation import Draft, Generation

FORMAT_VERSION = 2


class IndexReplaced(EngineError):
    """A build or update has replaced the index that this snapshot was opened on. Open it again."""


class Store(ABC):
    """A folder, or a name on a server."""

    decisions: "DecisionStore"

    def building(self) -> AbstractContextManager["Draft"]:
        """Claim the place for one build. A draft that is not published is removed."""
        return self._drafting(is_update=False)

    def updating(self) -> AbstractContextManager["Draft"]:
        """Claim the place as `building` does, to change the current generation."""
        self._record()  # without an index, nothing is claimed
        return self._drafting(is_update=True)

    def manifest(self) -> dict[str, Any]:
        """Return what `publish` was given, with `format`, `generation`, `engine` and `bytes`."""
        return self._record()["manifest"]

    def is_outdated(self) -> bool:
        """Whether an update must write the index anew, since an earlier release laid it out."""
        return False

    def verify(self) -> None:
        """Read the whole index, and raise if any of it is damaged."""
        self.open(reread=True)

    @abstractmethod
    def open(self, reread: bool = False) -> "Generation":
        """Open the current generation, checking the files that may have changed, or else all."""

    @abstractmethod
    def _drafting(self, is_update: bool) -> AbstractContextManager["Draft"]: ...

    @abstractmethod
    def _record(self) -> dict[str, Any]: ...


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
