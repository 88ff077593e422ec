import json
import socket
from pathlib import Path

import pytest

from pivotlink import Linker
from pivotlink.runs import recorder
from pivotlink.runs.outcome import RUN_FIELDS

QUESTIONS = [
    {"id": "first", "lang": "de", "mention": "Köln", "gold": "dbr:Cologne"},
    {"id": "two", "lang": "de", "keywords": ["Oslo", "Finnland"], "entities": ["dbr:Finland"]},
    {"id": "absent", "lang": "fr", "mention": "Moscou", "gold": "dbr:Nowhere"},
]
TEXT = "Von Köln nach Oslo."
DOCUMENTS = [
    {
        "id": "spans",
        "lang": "de",
        "text": TEXT,
        "mentions": [
            {"start": 4, "end": 8, "gold": "dbr:Cologne"},
            {"start": 9, "end": 13, "gold": "dbr:Moscow"},
            {"start": 14, "end": 18, "gold": None},
        ],
    },
    {"id": "set", "lang": "de", "text": TEXT, "entities": ["dbr:Cologne", "dbr:Finland"]},
]


@pytest.fixture
def search(server):
    def in_index(url, **body):
        server.post(f"{url}/_refresh")
        return server.post(f"{url}/_search", json={"size": 1000} | body).raise_for_status().json()

    return in_index


@pytest.fixture
def recorded(run, sample, server_index, search):
    """Run a command with and without recording, and return its records."""

    def record(*arguments):
        plain, result = run(*arguments), run(*arguments, "--record", server_index)
        assert (result.stdout, result.exit_code) == (plain.stdout, plain.exit_code)
        assert result.stdout
        (name,) = (line.split()[-1] for line in result.stderr.splitlines() if "Recorded" in line)
        found = search(server_index, query={"term": {"run": name}}, sort=["number"])
        return [hit["_source"] for hit in found["hits"]["hits"]]

    return record


def labelled(rows):
    Path("gold.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return "gold.jsonl"


def picked(records, *fields):
    return [tuple(record.get(field) for field in fields) for record in records]


def english(record):
    return [pivot["english"] for pivot in record["pivots"]]


@pytest.mark.parametrize("options", [[], ["--explain"], ["--method", "paper"]])
def test_retrieve_records_what_it_prints_and_the_pivots(run, recorded, options):
    arguments = ["retrieve", "Финляндия", "--lang", "RU", "--format", "jsonl", *options]
    (record,) = recorded(*arguments)
    printed = json.loads(run(*arguments).stdout)["candidates"]
    assert picked([record], "mention", "lang", "entity", "command", "index") == [
        ("Финляндия", "ru", "dbr:Finland", "retrieve", "sample")
    ]
    assert record["method"] == ("paper" if "paper" in options else "default")
    assert "finland" in english(record)
    assert picked(record["candidates"], "id", "score") == picked(printed, "id", "score")


def test_awkward_lines_spoil_no_record(recorded):
    lines = [
        {"id": {"a": 1}, "mention": 'Oslo"}\n{'},
        {"id": "x" * 40_000 + "\ud800", "mention": "*"},
    ]
    records = recorded("retrieve", "--input", labelled([*lines, {"name": 1}, {"mention": " "}]))
    assert picked(records, "mention") == [('Oslo"}\n{',), ("*",)]


@pytest.mark.parametrize("shown", [0, 1])
def test_link_records_each_mention_with_more_than_it_shows(recorded, shown):
    text = "Wir fahren nach Köln. " + "Es regnet. " * 100
    record, *_ = recorded("link", text, "--runners-up", shown, "--format", "jsonl")
    assert picked([record], "mention", "start", "end", "entity") == [
        ("Köln", 16, 20, "dbr:Cologne")
    ]
    assert (record["context"], "cologne" in english(record)) == (text[:220], True)

    Path("in.csv").write_text("name,note\nMercury,a\n,\nMercury,a\n")
    table = ["--input", "in.csv", "--column", "name", "--context-column", "note"]
    records = recorded("link", *table, "--runners-up", shown)
    assert picked(records, "input_id", "context", "start") == [("2", "a", None), ("4", "a", None)]
    assert sum("Mercury" in found["id"] for found in records[0]["candidates"]) > 1


def test_evaluate_records_each_gold_entitys_rank(recorded):
    records = recorded("evaluate", labelled(QUESTIONS), "--misses")
    assert picked(records, "input_id", "mention", "gold_rank", "gold_in_catalogue", "miss") == [
        ("first", "Köln", 1, True, False),
        ("two", ["Finnland", "Oslo"], 1, True, False),
        ("absent", "Moscou", None, False, True),
    ]
    assert {"oslo", "finland"} <= set(english(records[1]))
    assert [one["entity"] for one in records] == ["dbr:Cologne", "dbr:Finland", "dbr:Moscow"]


def test_evaluate_records_wrong_spurious_and_unspotted_links(recorded):
    records = recorded("evaluate", labelled(DOCUMENTS), "--misses")
    assert picked(records, "task", "input_id", "mention", "gold", "miss") == [
        ("linking", "spans", "Köln", "dbr:Cologne", False),
        ("linking", "spans", "nach", "dbr:Moscow", True),
        ("linking", "spans", "Oslo", None, True),
        ("end-to-end", "spans", "Köln", "dbr:Cologne", False),
        ("end-to-end", "spans", "Oslo", None, True),
        ("end-to-end", "spans", "nach", "dbr:Moscow", True),
        ("end-to-end", "set", "Köln", "dbr:Cologne", False),
        ("end-to-end", "set", "Oslo", None, True),
        ("end-to-end", "set", None, "dbr:Finland", True),
    ]


def test_records_are_sent_as_they_come_and_a_lost_index_loses_no_result(
    run, sample, server, server_index, search, monkeypatch
):
    monkeypatch.setattr(recorder, "BULK_BYTES", 1)
    monkeypatch.setattr("pivotlink.batch.lines._BATCH_CHARS", 1)
    retrieve_batch, held = Linker.retrieve_batch, []

    def delete_before_bern(linker, names, *arguments, **options):
        if "Bern" in names:
            held.append(search(server_index)["hits"]["total"]["value"])
            server.delete(server_index)
        return retrieve_batch(linker, names, *arguments, **options)

    monkeypatch.setattr(Linker, "retrieve_batch", delete_before_bern)
    names = ["Oslo", "Köln", "Bern", "Paris"]
    result = run("retrieve", *names, "--record", server_index, "--output", "out.jsonl")
    assert (held, result.exit_code) == ([2], 1)
    assert "Recording has stopped" in result.stderr
    assert len(Path("out.jsonl").read_text().splitlines()) == 4
    assert server.head(server_index).status_code == 404


def test_a_resumed_run_is_recorded_whole(run, sample, server_index, search):
    arguments = ["link", "--input", "in.jsonl", "--output", "out.csv", "--record", server_index]
    Path("in.jsonl").write_text('{"text": "In Köln."}\n' + " " * 16_000_001)
    assert "longer than" in run(*arguments).stderr
    Path("in.jsonl").write_text('{"text": "In Köln."}\n{"text": "In Oslo."}\n')
    assert "Resuming: 1 answer" in run(*arguments).stderr
    hits = search(server_index, sort=["time", "number"])["hits"]["hits"]
    broken, kept, new = (hit["_source"] for hit in hits)
    assert broken["run"] != kept["run"] == new["run"]
    assert picked([kept], "pivots", "candidates") == picked([broken], "pivots", "candidates")


@pytest.mark.parametrize(
    ("existing", "body", "message"),
    [
        ("", {}, "pivotlink did not make"),
        ("-other", {"aliases": {"NAME": {}}}, "pivotlink did not make"),
        (".pivotlink-names-0", {}, "a catalogue's index"),
        ("", {"mappings": {"_meta": {"pivotlink_runs": 2}}}, "runs of format 2"),
    ],
)
def test_what_is_not_ours_is_refused_first(run, server, server_index, existing, body, message):
    content = json.loads(json.dumps(body).replace("NAME", server_index.rpartition("/")[2]))
    server.put(server_index + existing, json=content).raise_for_status()
    before = server.get(f"{server_index}*").json()
    assert message in run("retrieve", "x", "--index", "absent", "--record", server_index).stderr
    assert server.get(f"{server_index}*").json() == before


def test_an_index_that_takes_no_writes_is_refused_before_the_work(
    run, recorded, server, server_index
):
    recorded("retrieve", "Oslo")
    server.put(f"{server_index}/_settings", json={"blocks.write": True})
    result = run("retrieve", "Oslo", "--record", server_index)
    assert (result.exit_code, result.stdout, "--record: " in result.stderr) == (1, "", True)


def test_an_index_of_runs_from_release_0_1_0_gains_the_new_fields(recorded, server, server_index):
    old = {k: v for k, v in RUN_FIELDS.items() if not k.startswith(("no_entity", "contradict"))}
    mappings = {"_meta": {"pivotlink_runs": 1}, "dynamic": "strict", "properties": old}
    server.put(server_index, json={"mappings": mappings}).raise_for_status()
    assert picked(recorded("link", "In Köln."), "entity", "no_entity") == [("dbr:Cologne", False)]


def test_a_mistyped_command_takes_no_name(run, server, server_index):
    assert "no index" in run("link", "x", "--index", server_index, "--record", server_index).stderr
    assert server.head(server_index).status_code == 404


@pytest.mark.parametrize("command", ["retrieve", "link", "evaluate"])
def test_an_unreachable_server_is_refused_first_and_shows_no_secret(run, monkeypatch, command):
    monkeypatch.setenv("PIVOTLINK_ES_API_KEY", "hunter2")
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        place = f"127.0.0.1:{deaf.getsockname()[1]}/runs"
        for start, message in (("http://", "cannot reach"), ("http://me:hunter2@", "credentials")):
            result = run(command, "x", "--index", "absent", "--record", start + place)
            assert message in result.stderr
            assert "hunter2" not in result.output
            assert "folder" not in result.stderr


def test_kibanas_objects_find_the_records_and_labels(run, build, server, server_index, search):
    catalogue, runs = server_index, f"{server_index}-runs"
    places = ["dbr:Cologne\tCologne\tDE", "dbr:Finland\tFinland\tFI", "dbr:Moscow\tMoscow\tRU"]
    build(*places, header="id\tlabel\tcountry", where=catalogue)
    evaluate = ["evaluate", labelled(QUESTIONS), "--index", catalogue, "--record"]
    assert "a catalogue's index" in run(*evaluate, catalogue).stderr
    assert run(*evaluate, runs).exit_code == 0
    assert run("retrieve", "Köln", "--index", catalogue, "--record", runs).exit_code == 0
    printed = run("kibana", "--print", "--index", catalogue, "--record", runs).stdout
    objects = {one["id"]: one for one in map(json.loads, printed.splitlines())}
    by_role = {id_.split("-")[1]: one for id_, one in objects.items()}

    def index_of(role):
        return objects[by_role[role]["references"][0]["id"]]["attributes"]["title"]

    def rows(role, field):
        """Ask as Discover does."""
        saved = by_role[role]["attributes"]
        source = json.loads(saved["kibanaSavedObjectMeta"]["searchSourceJSON"])
        query = {"bool": {"filter": [one["query"] for one in source["filter"]]}}
        sort = [dict([key]) for key in saved["sort"]]
        found = search(index_of(role), query=query, sort=sort, fields=saved["columns"])
        known = server.get(f"{index_of(role)}/_field_caps?fields=*").json()["fields"]
        assert set(saved["columns"]) <= set(known)
        return [hit["fields"][field][0] for hit in found["hits"]["hits"]]

    assert sorted(rows("labels", "text")) == ["Cologne", "Finland", "Moscow"]
    assert sorted(rows("entities", "label")) == ["Cologne", "Finland", "Moscow"]
    assert rows("results", "mention") == ["Köln", "Köln", "Finnland", "Moscou"]
    assert rows("misses", "gold") == ["dbr:Nowhere"]

    def table(role, group):
        """Ask as Lens does."""
        state = by_role[role]["attributes"]["state"]
        columns = state["datasourceStates"]["formBased"]["layers"]["runs"]["columns"].values()
        groups = [
            {c["label"]: {"terms": {"field": c["sourceField"]}}} for c in columns if c["isBucketed"]
        ]
        counts = {
            c["label"]: {"filter": {"query_string": {"query": c["filter"]["query"]}}}
            for c in columns
            if "filter" in c
        }
        aggs = {"rows": {"composite": {"sources": groups}, "aggs": counts}}
        return {
            row["key"][group]: [row["doc_count"], *(row[name]["doc_count"] for name in counts)]
            for row in search(index_of(role), aggs=aggs)["aggregations"]["rows"]["buckets"]
        }

    by_language = {"de": [2, 2, 2, 2, 0], "fr": [1, 1, 0, 0, 1], "unknown": [1, 0, 0, 0, 0]}
    assert table("summary", "Language") == by_language

    Path("in.csv").write_text("name,country\nMoscow,Russia\nCologne,Peru\nXyzzy,\n")
    run("link", "--input", "in.csv", "--column", "name", "--index", catalogue, "--record", runs)
    assert rows("nulls", "mention") == ["Cologne", "Xyzzy"]
    assert rows("contradictions", "contradiction.id") == ["dbr:Cologne"]
    assert table("fields", "Field") == {"country": [1, 1]}
    assert [3, 1, 0, 0, 2, 1] in table("confidence", "Run").values()
