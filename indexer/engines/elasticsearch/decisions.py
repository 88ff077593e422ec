"""Decisions on a server: one document, in an index behind the alias `NAME.pivotlink-decisions`.

Each change makes a new index and deletes the old one, since a document that is overwritten stays
in the server's files.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pivotlink.indexer.engines.decisions import DecisionStore
from pivotlink.indexer.engines.elasticsearch.connection import INFIX, NO_INDEX, Connection, Refused
from pivotlink.textio.errors import EngineError

_DOCUMENT = "decisions"


class ServerDecisions(DecisionStore):
    def __init__(self, connection: Connection) -> None:
        self._connection, self._alias = connection, f"{connection.name}{INFIX}decisions"
        super().__init__(f"{connection.server}/{self._alias}")

    def revision(self) -> str | None:
        """Return the name of the index that the alias stands for."""
        found = self._connection.call(
            lambda es: es.indices.get_mapping(index=self._alias), unless=NO_INDEX
        )
        return min(found) if found else None

    def _read(self) -> bytes | None:
        return self._current()[1]

    def _change(self, rewrite: Callable[[bytes | None], bytes | None]) -> None:
        connection = self._connection
        while True:
            # Drafts that began before this one, which can no longer be published after it.
            older = [one for one in connection.parts() if one.startswith(f"{self._alias}-")]
            index, stored = self._current()
            if (new := rewrite(stored)) is None:
                return
            if self._replace(index, new):
                if leftovers := [one for one in older if one != index]:
                    connection.delete_indices(leftovers)
                return

    def _current(self) -> tuple[str | None, bytes | None]:
        """Return the published index and its text."""
        while index := self.revision():
            try:
                return index, self._text(index)
            except Refused:
                if self.revision() == index:
                    raise
        return None, None

    def _text(self, index: str) -> bytes:
        found = self._connection.call(lambda es: es.get(index=index, id=_DOCUMENT))
        return found["_source"].get("text", "").encode()

    def _replace(self, old: str | None, text: bytes) -> bool:
        """Publish `text`, unless another writer has come after `old`."""
        connection, draft = self._connection, f"{self._alias}-{uuid.uuid4().hex[:24]}"
        # An alias has one write index at most, so the second of two first writers fails too.
        actions: list[dict[str, Any]] = [
            {"add": {"index": draft, "alias": self._alias, "is_write_index": True}},
            *({"remove_index": {"index": index}} for index in [old] if index),
        ]
        document, is_asked = {"text": text.decode()}, False
        try:
            connection.create_index(draft, {"auto_expand_replicas": "0-1"}, {"enabled": False})
            connection.call(lambda es: es.index(index=draft, id=_DOCUMENT, document=document))
            is_asked = True
            connection.call(lambda es: es.indices.update_aliases(actions=actions))
        except EngineError as error:
            # A refusal is also the answer to a repeat of a request that worked.
            if (current := self.revision()) == draft:
                return True
            is_refused = isinstance(error, Refused) and error.status < 500
            if current != old or is_refused or not is_asked:  # else it may still be published
                with suppress(EngineError):  # the next change removes what this leaves
                    connection.delete_indices([draft], patient=False)
            if current == old:
                raise
            return False
        return True
