"""A client of a server keeps a capped part of the index, and asks for the rest in batches."""

import random
import traceback
from itertools import product

import numpy as np
import pytest

from pivotlink import Linker
from pivotlink.alignment.neighbours import Neighbours, write_neighbours, write_packed
from pivotlink.indexer.catalogue import split
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.lookup import hash_keys
from pivotlink.indexer.catalogue.server import ServerCatalogue
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.retriever.index import publishing
from pivotlink.retriever.index.vectors import Reach
from pivotlink.textio.errors import PivotlinkError

HEADER = "id\tlabel\talias\tdescription\ttype\tpopularity\tcountry\tpop.total"
COLOURS = ["Red", "Green", "Black", "White", "Golden", "Old", "New", "Little"]
THINGS = ["Bridge", "River", "Castle", "Church", "Lake", "Tower", "Market", "Forest"]
RARE = [
    "x#1\tMünchen\tMunich|北京 Road\tA city on the Isar\tdbo:City\t\tGermany | Austria\t12",
    "x#2\tMercury (planet)\t\tThe first planet\tPlanet\t\t\t",
    "x#3\tMercury\tQuicksilver\tA liquid metal\t\t\t\t",
    "x#4\tNorth Atlantic Treaty Organization\t\t\t\t\tBelgium\t",
    "x#5\tHenry VIII of Zanzibar " + "and so on " * 20 + "\t\t\t\t\t\t",
]
MENTIONS = ["Rote Brücke", "Мюнхен", "Mercury", "NATO", "Heinrich 8", "Goldener Turm", "北京", "?"]
FEW = publishing.Limits(words=12, names=30, reach=Reach(20, 30, 50))


def rows(times=1):
    return [
        f"{n}\t{colour} {thing} {n // 64 or ''}\t\tBy the {thing}\t{thing}\t{1000 - n}\tPeru\t"
        for n, (_, colour, thing) in enumerate(product(range(times), COLOURS, THINGS))
    ] + RARE


def built(folder, where, lines):
    (folder / "rows.tsv").write_text("\n".join([HEADER, *lines]) + "\n", encoding="utf-8")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(publishing, "limits_for", lambda *_: FEW)
        return Linker.build(folder / "rows.tsv", where, word_vectors=12, name_vectors=30)


@pytest.fixture(scope="module")
def url(unused_index, tmp_path_factory):
    with unused_index() as url:
        built(tmp_path_factory.mktemp("rows"), url, rows())
        yield url


@pytest.fixture
def new_machine(tmp_path, own_cache, monkeypatch):
    """Return the names and sizes of the files that it has downloaded so far."""
    (cache := tmp_path / "cache").mkdir()
    (cache / "models").symlink_to(own_cache / "models")
    monkeypatch.setenv("PIVOTLINK_CACHE", str(cache))
    return lambda: {
        f"{file.parent.name}/{file.name}": file.stat().st_size
        for file in cache.glob("servers/*/generation-*/*/*")
    }


@pytest.fixture
def requests(monkeypatch):
    """Where each request came from."""
    made, call = [], Connection.call

    def noted(*arguments, **options):
        made.append(" ".join(frame.name for frame in traceback.extract_stack(limit=11)))
        return call(*arguments, **options)

    monkeypatch.setattr(Connection, "call", noted)
    return made


def assert_same_catalogue(url):
    """The files are what a folder holds. A small memory makes the tables forget as they go."""
    snapshot, rng = open_store(url).open(), random.Random(0)
    ours, files = ServerCatalogue(snapshot.remote), CatalogueFiles(snapshot.folder)

    def alike(ask, *arguments):
        np.testing.assert_equal(ask(ours, *arguments), ask(files, *arguments))

    def some(column):
        return np.array(rng.choices(range(len(column)), k=rng.choice([0, 1, 5, 200])), np.int64)

    for _ in range(3):
        entities, names, words = map(some, (files.kinds, files.name_roles, files.word_counts))
        for numbers, columns in (
            (entities, ["kinds", "alias_counts"]),
            (names, ["name_entities", "name_roles", "before_bracket", "meaning_rows"]),
            (words, ["word_counts", "word_numbers", "word_terms", "word_scales"]),
        ):
            for column in columns:
                alike(lambda own, name, rows: own.column(name)[rows], column, numbers)
        alike(lambda own, rows: own.words_of(rows, own.lengths(rows)), names)
        alike(lambda own, rows: own.texts(rows), names)
        alike(lambda own, rows: own.word_texts(rows), words)
        alike(lambda own, rows: own.names_of(rows), entities)
        alike(lambda own, rows: own.fields.of(rows), files.present(entities))
        for column in ("id", "label", "description", "qid", "types"):
            alike(lambda own, name, rows: own.field(name, rows), column, entities)
    alike(lambda own: own.find_words([*files.words.to_pylist(), "absent"]))
    alike(lambda own: own.find_entities([*files.entities["id"].to_pylist(), "absent"]))
    alike(lambda own: [own.exact_names([one]) for one in ("mercury", "redlake", "absent")])
    consonants = hash_keys(["mrkr", "lk", "zkks", "absent"])
    alike(lambda own: own.lookup("consonants").each(consonants))
    alike(lambda own: own.of_types(["city", "Lake"]))
    alike(lambda own: (own.ids_starting_with("x#", 3), own.outline.type_counts))


def test_a_client_reads_what_the_files_hold(url, monkeypatch):
    monkeypatch.setattr(split, "_REMEMBERED_BYTES", 3000)
    assert_same_catalogue(url)


def test_a_client_answers_as_a_whole_copy_does_without_its_tables(url, new_machine, monkeypatch):
    def answers(linker):
        return (
            linker.retrieve_batch(MENTIONS, top=3, explain=True),
            linker.retrieve_batch(MENTIONS, method="paper", types="City"),
            linker.link_names(MENTIONS[1:3], context="Ein flüssiges Metall"),
            linker.link("Von München zur NATO."),
            linker.entities(["x#1", "0", "absent"]),
        )

    ours = answers(linker := Linker.open(url))
    assert [own[0].id for own in ours[0][:2]] == ["0", "x#1"]
    [link] = linker.link_names(["Munich"], fields={"country": "AT"})
    assert (link.entity, link.agreement) == ("x#1", {"country": "agrees"})
    assert [name for name in new_machine() if name.startswith("files")] == ["files/fields.arrow"]

    monkeypatch.setenv("PIVOTLINK_WHOLE_COPY", "1")
    whole = answers(Linker.open(url))
    assert "files/entities.arrow" in new_machine()
    assert whole == ours


def test_a_batch_takes_a_few_requests_however_long_it_is(url, requests, monkeypatch):
    monkeypatch.setattr("pivotlink.retriever.default.scope.MOST_COMPARED", 10)
    monkeypatch.setattr("pivotlink.retriever.retriever.cores", lambda: 1)
    names, linker = [" ".join(pair) for pair in product(COLOURS[4:], THINGS)], Linker.open(url)
    requests.clear()
    links = linker.link_names([*names, "Quicksilver"], context="Near the town")
    assert [link.label for link in links][::16] == [names[0], names[16], "Mercury"]
    assert len(requests) <= 20, "\n".join(requests)


def test_a_larger_catalogue_is_no_larger_to_keep_and_takes_updates(
    url, server, server_index, tmp_path
):
    def kept_bytes(where):
        return sum(file.stat().st_size for file in open_store(where).open().remote.kept.iterdir())

    writer = built(tmp_path, server_index, rows(times=4))
    assert kept_bytes(server_index) == pytest.approx(kept_bytes(url), abs=2000)

    reader = Linker.open(server_index)
    (tmp_path / "more.csv").write_text("id,label,alias\nx#3,,Red Lake\n1,,Uusi\nn,Zyxwa Lake,\n")
    writer.update(tmp_path / "more.csv")
    assert writer.info["changed_names"] > 0  # so it was appended
    [stats] = server.get(f"{server_index}.pivotlink-files-*/_stats").json()["indices"].values()
    assert stats["primaries"]["indexing"]["index_total"] < stats["primaries"]["docs"]["count"] / 3
    assert reader.entities("x#3")[0].aliases == ("Quicksilver", "Red Lake")
    assert reader.retrieve("Zyxwa Lake")[0].id == "n"
    assert_same_catalogue(server_index)

    companion = f"/{open_store(server_index).open().indices[1]}"
    server.put(f"{companion}/_settings", json={"blocks.write": False})
    server.post(f"{companion}/_delete_by_query?refresh&q=page:*").raise_for_status()
    with pytest.raises(PivotlinkError, match="damaged: some of its rows are missing"):
        Linker.open(server_index).retrieve("Mercury")
    with pytest.raises(PivotlinkError, match=r"damaged: it has \d+ pieces"):
        open_store(server_index).verify()


def test_a_vector_index_cut_short_finds_its_first_rows_and_no_others(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(13_000, 16)).astype(np.float32)
    write_neighbours(tmp_path / "all", vectors.__getitem__, len(vectors), "")
    write_packed(tmp_path / "all", tmp_path / "first", 3000)
    whole = Neighbours(tmp_path / "all", vectors.__getitem__, 13_000, 20)
    first = Neighbours(tmp_path / "first", vectors.__getitem__, 3000, 20)
    queries = vectors[:3000:100]
    for row, ours, theirs in zip(
        range(0, 3000, 100), first.search(queries, 5), whole.search(queries, 200), strict=True
    ):
        assert row in ours
        assert set(ours) <= set(theirs[theirs < 3000])
    assert (tmp_path / "first.zst").stat().st_size < (tmp_path / "all").stat().st_size / 2
