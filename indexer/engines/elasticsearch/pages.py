"""Numbered rows of bytes on a server, a few to a document, in the companion index.

They are doc values, which a server gives several times faster than `_source`.
"""

import struct
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypedDict

import numpy as np

from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.query import MAX_TOP
from pivotlink.indexer.engines.store import damaged
from pivotlink.textio.progress import batches_with_progress

PAGE_FIELDS = {
    "page": {"type": "long", "doc_values": False},
    "rows": {"type": "binary", "doc_values": True},
}

# A page is its key, the bounds of its rows, and the rows.
_KEY, _BOUNDS = struct.Struct("<Q"), struct.Struct("<2I")
_PAGE_BITS = 40
_PAGES_AT_ONCE = 5000


class PagedTable(TypedDict):
    number: int
    page_rows: int
    first: int  # the pages that are stored
    end: int


def page_documents(
    table: PagedTable, pages: np.ndarray, count: int, rows: Callable[[np.ndarray], list[bytes]]
) -> Iterator[list[tuple[str, bytes]]]:
    """Yield batches of (id, JSON), for a table of `count` rows."""
    size = table["page_rows"]
    for batch in batches_with_progress(pages, _PAGES_AT_ONCE, "Uploading rows", "pages"):
        numbers = (batch[:, None] * size + np.arange(size)).ravel()
        found, documents = rows(numbers[numbers < count]), []
        for place, key in enumerate(_keys(table, batch)):
            own = found[place * size : (place + 1) * size]
            bounds = accumulate(map(len, own), initial=_KEY.size + 4 * (len(own) + 1))
            page = b"".join([struct.pack(f"<Q{len(own) + 1}I", key, *bounds), *own])
            body = b'{"page":%d,"rows":"%b"}' % (key, b2a_base64(page, newline=False))
            documents.append((str(key), body))
        yield documents


def read_rows(
    connection: Connection, index: str, table: PagedTable, numbers: np.ndarray
) -> list[bytes]:
    pages, places = np.divmod(numbers.astype(np.int64), table["page_rows"])
    keys, found = _keys(table, pages), {}
    wanted = sorted(set(keys))
    for start in range(0, len(wanted), MAX_TOP):
        for page in _fetch(connection, index, wanted[start : start + MAX_TOP]):
            found[_KEY.unpack_from(page)[0]] = page
    if len(found) != len(wanted):
        raise damaged(connection.url, "some of its rows are missing")
    held, starts = list(map(found.__getitem__, keys)), (_KEY.size + 4 * places).tolist()
    bounds = map(_BOUNDS.unpack_from, held, starts)
    return [page[start:end] for page, (start, end) in zip(held, bounds, strict=True)]


def _fetch(connection: Connection, index: str, keys: list[int]) -> list[bytes]:
    body = {
        "query": {"constant_score": {"filter": {"terms": {"page": keys}}}},
        "size": len(keys),
        "sort": ["_doc"],
        "stored_fields": "_none_",
        "docvalue_fields": ["rows"],
    }
    # Not every server pads its base64.
    return [
        a2b_base64(hit["fields"]["rows"][0] + "==")
        for hit in connection.hits(index, body, "fields")
    ]


def _keys(table: PagedTable, pages: np.ndarray) -> list[int]:
    return (pages + (table["number"] << _PAGE_BITS)).tolist()
