"""Kibana's data views, saved searches and dashboard, in shapes of 8.x that 9.x migrates."""

import json
from collections.abc import Mapping
from typing import Any

from xxhash import xxh3_64_hexdigest

from pivotlink.indexer.engines.elasticsearch.alias import of_entities

SavedObject = dict[str, Any]

_VERSIONS = {"index-pattern": "8.0.0", "search": "8.0.0", "lens": "8.9.0", "dashboard": "8.7.0"}
_SOURCE = "kibanaSavedObjectMeta.searchSourceJSON"
_NO_QUERY = {"query": "", "language": "kuery"}
_NEWEST_FIRST = [["time", "desc"], ["number", "asc"]]
_ASKED = ["run", "lang", "mention", "pivots.english"]
_FOUND = ["entity", "score", "candidates.label", "candidates.score"]
_FIELDS = "contradiction.fields"
_GROUPS = {"run": "Run", "method": "Method", "task": "Task", "lang": "Language"}
_COUNTS = {
    "Results": None,
    "With gold": "_exists_:gold",
    "Gold first": "gold_rank:1",
    "Gold in first 10": "gold_rank:[1 TO 10]",
    "Misses": "miss:true",
}
_LINKED = "no_entity:false AND score:"
_CONFIDENCE = {
    "Linked at .9 or more": f"{_LINKED}[0.9 TO *]",
    "At .7 to .9": f"{_LINKED}[0.7 TO 0.9}}",
    "Below .7": f"{_LINKED}[* TO 0.7}}",
    "No entity": "no_entity:true",
    "Ruled out by a field": "no_entity:true AND contradicted:true",
}
_PANEL_HEIGHT = 16


def catalogue_objects(index: str) -> list[SavedObject]:
    """Return the data views and saved searches for a catalogue's names and then its entities."""
    names, entities = _data_view(index, "names"), _data_view(of_entities(index), "catalogue")
    in_order = [["name", "asc"]]
    of_names = ["text", "role", "id", "types", "words"]
    of_each = ["id", "label", "aliases", "description", "type_names", "popularity", "qid"]
    return [
        names,
        _search(
            names, "labels", "Each label and alias, with its search tokens", of_names, in_order
        ),
        entities,
        _search(entities, "entities", "Each entity, the best known first", of_each, in_order),
    ]


def run_objects(index: str) -> list[SavedObject]:
    """Return everything for an index of recorded runs, the dashboard last."""
    view = _data_view(index, "runs")

    def search(role: str, about: str, columns: list[str], only: str | None = None) -> SavedObject:
        return _search(view, role, about, [*_ASKED, *columns, *_FOUND], _NEWEST_FIRST, only)

    gold, why = ["gold", "gold_rank", "gold_in_catalogue"], ["contradiction.id", _FIELDS]
    by_run, by_field = {"run": "Run"}, {"run": "Run", _FIELDS: "Field"}
    rows = {"Rows": None, "Left without an entity": "no_entity:true"}
    panels = [
        _table(view, "summary", "The latest runs, by language", _GROUPS, _COUNTS),
        _table(view, "confidence", "How sure each run's links are", by_run, _CONFIDENCE),
        _table(view, "fields", "The fields that rule candidates out", by_field, rows),
        search("misses", "What `pivotlink evaluate` found wrong", gold, "miss"),
        search("nulls", "Mentions that got no entity", why, "no_entity"),
        search("contradictions", "Rows with a field against a candidate", why, "contradicted"),
        search("results", "Every recorded mention", []),
    ]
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


def _table(
    view: SavedObject,
    role: str,
    description: str,
    groups: dict[str, str],
    counts: Mapping[str, str | None],
) -> SavedObject:
    columns = {field: _group(field, label) for field, label in groups.items()}
    columns |= {f"count-{n}": _count(*count) for n, count in enumerate(counts.items())}
    layer = {"columnOrder": list(columns), "columns": columns, "incompleteColumns": {}}
    table = [{"columnId": name} for name in columns]
    attributes = {
        "description": description,
        "visualizationType": "lnsDatatable",
        "state": {
            "datasourceStates": {"formBased": {"layers": {"runs": layer}}},
            "visualization": {"layerId": "runs", "layerType": "data", "columns": table},
            "query": _NO_QUERY,
            "filters": [],
        },
    }
    references = {"indexpattern-datasource-layer-runs": view}
    return _saved("lens", view["attributes"]["title"], role, attributes, references)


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
