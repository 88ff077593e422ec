"""Where an index lives: tantivy in a folder, or Elasticsearch or OpenSearch at a URL."""

import os
import re
from pathlib import Path

from pivotlink.indexer.engines.store import Store

__all__ = ["open_store"]

# Includes mistyped URLs (`http:/host`, `host:9200/kb`), which must not become folders.
_URL = re.compile(r"\s*(https?:|[a-z][a-z0-9+.-]+://|[^/\\]+:\d{2,5}/)", re.IGNORECASE)


def open_store(where: str | os.PathLike[str]) -> Store:
    """Return the store at a folder or at `http(s)://host:port/name`, without touching it yet."""
    place = os.fspath(where)
    if _URL.match(place):
        from pivotlink.indexer.engines.elasticsearch.store import ServerStore

        return ServerStore(place)

    from pivotlink.indexer.engines.folder.store import FolderStore

    return FolderStore(Path(place).expanduser())
