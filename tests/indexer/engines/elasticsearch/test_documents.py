"""A catalogue on a server, as people see it with their own client."""

import base64
import gzip
import json
from pathlib import Path

import pytest

from pivotlink import Linker

STORED = Path(__file__).parents[3] / "data"
HEADER = "id\tlabel\talias\tdescription\ttype\tqid\tpopularity\tcountry\tpop.total\tpop_total"
ROWS = [
    "007\tKöln\tCologne|Colonia\tA city on the Rhine\tdbo:City\tQ365\t0.1\tGermany\t1\t2",
    "r1\tRhine\t\t\tRiver\t\t\tGermany\t\t",
    "r1\tRhine\t\t\t\t\t\tFrance\t\t",
    "x\tSeine\t\t\t\t\t\t\t\t",
]


@pytest.fixture
def ask(server, server_index):
    def sources(query="*", view=".pivotlink-entities"):
        reply = server.get(f"{server_index}{view}/_search", params={"q": query, "size": 100})
        hits = reply.raise_for_status().json()["hits"]["hits"]
        return sorted((hit["_source"] for hit in hits), key=lambda source: source["name"])

    return sources


def test_entities_and_names_are_documents_that_anyone_can_search(build, server_index, ask):
    build(*ROWS, header=HEADER, where=server_index)
    assert ask("qid:Q365") == [
        {
            "name": 0,
            "text": "Köln",
            "words": "koln",
            "role": "label",
            "id": "007",
            "types": ["city"],
            "entity": 0,
            "label": "Köln",
            "aliases": ["Cologne", "Colonia"],
            "description": "A city on the Rhine",
            "type_names": ["dbo:City"],
            "kind": "entity",
            "popularity": 0.1,
            "qid": "Q365",
            "fields": {"country": ["Germany"], "pop_total": ["1"], "pop_total_": ["2"]},
        }
    ]
    assert ask("text:Colonia", view="") == [
        dict(name=2, text="Colonia", words="colonia", role="alias", id="007", types=["city"])  # noqa: C408
    ]
    for query, ids in {
        "*": ["007", "r1", "x"],
        "label:KOLN": ["007"],
        'label.keyword:"Köln"': ["007"],
        "label.keyword:koln": [],
        "aliases:cologne": ["007"],
        "description:rhine": ["007"],
        "popularity:>0": ["007"],
        "types:river": ["r1"],
        "fields.country:germany": ["007", "r1"],
        "fields.country.keyword:France": ["r1"],
    }.items():
        assert [one["id"] for one in ask(query)] == ids, query


def test_an_update_that_adds_writes_only_the_changed_documents(
    build, server, server_index, ask, tmp_path
):
    stations = [f"s{number}\tStation {number}\t\t" for number in range(200)]
    linker = build(*stations, header="id\tlabel\talias\tline", where=server_index)
    (tmp_path / "more.csv").write_text("id,label,alias,zone\ns7,,Seventh,\nn1,North Gate,,4\n")
    linker.update(tmp_path / "more.csv")
    [stats] = server.get(f"{server_index}/_stats/indexing").json()["indices"].values()
    assert stats["primaries"]["indexing"]["index_total"] == 3
    assert [(one["id"], one["aliases"]) for one in ask("id:s7")] == [("s7", ["Seventh"])]
    assert [one["label"] for one in ask("fields.zone:4")] == ["North Gate"]


@pytest.fixture
def released(server, server_index):
    """Release 0.1.0 put 60 stations here, and then added a volcano and removed station 7."""
    name = server_index.rpartition("/")[2]
    network = next(STORED.glob("format-1/*/files/spelling.onnx")).read_bytes()
    text = gzip.decompress((STORED / "server-1.json.gz").read_bytes()).decode()
    for index, stored in json.loads(text.replace('"NAME', f'"{name}')).items():
        lines, blocks = [], stored["settings"].pop("blocks")
        for key, source in stored.pop("documents").items():
            if place := source.get("spelling.onnx"):  # left out, since the folder has it too
                source = {"data": base64.b64encode(network[slice(*place)]).decode()}
            lines += [{"index": {"_id": key}}, source]
        server.put(f"/{index}", json=stored).raise_for_status()
        content = "".join(json.dumps(line) + "\n" for line in lines)
        kind = {"content-type": "application/x-ndjson"}
        server.post(f"/{index}/_bulk?refresh", content=content, headers=kind).raise_for_status()
        server.put(f"/{index}/_settings", json={"blocks": blocks}).raise_for_status()
    return server_index


def test_an_index_of_release_0_1_0_opens_and_is_migrated(released, run, ask):
    def answers():
        found = linker.retrieve_batch(["volcán verde", "Станция 12"])
        return [own[0].id for own in found], linker.entities(["v1", "s7", "s60"])

    linker = Linker.open(released)
    firsts, (volcano, removed, _) = before = answers()
    assert (firsts, volcano.aliases, removed) == (["v1", "s12"], ("Old Smoky",), None)

    assert run("update", "--index", released).exit_code == 0
    assert answers() == before
    assert len(ask()) == 60
    [document] = ask("description:mountain")
    assert (document["label"], document["qid"], document["popularity"]) == (
        "Green Volcano",
        "Q42",
        70,
    )
    assert "give catalogue files" in run("update", "--index", released).stderr
