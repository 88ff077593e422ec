"""The index on a server that holds recorded runs, and nothing else."""

from collections.abc import Iterator
from contextlib import contextmanager

from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.runs.outcome import RUN_FIELDS
from pivotlink.textio.errors import PivotlinkError

VERSION = 1

_MARK = "pivotlink_runs"


class RunStore:
    """Making one checks the server and the name, and writes nothing."""

    def __init__(self, url: str) -> None:
        with about_option("--record"):
            self._connection = Connection(url)
            self.url = self._connection.url
            self._exists()

    def prepare(self) -> None:
        """Make the index if need be, and find out whether it takes writes."""
        connection = self._connection
        with about_option("--record"):
            if not self._exists():
                settings = {
                    "number_of_shards": connection.shards or 1,
                    "auto_expand_replicas": "0-1",
                }
                mappings = {"_meta": {_MARK: VERSION}, "dynamic": "strict"}
                connection.create_index(
                    connection.name, settings, mappings | {"properties": RUN_FIELDS}
                )
                self._exists()  # somebody else may have been quicker
            # An index that an earlier release made lacks some fields.
            connection.call(
                lambda es: es.indices.put_mapping(index=connection.name, properties=RUN_FIELDS)
            )
            connection.delete(connection.name, ["no such record"])

    def add(self, documents: list[tuple[str, bytes]]) -> None:
        # A write to a deleted index would make one that is not marked as ours.
        if not self._exists():
            raise PivotlinkError(f"{self.url} has been deleted")
        self._connection.load(self._connection.name, documents)

    def _exists(self) -> bool:
        """Tell whether the index is there. Refuse a name that stands for anything else."""
        connection, name = self._connection, self._connection.name
        found = connection.mappings() or {}
        if name in found and (version := found[name]["mappings"].get("_meta", {}).get(_MARK)):
            if version != VERSION:
                raise PivotlinkError(
                    f"{self.url} holds runs of format {version}, and this pivotlink writes "
                    f"{VERSION}; upgrade pivotlink, or use another name"
                )
            return True
        # A catalogue's first build has parts before it has its name.
        if connection.parts():
            raise PivotlinkError(f"{self.url} is a catalogue's index; use another name for runs")
        if found:
            raise PivotlinkError(
                f"{self.url} is an index or alias that pivotlink did not make; use another name"
            )
        return False


@contextmanager
def about_option(option: str) -> Iterator[None]:
    """Say which of a command's URLs an error is about."""
    try:
        yield
    except PivotlinkError as error:
        raise PivotlinkError(f"{option}: {error}") from None
