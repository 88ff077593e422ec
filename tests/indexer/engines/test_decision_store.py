"""The decisions' storage, on each engine."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.folder import decisions as in_folder
from pivotlink.textio.errors import PivotlinkError


@pytest.fixture
def store(where):
    if not where.startswith("http"):
        Path(where).mkdir()
    return open_store(where).decisions


def add(store, name):
    store.change(lambda records: [*records, {"mention": name}])


def names(store):
    return [record["mention"] for record in store.read()]


def indices(url):
    return Connection(url).parts()


def test_the_revision_moves_with_the_records_only(store):
    assert (store.read(), store.revision()) == ([], None)
    add(store, "a\n\u2028\x85é")
    first = store.revision()
    store.change(list)
    assert store.revision() == first is not None
    add(store, "b")
    assert (names(store), store.revision() == first) == (["a\n\u2028\x85é", "b"], False)


def test_writers_at_the_same_time_lose_nothing(store, where):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda name: add(open_store(where).decisions, name), "abc"))
    assert sorted(names(store)) == list("abc")


@pytest.mark.parametrize("before", ["", "a"])
def test_a_writer_that_is_overtaken_on_a_server_starts_again(server_index, before):
    store, rivals = open_store(server_index).decisions, ["rival"]
    for name in before:
        add(store, name)

    def edit(records):
        if rivals:
            add(open_store(server_index).decisions, rivals.pop())
        return [*records, {"mention": "late"}]

    store.change(edit)
    assert names(store) == [*before, "rival", "late"]
    assert indices(server_index) == [store.revision()]


def test_a_server_drops_the_index_that_held_the_old_text_and_a_killed_writers(server, server_index):
    store = open_store(server_index).decisions
    add(store, "secret")
    old, draft = store.revision(), f"{server_index}.pivotlink-decisions-{'0' * 24}"
    server.put(f"{draft}/_doc/decisions", json={"text": "secret"})
    assert len(indices(server_index)) == 2
    store.change(lambda records: [])
    assert indices(server_index) == [store.revision()] != [old]
    assert store.read() == []


def test_a_folder_keeps_no_old_text_nor_a_killed_writers_but_its_permissions(tmp_path):
    store = open_store(tmp_path).decisions
    add(store, "secret")
    (tmp_path / in_folder.FILE).chmod(0o600)
    (tmp_path / in_folder.DRAFT).write_text("secret")
    store.change(lambda records: [])
    assert not any(b"secret" in file.read_bytes() for file in tmp_path.iterdir())
    assert (tmp_path / in_folder.FILE).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda text: text[: text.index(b"\n") + 1], "not as pivotlink wrote it"),
        (lambda text: text.replace(b"Paris", b"Pariz"), "not as pivotlink wrote it"),
        (lambda text: b"", "not as pivotlink wrote it"),
        (lambda text: text.replace(b'"format":1', b'"format":2'), "upgrade pivotlink"),
    ],
)
def test_damaged_or_later_decisions_are_neither_read_nor_replaced(tmp_path, spoil, cause):
    store, file = open_store(tmp_path).decisions, tmp_path / in_folder.FILE
    add(store, "Paris")
    file.write_bytes(spoiled := spoil(file.read_bytes()))
    with pytest.raises(PivotlinkError, match=cause):
        store.read()
    with pytest.raises(PivotlinkError, match=cause):
        add(store, "Rome")
    assert file.read_bytes() == spoiled
