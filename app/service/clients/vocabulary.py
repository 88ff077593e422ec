"""The catalogue's ids and types, as other protocols name them."""

from collections.abc import Iterable
from contextlib import suppress
from urllib.parse import quote

import pyarrow as pa
from pyoxigraph import NamedNode

from pivotlink.indexer.catalogue.type_keys import type_key
from pivotlink.indexer.sources.iris import canonical_id
from pivotlink.textio.tokens import clean


def is_iri(id_: str) -> bool:
    return canonical_id(id_).startswith(("http://", "https://", "urn:"))


def iri_of(id_: str, prefix: str) -> str:
    """Return a valid IRI: the id itself if it is one, or else the id after the prefix."""
    if is_iri(id_):
        iri = canonical_id(id_)
        for spelling in (iri, quote(iri, safe="%/:?#@!$&'()*+,;=")):
            with suppress(ValueError):
                return NamedNode(spelling).value
    return prefix + quote(id_, safe="")


def keys_of(types: Iterable[str]) -> set[str]:
    """Return the keys by which type filters compare these types."""
    return set(type_key(pa.array(list(map(clean, types)), pa.string())).to_pylist())
