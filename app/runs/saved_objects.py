"""Kibana's data views, saved searches and dashboard, in shapes of 8.x that 9.x migrates."""

import json
from typing import Any

from xxhash import xxh3_64_hexdigest

SavedObject = dict[str, Any]

_VERSIONS = {"index-pattern": "8.0.0", "search": "8.0.0", "lens": "8.9.0", "dashboard": "8.7.0"}
_SOURCE = "kibanaSavedObjectMeta.searchSourceJSON"
_NO_QUERY = {"query": "", "language": "kuery"}
_NEWEST_FIRST = [["time", "desc"], ["number", "asc"]]
_ASKED = ["run", "lang", "mention", "pivots.english"]
_FOUND = ["entity", "score", "candidates.label", "candidates.score"]
_GROUPS = {"run": "Run", "method": "Method", "task": "Task", "lang": "Language"}
_COUNTS = {
    "Results": None,
    "With gold": "_exists_:gold",
    "Gold first": "gold_rank:1",
    "Gold in first 10": "gold_rank:[1 TO 10]",
    "Misses": "miss:true",
}
_PANEL_HEIGHT = 16


def label_objects(index: str) -> list[SavedObject]:
    """Return the data view and the saved search for a catalogue's index."""
    view = _data_view(index, "names")
    columns = ["text", "id", "types", "words"]
    about = "Each label and alias, with its search tokens"
    return [view, _search(view, "labels", about, columns, [["name", "asc"]])]


def run_objects(index: str) -> list[SavedObject]:
    """Return everything for an index of recorded runs, the dashboard last."""
    view = _data_view(index, "runs")
    results = _search(view, "results", "Every recorded mention", _ASKED + _FOUND, _NEWEST_FIRST)
    columns = [*_ASKED, "gold", "gold_rank", "gold_in_catalogue", *_FOUND]
    about = "What `pivotlink evaluate` found wrong"
    misses = _search(view, "misses", about, columns, _NEWEST_FIRST, only="miss")
    panels = [_summary(view), misses, results]
    return [view, *panels, _dashboard(index, panels)]


def as_ndjson(objects: list[SavedObject]) -> bytes:
    return "".join(json.dumps(one) + "\n" for one in objects).encode()


def _saved(
    kind: str, index: str, role: str, attributes: dict[str, Any], references: dict[str, SavedObject]
) -> SavedObject:
    """The id is fixed by the index and the role, so that a second import replaces the first."""
    return {
        "type": kind,
        "id": f"pivotlink-{role}-{xxh3_64_hexdigest(index.encode())}",
        "attributes": {"title": f"pivotlink {role} ({index})"} | attributes,
        "references": [
            {"name": name, "type": target["type"], "id": target["id"]}
            for name, target in references.items()
        ],
        "coreMigrationVersion": "8.8.0",
        "typeMigrationVersion": _VERSIONS[kind],
    }


def _data_view(index: str, role: str) -> SavedObject:
    # With a time field, Kibana would open on the last 15 minutes and hide every older run.
    attributes = {"title": index, "name": f"pivotlink {role} ({index})", "allowNoIndex": True}
    return _saved("index-pattern", index, role, attributes, {})


def _search(
    view: SavedObject,
    role: str,
    description: str,
    columns: list[str],
    sort: list[list[str]],
    only: str | None = None,
) -> SavedObject:
    references, filters = {f"{_SOURCE}.index": view}, []
    if only:
        reference = f"{_SOURCE}.filter[0].meta.index"
        references[reference] = view
        meta = {"type": "phrase", "key": only, "params": {"query": True}, "indexRefName": reference}
        filters.append(
            {
                "meta": meta | {"negate": False, "disabled": False},
                "query": {"match_phrase": {only: True}},
                "$state": {"store": "appState"},
            }
        )
    source = {"query": _NO_QUERY, "filter": filters, "indexRefName": f"{_SOURCE}.index"}
    attributes = {
        "description": description,
        "columns": columns,
        "sort": sort,
        "kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps(source)},
    }
    return _saved("search", view["attributes"]["title"], role, attributes, references)


def _summary(view: SavedObject) -> SavedObject:
    columns = {field: _group(field, label) for field, label in _GROUPS.items()}
    columns |= {f"count-{n}": _count(*count) for n, count in enumerate(_COUNTS.items())}
    layer = {"columnOrder": list(columns), "columns": columns, "incompleteColumns": {}}
    table = [{"columnId": name} for name in columns]
    attributes = {
        "description": "The latest runs, by language",
        "visualizationType": "lnsDatatable",
        "state": {
            "datasourceStates": {"formBased": {"layers": {"runs": layer}}},
            "visualization": {"layerId": "runs", "layerType": "data", "columns": table},
            "query": _NO_QUERY,
            "filters": [],
        },
    }
    references = {"indexpattern-datasource-layer-runs": view}
    return _saved("lens", view["attributes"]["title"], "summary", attributes, references)


def _group(field: str, label: str) -> dict[str, Any]:
    # A run's name starts with its time, so the last in the alphabet is the latest.
    size, direction = (20, "desc") if field == "run" else (100, "asc")
    return {
        "label": label,
        "customLabel": True,
        "operationType": "terms",
        "sourceField": field,
        "dataType": "string",
        "scale": "ordinal",
        "isBucketed": True,
        "params": {"size": size, "orderBy": {"type": "alphabetical"}, "orderDirection": direction},
    }


def _count(label: str, query: str | None) -> dict[str, Any]:
    return {
        "label": label,
        "customLabel": True,
        "operationType": "count",
        "sourceField": "___records___",
        "dataType": "number",
        "scale": "ratio",
        "isBucketed": False,
    } | ({"filter": {"query": query, "language": "lucene"}} if query else {})


def _dashboard(index: str, shown: list[SavedObject]) -> SavedObject:
    panels, references = [], {}
    for row, target in enumerate(shown):
        key = str(row + 1)
        references[f"{key}:panel_{key}"] = target
        place = {"x": 0, "y": row * _PANEL_HEIGHT, "w": 48, "h": _PANEL_HEIGHT, "i": key}
        panels.append(
            {
                "type": target["type"],
                "version": "8.7.1",
                "panelIndex": key,
                "panelRefName": f"panel_{key}",
                "embeddableConfig": {},
                "gridData": place,
            }
        )
    source = {"query": _NO_QUERY, "filter": []}
    attributes = {
        "description": "Runs recorded with --record",
        "timeRestore": False,
        "panelsJSON": json.dumps(panels),
        "optionsJSON": json.dumps({"useMargins": True, "hidePanelTitles": False}),
        "kibanaSavedObjectMeta": {"searchSourceJSON": json.dumps(source)},
    }
    return _saved("dashboard", index, "dashboard", attributes, references)
