"""What an update takes out is left nowhere: not in the index, on the server or in the caches."""

import base64
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from pivotlink import Linker
from pivotlink.indexer.catalogue.catalogue import REMOVED_KIND
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch.connection import Connection

HEADER = "id\tlabel\talias\tdescription\ttype\tward"
STAYING = ["b1\tStone Bridge\tOld Crossing\tOf granite\tBridge\t", "r1\tAmber River\t\t\tRiver\t"]
PATIENT = "kxid77\tZyxwara Stone\tQuolbeck\tHas vrellitis\tJubtype\tWexward"
SECRETS = [b"kxid77", b"yxwara", b"uolbeck", b"vrellitis", b"ubtype", b"exward"]


@pytest.fixture
def cache(tmp_path, own_cache, monkeypatch):
    folder = tmp_path / "cache"
    folder.mkdir()
    (folder / "models").symlink_to(own_cache / "models")
    monkeypatch.setenv("PIVOTLINK_CACHE", str(folder))
    monkeypatch.setattr("pivotlink.retriever.index.updating.MOST_CHANGED", 99)
    return folder


def ask(url, request):
    connection = Connection(url)
    return connection.call(lambda es: request(es, connection.parts()))


def stored(where, cache):
    """Every byte of the index and the cache, and every document on the server."""
    places = [place for place in cache.iterdir() if place.name != "models"] + [Path(where)]
    parts = [file.read_bytes() for place in places for file in place.rglob("*") if file.is_file()]
    if where.startswith("http"):
        reply = ask(where, lambda es, index: es.search(index=index, size=1000))
        chunks = (hit["_source"].get("data", "") for hit in reply["hits"]["hits"])
        parts += [json.dumps(reply).encode(), *map(base64.b64decode, chunks)]
    return b"\n".join(parts)


def cached_vectors(cache):
    [file] = cache.glob("vectors/*.sqlite")
    with closing(sqlite3.connect(file)) as rows:
        return dict(rows.execute("SELECT key, vector FROM vectors"))


def test_a_removed_entity_is_left_nowhere(build, where, cache, tmp_path):
    build(*STAYING, header=HEADER, where=tmp_path / "without")
    needed = cached_vectors(cache)
    linker = build(*STAYING, PATIENT, header=HEADER, where=where)
    Linker.open(where.replace("127.0.0.1", "localhost")).retrieve("Stone", method="semsearch")
    more = tmp_path / "more.tsv"
    more.write_text("id\talias\nkxid77\tQuolbeck Yxwara\n")
    linker.update(more)
    assert linker.info["changed_names"] > 0  # its first version is now hidden in the files
    own = {key: vector for key, vector in cached_vectors(cache).items() if key not in needed}
    assert len(own) >= 4
    traces = [*SECRETS, *own, *own.values()]
    before = stored(where, cache)
    assert [trace for trace in traces if trace not in before] == []

    linker.update(remove="kxid77")

    after = stored(where, cache)
    assert [trace for trace in traces if trace in after] == []
    assert cached_vectors(cache).keys() == needed.keys()
    assert not list(cache.glob("baselines/*/"))
    if where.startswith("http"):
        stats = ask(where, lambda es, index: es.indices.stats(index=index, metric="docs"))
        assert (len(stats["indices"]), stats["_all"]["primaries"]["docs"]["deleted"]) == (2, 0)
    assert linker.retrieve("Stone Bridge")[0].id == "b1"


@pytest.mark.parametrize(
    ("column", "secret", "replace"),
    [
        ("label", b"yxwara", False),
        ("description", b"vrellitis", False),
        ("type", b"ubtype", False),
        ("ward", b"exward", False),
        ("label", b"uolbeck", True),
    ],
)
def test_replaced_text_is_left_nowhere(build, cache, tmp_path, column, secret, replace):
    where, change = str(tmp_path / "index"), tmp_path / "change.tsv"
    linker = build(*STAYING, PATIENT, header=HEADER, where=where)
    assert secret in stored(where, cache)
    change.write_text(f"id\t{column}\nkxid77\tWithheld\n")
    assert linker.update(change, replace=replace) == (0, 1, 0)
    assert secret not in stored(where, cache)


def test_what_an_earlier_release_only_hid_is_erased_when_it_is_removed_again(cache, tmp_path):
    def hidden_ids():
        catalogue = CatalogueFiles(open_store(index).open().folder)
        ids = catalogue.entities["id"]
        return set(ids.filter(catalogue.kinds == REMOVED_KIND).to_pylist())

    index = shutil.copytree(Path(__file__).parents[2] / "data" / "format-1", tmp_path / "old")
    linker, hidden = Linker.open(index), sorted(hidden_ids())
    removed = [id_ for id_ in hidden if linker.entities(id_) == [None]]
    assert removed
    assert linker.update(remove=removed) == (0, 0, 0)
    assert hidden_ids() == set()
