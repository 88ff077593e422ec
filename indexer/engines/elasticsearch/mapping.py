"""The documents that people see on a server: one for each name. A label's is also its entity's."""

from collections.abc import Iterable
from typing import Any

# Goes up when an update can no longer add to the documents of an earlier release.
LAYOUT = 2

IS_ENTITY = {"term": {"role": "label"}}

# A longer keyword could fail its document; this way it is only left unsearchable.
_KEYWORD = {"type": "keyword", "ignore_above": 2000}
_PROSE = {"type": "text", "analyzer": "folded"}
_PROSE_AND_KEYWORD = _PROSE | {"fields": {"keyword": _KEYWORD}}
_ONLY_SEARCHED = _PROSE | {"fields": {"keyword": _KEYWORD | {"doc_values": False}}}

NAME_SETTINGS = {
    "analysis": {
        "analyzer": {
            "folded": {
                "type": "custom",
                "tokenizer": "standard",
                "filter": ["lowercase", "asciifolding"],
            }
        }
    },
    "mapping": {"total_fields": {"limit": 50_000}},
}
NAME_MAPPING = {
    "dynamic": "strict",
    "dynamic_templates": [{"fields": {"path_match": "fields.*", "mapping": _PROSE_AND_KEYWORD}}],
    "properties": {
        "name": {"type": "integer"},
        "text": _PROSE,
        "words": {"type": "text", "analyzer": "whitespace", "index_options": "freqs"},
        "role": {"type": "keyword"},
        "id": _KEYWORD | {"doc_values": False},
        "types": {"type": "keyword"},
        "entity": {"type": "integer"},
        "label": _ONLY_SEARCHED,
        "aliases": _ONLY_SEARCHED,
        "description": _PROSE,
        "type_names": _KEYWORD,
        "kind": {"type": "keyword"},
        "popularity": {"type": "float"},
        "qid": _KEYWORD,
        "fields": {"type": "object", "dynamic": True},
    },
}


def field_keys(names: Iterable[str]) -> dict[str, str]:
    """Return each field's key under `fields`. A server would take a dot for a step in a path."""
    keys: dict[str, str] = {}
    for name in names:
        key = name.replace(".", "_").strip()
        while not key or key in keys.values():
            key += "_"
        keys[name] = key
    return keys


def without_blanks(row: dict[str, Any]) -> dict[str, Any]:
    if fields := row.get("fields"):
        row["fields"] = {key: cell for key, cell in fields.items() if cell} or None
    return {key: value for key, value in row.items() if value is not None and value != []}
