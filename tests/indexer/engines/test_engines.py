"""What both engines promise: the same hits, and an index changed whole or not at all."""

import math
import multiprocessing
import random
import uuid
from collections import Counter, defaultdict
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pivotlink.indexer.engines import generation, open_store
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.folder import names as embedded
from pivotlink.indexer.engines.query import MAX_TERMS, MAX_TOP, Max, Sum, Term
from pivotlink.indexer.engines.store import FORMAT_VERSION, IndexReplaced
from pivotlink.textio.errors import PivotlinkError

VOCABULARY = [f"w{number}" for number in range(12)]
ODD_WORDS = ["C++", "AT&T", "NOT", "*", '"', "a\\b", "köln", "北京", "🎉" * 100]


@pytest.fixture(scope="module", autouse=True)
def own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIVOTLINK_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


def batch(labels, types=None, first=0):
    return pa.record_batch(
        {
            "name": pa.array(range(first, first + len(labels)), pa.uint32()),
            "words": labels,
            "id": ["é" * 600] * len(labels),  # repeated, and too long for a document's id
            "text": labels,
            "types": pa.array(types or [[]] * len(labels), pa.list_(pa.string())),
        }
    )


def build(where, labels, types=None, files=None, manifest=None):
    with open_store(where).building() as draft:
        for name, content in (files or {}).items():
            (draft.folder / name).write_bytes(content)
        names = batch(labels, types)
        draft.add_names([names[:1], names[1:1], names[1:]], len(labels))
        draft.publish(manifest or {})


def update(where, added=(), removed=(), types=None, files=None):
    with open_store(where).updating() as draft:
        for name, content in (files or {}).items():
            (draft.folder / name).write_bytes(content)
        draft.remove_names(np.array(removed, np.int64))
        if added:
            draft.add_names([batch(added, types, draft.base.name_count)], len(added))
        draft.publish({})


def side_files(snapshot):
    return {file.name: file.read_bytes() for file in snapshot.folder.iterdir()}


def found(where, word):
    return open_store(where).open().search([Term(word)], 10)[0].names.tolist()


def parts(where):
    """What the index takes up: the folder's entries, or the server's indices."""
    if not where.startswith("http"):
        return {entry.name for entry in Path(where).glob("[!.]*")}
    return set(Connection(where).parts())


class Catalogue:
    """Names with many ties, and BM25 from its definition in double precision."""

    def __init__(self):
        rng = random.Random(0)
        # More than the 4,096 documents that both engines score at a time.
        self.labels = [
            rng.choices(VOCABULARY, range(12, 0, -1), k=rng.choice([1, 2, 2, 3, 3, 4, 6, 40]))
            for _ in range(11_000)
        ] + [[word] for word in ODD_WORDS]
        self.types = [rng.sample(["City", "city", "a b"], rng.randrange(3)) for _ in self.labels]
        mean_length = sum(map(len, self.labels)) / len(self.labels)
        self.saturation = defaultdict(lambda: np.zeros(len(self.labels)))
        for name, words in enumerate(self.labels):
            for word, count in Counter(words).items():
                damping = 1.2 * (0.25 + 0.75 * len(words) / mean_length)
                self.saturation[word][name] = 2.2 * count / (count + damping)

    def scores(self, query):
        if isinstance(query, Term):
            holders = np.count_nonzero(self.saturation[query.word])
            idf = math.log(1 + (len(self.labels) - holders + 0.5) / (holders + 0.5))
            return query.boost * idf * self.saturation[query.word]
        clauses = [np.zeros(len(self.labels)), *map(self.scores, query.clauses)]
        return query.boost * (np.max if isinstance(query, Max) else np.sum)(clauses, axis=0)

    def check(self, snapshot, hits, query, top, types=()):
        scores = self.scores(query)
        scores[snapshot.expected_removed] = 0
        if types:
            scores = scores * [bool(set(types) & set(keys)) for keys in self.types]
        scores = scores.round(10)
        best = -np.sort(-scores)[: min(top, np.count_nonzero(scores))]
        # Scores that float32 can hardly tell apart count as a tie, so those names may swap places.
        np.testing.assert_allclose(scores[hits.names], best, rtol=5e-6)
        np.testing.assert_allclose(hits.scores, best, rtol=1e-5)
        for score in set(scores[hits.names]):
            tied = hits.names[scores[hits.names] == score]
            assert tied.tolist() == np.flatnonzero(scores == score)[: len(tied)].tolist()
        assert (hits.names.dtype, hits.scores.dtype) == (np.int64, np.float32)


CATALOGUE = Catalogue()


def build_in_steps(where, labels, types, removed):
    """Reach the catalogue through segments of every kind: full, sealed and recent."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(embedded, "SEGMENT_NAMES", 2500)
        patch.setattr(embedded, "RECENT_NAMES", 2000)
        patch.setattr(generation, "_ROWS", 500)
        build(where, labels[:6000], types[:6000])
        for start, end in pairwise([6000, 6001, 7500, 9000, 9000, 10_000, len(labels)]):
            update(where, labels[start:end], [n for n in removed if n < start], types[start:end])


@pytest.fixture(
    scope="module",
    params=["folder", "folder updated", "server", "server updated", "server updated sharded"],
)
def snapshot(request, tmp_path_factory):
    where = str(tmp_path_factory.mktemp("index"))
    if "server" in request.param:
        server = request.getfixturevalue("server_url")
        where = f"{server}/pivotlink-test-{uuid.uuid4().hex}"
    labels, removed = [" ".join(words) for words in CATALOGUE.labels], []
    if "updated" in request.param:
        removed = [*range(0, 10_000, 20), *range(3000, 3400)]
        shards = "?shards=3" if "sharded" in request.param else ""
        build_in_steps(where + shards, labels, CATALOGUE.types, removed)
    else:
        build(where, labels, CATALOGUE.types)
    opened = open_store(where).open()
    opened.expected_removed = removed
    yield opened
    if "server" in request.param:
        Connection(where).delete_indices(list(parts(where)))


boosts = st.sampled_from([1.0, 0.3, 1.7])
terms = st.builds(Term, st.sampled_from([*VOCABULARY, "absent"]), boosts)


def branches(clauses):
    some = st.lists(clauses, max_size=4).map(tuple)
    return st.builds(Sum, some, boosts) | st.builds(Max, some, boosts)


@given(
    query=st.recursive(terms, branches, max_leaves=10),
    top=st.sampled_from([1, 10, 300]),
    types=st.lists(st.sampled_from(["City", "a b", "absent"]), max_size=2),
)
def test_any_query_gives_the_bm25_ranking_with_ties_by_number(snapshot, query, top, types):
    CATALOGUE.check(snapshot, snapshot.search([query], top, types)[0], query, top, types)


def test_the_best_of_plain_terms_is_not_their_sum(snapshot):
    query = Max((Term("w9"), Term("w10"), Term("w11")))
    CATALOGUE.check(snapshot, snapshot.search([query], 20)[0], query, 20)


def test_names_tie_whatever_the_order_in_which_their_scores_are_added(where):
    build(where, ["a b c", "b c d"])
    rng = random.Random(0)
    # "a" and "d" weigh the same, but one is added first and the other last.
    queries = [
        Sum((Term("a"), Term("b", rng.random()), Term("c", rng.random()), Term("d")))
        for _ in range(60)
    ]
    snapshot = open_store(where).open()
    assert {hits.names[0] for hits in snapshot.search(queries, 1)} == {0}
    assert all(hits.scores[0] == hits.scores[1] for hits in snapshot.search(queries, 2))


def test_a_long_batch_keeps_its_order_around_queries_without_hits(snapshot):
    queries = [Sum(()), Term("w3"), Max(()), Term("absent"), Term("w5"), Sum((Max(()),))] * 25
    for query, hits in zip(queries, snapshot.search(queries, 3), strict=True):
        CATALOGUE.check(snapshot, hits, query, 3)
    assert snapshot.search([], 3) == []


INHERITED = {}


def best_names(word):
    return INHERITED["snapshot"].search([Term(word)], 50, ["City"])[0].names.tolist()


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="no fork")
def test_forked_workers_and_their_parent_each_get_their_own_answers(snapshot, monkeypatch):
    monkeypatch.setitem(INHERITED, "snapshot", snapshot)
    expected = list(map(best_names, VOCABULARY)) * 4  # which leaves a connection open
    with multiprocessing.get_context("fork").Pool(2) as pool:
        in_workers = pool.map_async(best_names, VOCABULARY * 4, chunksize=1)
        assert in_workers.get(timeout=60) == expected
    assert best_names(VOCABULARY[0]) == expected[0]


def test_words_are_never_syntax(snapshot):
    results = snapshot.search([Term(word) for word in ODD_WORDS], 5)
    assert [hits.names.tolist() for hits in results] == [[11_000 + n] for n in range(9)]


def test_the_largest_query_and_the_most_hits(snapshot):
    words = VOCABULARY + [f"absent{n}" for n in range(MAX_TERMS - len(VOCABULARY))]
    query = Sum(tuple(Max(tuple(map(Term, words[n::4]))) for n in range(4)))
    CATALOGUE.check(snapshot, snapshot.search([query], 5, ["City"])[0], query, 5, ["City"])
    assert len(snapshot.search([query], MAX_TOP)[0].names) == MAX_TOP
    with pytest.raises(ValueError, match="10,000"):
        snapshot.search([query], MAX_TOP + 1)


def test_a_score_worked_by_hand(where):
    build(where, ["manhattan bridge", "manhattan", "golden gate bridge"])
    [hits] = open_store(where).open().search([Term("manhattan", np.float32(2))], 5)
    # idf = ln(1.6) = 0.470004. Length 2 is the mean; length 1 gains 2.2 / 1.75.
    assert hits.names.tolist() == [1, 0]
    assert hits.scores.tolist() == pytest.approx([1.181724, 0.940008], rel=1e-5)


def test_the_manifest_and_side_files_come_back(where):
    files = {"vectors.bin": random.Random(0).randbytes(5000), "empty": b"", "名 前": b"x"}
    given = {"z": 1.0, "a.b": None, "sources": ["Köln.tsv"], "count": 2**40}
    build(where, ["oslo"], files=files, manifest=given)
    snapshot = open_store(where).open()
    assert side_files(snapshot) == files
    manifest = open_store(where).manifest()
    assert manifest == snapshot.manifest
    assert repr(list(manifest.items())[:4]) == repr(list(given.items()))
    assert list(manifest)[4:] == ["format", "generation", "engine", "bytes"]
    assert manifest["format"] == FORMAT_VERSION
    assert manifest["bytes"] > 5000


def test_a_missing_index_says_how_to_build_one(where):
    store = open_store(where)
    for read in (store.manifest, store.open, store.verify, lambda: update(where)):
        with pytest.raises(PivotlinkError, match=r"no index at .*`pivotlink index SOURCE"):
            read()
    assert not parts(where)


def test_a_rebuild_is_unseen_until_published_and_leaves_nothing_behind(where):
    build(where, ["oslo"], files={"old": b"1"})
    before, old = parts(where), open_store(where).open()
    with open_store(where).building() as draft:
        (draft.folder / "new").write_bytes(b"2")
        draft.add_names([batch(["bergen", "oslo"])], 2)
        assert found(where, "oslo") == [0]
        draft.publish({})
        assert found(where, "oslo") == [1]
    assert [file.name for file in open_store(where).open().folder.iterdir()] == ["new"]
    assert len(parts(where)) == len(before)
    assert not old.folder.exists()
    if where.startswith("http"):
        with pytest.raises(IndexReplaced):
            old.search([Term("oslo")], 5)
    else:
        assert old.search([Term("oslo")], 5)[0].names.tolist() == [0]


def test_builds_that_do_not_finish_leave_the_old_index(where):
    def interrupted():
        yield batch(["bergen"])
        raise KeyboardInterrupt

    build(where, ["oslo"])
    before = parts(where)
    with pytest.raises(KeyboardInterrupt), open_store(where).building() as draft:
        draft.add_names(interrupted(), 2)
    with pytest.raises(ValueError, match="3 names"), open_store(where).building() as draft:
        draft.add_names([batch(["bergen"])], 3)
    with pytest.raises(ValueError, match="in order"), open_store(where).building() as draft:
        draft.add_names([batch(["bergen"])] * 2, 2)
    with open_store(where).building() as draft:
        draft.add_names([batch(["bergen"])], 1)
    assert not draft.folder.exists()
    assert parts(where) == before
    assert found(where, "oslo") == [0]


def test_an_update_is_unseen_until_published_and_carries_side_files_over(where):
    build(where, ["oslo", "bergen", "oslo"], files={"kept": b"1", "grown": b"2"})
    before, old = parts(where), open_store(where).open()
    inode = (old.folder / "kept").stat().st_ino
    with open_store(where).updating() as draft:
        assert side_files(draft.base) == {"kept": b"1", "grown": b"2"}
        assert side_files(draft) == {}
        (draft.folder / "grown").write_bytes(b"23")
        (draft.folder / "new").write_bytes(b"4")
        draft.remove_names(np.array([0]))
        draft.add_names([batch(["oslo"], first=3)], 1)
        assert found(where, "oslo") == [0, 2]
        draft.publish({"note": "changed"})
    new = open_store(where).open()
    assert found(where, "oslo") == [2, 3]
    assert (new.name_count, new.removed.tolist(), new.manifest["note"]) == (4, [0], "changed")
    assert side_files(new) == {"kept": b"1", "grown": b"23", "new": b"4"}
    assert (new.folder / "kept").stat().st_ino == inode
    assert len(parts(where)) == len(before)
    open_store(where).verify()
    if where.startswith("http"):
        with pytest.raises(IndexReplaced):
            old.search([Term("oslo")], 5)
    else:
        assert old.search([Term("oslo")], 5)[0].names.tolist() == [0, 2]


def test_an_update_without_hard_links_copies(where, monkeypatch):
    def refuse(*_):
        raise PermissionError

    build(where, ["oslo"], files={"kept": b"1"})
    monkeypatch.setattr(Path, "hardlink_to", refuse)
    update(where, ["oslo"])
    assert side_files(open_store(where).open()) == {"kept": b"1"}
    assert found(where, "oslo") == [0, 1]


def test_an_update_checks_its_numbers(where):
    build(where, ["oslo"])
    for number in (-1, 1):
        with pytest.raises(ValueError, match="numbered below 1"):
            update(where, removed=[number])
    with pytest.raises(ValueError, match="in order"), open_store(where).updating() as draft:
        draft.add_names([batch(["bergen"])], 1)
    assert found(where, "oslo") == [0]


def test_an_update_can_start_afresh(where):
    build(where, ["oslo", "bergen"], files={"old": b"1"})
    update(where, removed=[0])
    with open_store(where).updating() as draft:
        (draft.folder / "abandoned").write_bytes(b"2")
        draft.start_afresh()
        assert draft.base.search([Term("bergen")], 5)[0].names.tolist() == [1]
        (draft.folder / "new").write_bytes((draft.base.folder / "old").read_bytes())
        draft.add_names([batch(["bergen"])], 1)
        draft.publish({})
    assert side_files(open_store(where).open()) == {"new": b"1"}
    assert (found(where, "bergen"), found(where, "oslo")) == ([0], [])


def test_a_name_is_found_behind_more_removed_ones_than_a_search_returns(where):
    build(where, ["oslo"] * 10_500 + ["oslo airport"])
    update(where, removed=range(10_499))
    assert found(where, "oslo") == [10_499, 10_500]
    update(where, removed=[10_499, 10_500])
    assert found(where, "oslo") == []


def test_scores_drift_from_a_fresh_builds_only_as_the_removed_names_still_count(where, tmp_path):
    labels = [" ".join(words) for words in CATALOGUE.labels[:2000]]
    build(where, ["rare", "rare w0", *labels])
    update(where, removed=[1, *range(1982, 2002)])
    build(str(tmp_path / "fresh"), ["rare", *labels[:-20]])
    queries = [Term(word) for word in ["rare", *VOCABULARY]]
    rare, *common = (
        updated.scores[0] / fresh.scores[0]
        for updated, fresh in zip(
            open_store(where).open().search(queries, 1),
            open_store(tmp_path / "fresh").open().search(queries, 1),
            strict=True,
        )
    )
    # Removing 1% of the names, whatever their words, moves scores by under 1%.
    assert common == pytest.approx([1] * 12, abs=0.01)
    # A word that has lost one of its two names keeps the idf of a word with two.
    assert rare == pytest.approx(math.log(2003 / 2.5) / math.log(1982 / 1.5), abs=0.005)


def test_a_later_format_is_neither_read_nor_replaced(where, monkeypatch):
    with monkeypatch.context() as future:
        future.setattr("pivotlink.indexer.engines.store.FORMAT_VERSION", FORMAT_VERSION + 1)
        build(where, ["oslo"])
    before, store = parts(where), open_store(where)
    for attempt in (store.manifest, store.open, lambda: build(where, ["a"]), lambda: update(where)):
        with pytest.raises(PivotlinkError, match="upgrade pivotlink"):
            attempt()
    assert parts(where) == before
