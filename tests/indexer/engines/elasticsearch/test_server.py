"""An index on a real server. A proxy in front of it adds TLS, passwords and faults."""

import base64
import json
import os
import random
import socket
import ssl
import threading
import traceback
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
import trustme
from xxhash import xxh3_128_hexdigest

from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch import chunks, connection, lease
from pivotlink.indexer.engines.query import Term
from pivotlink.indexer.engines.store import seal
from pivotlink.textio.errors import EngineError, PivotlinkError

SECRET = "s3cr3t-Zq"


@pytest.fixture(autouse=True)
def plain_surroundings(tmp_path, monkeypatch):
    monkeypatch.setenv("PIVOTLINK_CACHE", str(tmp_path / "cache"))
    for name in ("API_KEY", "USER", "PASSWORD", "CA_CERT"):
        monkeypatch.delenv(f"PIVOTLINK_ES_{name}", raising=False)
    monkeypatch.setattr(connection, "RETRY_PAUSES", (0, 0, 0))
    monkeypatch.setattr(chunks, "HEAD_BYTES", 100)
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)


@pytest.fixture
def name(server_index):
    return server_index.rpartition("/")[2]


class Relay(BaseHTTPRequestHandler):
    def relay(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        self.server.requests.append(self)
        status, reply = self.server.answer(self)
        if status is None:
            return  # the connection drops
        is_page = isinstance(reply, str)
        content = (reply if is_page else json.dumps(reply)).encode()
        self.send_response(status)
        self.send_header("content-type", "text/html" if is_page else "application/json")
        self.send_header("content-length", len(content))
        for header in self.server.extra_headers.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_PUT = do_DELETE = relay

    def forward(self, body=None):
        kind = "x-ndjson" if "ndjson" in self.headers.get("content-type", "") else "json"
        reply = self.server.upstream.request(
            self.command,
            self.path.removeprefix("/prefix"),
            content=body or self.body,
            headers={"content-type": f"application/{kind}"},
        )
        return reply.status_code, reply.json()

    def log_message(self, *_):
        pass


@pytest.fixture
def proxy(server, name):
    """Forwards to the real server until a test sets its `answer`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Relay) as proxy:
        proxy.upstream, proxy.answer = server, Relay.forward
        proxy.requests, proxy.extra_headers = [], {}
        proxy.url = f"http://127.0.0.1:{proxy.server_port}/{name}"
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        yield proxy
        proxy.shutdown()


def error(status, kind, reason="as the test asked"):
    return {"status": status, "error": {"type": kind, "reason": reason}}


def add_names(draft, *labels, first=0):
    rows = [
        {"name": number, "words": label, "id": f"id:{label}", "text": label.title(), "types": ["T"]}
        for number, label in enumerate(labels, first)
    ]
    draft.add_names([pa.RecordBatch.from_pylist(rows)], len(labels))


def build(url, *labels, **files):
    with open_store(url).building() as draft:
        for name, content in files.items():
            (draft.folder / name).write_bytes(content)
        add_names(draft, *labels)
        draft.publish({})


def update(url, *labels, removed=(), **files):
    with open_store(url).updating() as draft:
        for name, content in files.items():
            (draft.folder / name).write_bytes(content)
        draft.remove_names(np.array(removed))
        if labels:
            add_names(draft, *labels, first=draft.base.name_count)
        draft.publish({})


either_change = pytest.mark.parametrize("change", [build, update])


def found(url, word):
    return open_store(url).open().search([Term(word)], 10)[0].names.tolist()


def indices(server, name):
    return sorted(server.get(f"/{name}*/_alias").json())


def refusal(url):
    """The whole traceback that a program using the library would print."""
    with pytest.raises(PivotlinkError) as caught:
        open_store(url).manifest()
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("url", "advice"),
    [
        ("http://127.0.0.1:9200", "must end with a name"),
        ("http://127.0.0.1:9200/Kb", "lowercase"),
        ("http://127.0.0.1:9200/kb*", "cannot name an index"),
        ("http://127.0.0.1:9200/a%2Cb", "cannot name an index"),
        ("http://127.0.0.1:9200/kb#1", "cannot name an index"),
        ("http://127.0.0.1:9200/_all", "cannot name an index"),
        ("http://127.0.0.1:9200/kb.pivotlink-lock", "cannot name an index"),
        ("http://127.0.0.1:9200/" + "é" * 101, "cannot name an index"),
        ("http://127.0.0.1:9200/kb?shards=0", "from 1 to 1,024"),
        (f"http://127.0.0.1:9200/kb?shards=3&api_key={SECRET}", "must end the URL"),
        ("http:///kb", "not valid"),
        ("localhost:9200/kb", "not valid"),
        (f"elastic:{SECRET}@localhost:9200/kb", "PIVOTLINK_ES_PASSWORD"),
        ("ftp://127.0.0.1/kb", "not valid"),
        (Path("http://127.0.0.1:9200/kb"), "not valid"),
        (f"http://elastic:{SECRET}/kb", "not valid"),
        (f"http://elastic:{SECRET}@127.0.0.1:9200/kb", "PIVOTLINK_ES_PASSWORD"),
        (f"https://elastic:a/{SECRET}#@127.0.0.1:9200/kb", "PIVOTLINK_ES_PASSWORD"),
        (f"http://127.0.0.1:9200/kb?api_key={SECRET}", "PIVOTLINK_ES_API_KEY"),
    ],
)
def test_a_bad_url_is_refused_before_any_request_without_its_secrets(url, advice):
    with pytest.raises(PivotlinkError, match=advice) as caught:
        open_store(url)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("variable", "value"),
    [("API_KEY", f"{SECRET}\n{SECRET}"), ("PASSWORD", SECRET), ("CA_CERT", SECRET)],
)
def test_a_bad_setting_is_named_and_not_quoted(monkeypatch, variable, value):
    monkeypatch.setenv(f"PIVOTLINK_ES_{variable}", value)
    with pytest.raises(PivotlinkError, match=f"PIVOTLINK_ES_{variable}") as caught:
        open_store("https://127.0.0.1:9200/kb")
    assert SECRET not in str(caught.value)


def test_an_unreachable_or_silent_server_stops_a_build_at_the_start(monkeypatch):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        store = open_store(f"http://127.0.0.1:{ours.getsockname()[1]}/kb")
        with pytest.raises(EngineError, match=r"cannot reach .* is running"), store.building():
            pytest.fail("the build began")
        ours.listen()
        monkeypatch.setattr(connection, "_FIRST_TIMEOUT", 0.05)
        with pytest.raises(EngineError, match="did not answer in time"):
            store.manifest()


@pytest.mark.parametrize("reply", [(200, "<html>"), (404, "<html>"), (200, {"hello": "there"})])
def test_some_other_web_server(proxy, reply):
    proxy.answer = lambda _: reply
    assert "does not answer like Elasticsearch" in refusal(proxy.url)


@pytest.mark.parametrize(
    ("settings", "header"),
    [
        ({"API_KEY": f"{SECRET}\n"}, f"ApiKey {SECRET}"),
        ({"API_KEY": "id:key"}, "ApiKey aWQ6a2V5"),
        (
            {"USER": "me", "PASSWORD": "pä:ss"},
            f"Basic {base64.b64encode('me:pä:ss'.encode()).decode()}",
        ),
    ],
)
def test_credentials_come_from_the_environment(proxy, server_index, monkeypatch, settings, header):
    build(server_index, "oslo")
    proxy.answer = lambda request: (
        request.forward() if request.headers["authorization"] == header else (401, "Unauthorized")
    )
    assert "needs credentials (HTTP 401); set PIVOTLINK_ES_API_KEY" in refusal(proxy.url)
    for variable, value in settings.items():
        monkeypatch.setenv(f"PIVOTLINK_ES_{variable}", value)
    assert found(proxy.url, "oslo") == [0]


@pytest.mark.parametrize(("status", "advice"), [(401, "did not accept"), (403, "privileges")])
def test_refused_credentials_are_not_repeated(proxy, monkeypatch, caplog, status, advice):
    caplog.set_level("INFO")
    monkeypatch.setenv("PIVOTLINK_ES_API_KEY", SECRET)
    proxy.answer = lambda _: (status, error(status, "security_exception", f"bad key {SECRET}"))
    message = refusal(proxy.url)
    assert advice in message
    assert SECRET not in message + caplog.text
    assert len(proxy.requests) == 1


def test_tls_needs_a_trusted_certificate_for_the_right_host(proxy, tmp_path, monkeypatch):
    secure_url = proxy.url.replace("http:", "https:")
    assert "whether it expects http" in refusal(secure_url)

    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("elsewhere.invalid").configure_cert(context)
    proxy.socket = context.wrap_socket(proxy.socket, server_side=True)
    assert "whether it expects https" in refusal(proxy.url)
    assert "set PIVOTLINK_ES_CA_CERT" in refusal(secure_url)

    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    monkeypatch.setenv("PIVOTLINK_ES_CA_CERT", str(tmp_path / "ca.pem"))
    assert "use a host name that it lists" in refusal(secure_url)

    authority.issue_cert("127.0.0.1").configure_cert(context)
    build(secure_url, "oslo")
    assert found(secure_url, "oslo") == [0]


def test_elasticsearch_is_asked_for_its_version_8_api_behind_a_path(proxy, name):
    proxy.extra_headers = {"X-Elastic-Product": "Elasticsearch"}
    url = proxy.url.replace(name, f"prefix/{name}/")
    build(url, "oslo")
    first, *later = proxy.requests
    assert first.headers["accept"] == "application/json"
    assert all("compatible-with=8" in request.headers["accept"] for request in later)
    assert all(request.path.startswith("/prefix/") for request in proxy.requests)
    assert open_store(url).manifest()["engine"] == "elasticsearch"


def test_a_server_that_scores_on_the_other_scale_gives_the_same_scores(proxy, server):
    if not server.get("/").json()["version"]["number"].startswith("3."):
        pytest.skip("only OpenSearch 3 has both scales")

    def like_elasticsearch(request):
        if b"number_of_shards" not in request.body:
            return request.forward()
        body = json.loads(request.body)
        body["settings"]["similarity"] = {"default": {"type": "LegacyBM25"}}
        return request.forward(json.dumps(body))

    proxy.answer = like_elasticsearch
    build(proxy.url, "oslo", "bergen")
    [hits] = open_store(proxy.url).open().search([Term("oslo")], 1)
    assert hits.scores[0] == pytest.approx(0.693147)  # ln 2, at the mean length


def test_an_index_or_alias_that_is_not_ours_is_left_alone(server, server_index, name):
    server.put(f"/{name}", json={"aliases": {f"{name}-alias": {}}})
    server.put(f"/{name}/_doc/1", json={"mine": True})
    for url in (server_index, f"{server_index}-alias"):
        with pytest.raises(PivotlinkError, match="pivotlink did not make"):
            build(url, "oslo")
    assert server.get(f"/{name}*/_alias").json() == {name: {"aliases": {f"{name}-alias": {}}}}
    assert server.get(f"/{name}/_source/1").json() == {"mine": True}


def test_a_name_taken_during_the_build_is_left_alone(server, server_index, name):
    with open_store(server_index).building() as draft:
        add_names(draft, "oslo")
        server.put(f"/{name}")
        with pytest.raises(PivotlinkError, match="did not make"):
            draft.publish({})
    assert indices(server, name) == [name]


def test_neighbouring_indices_outlive_a_build(server, server_index, name):
    build(f"{server_index}-2", "bergen")
    server.put(f"/{name}.pivotlink-names-backup")
    before = indices(server, name)
    build(server_index, "oslo")
    assert set(indices(server, name)) > set(before)


def test_people_can_read_names_through_the_alias_but_not_write(server, server_index, name):
    build(server_index, "oslo")
    [hit] = server.get(f"/{name}/_search", params={"q": "words:oslo"}).json()["hits"]["hits"]
    assert (hit["_source"]["id"], hit["_source"]["text"]) == ("id:oslo", "Oslo")
    assert server.post(f"/{name}/_doc", json={"words": "oslo"}).status_code == 403
    update(server_index, "bergen", removed=[0])
    [hit] = server.get(f"/{name}/_search").json()["hits"]["hits"]
    assert hit["_source"]["text"] == "Bergen"
    assert server.post(f"/{name}/_doc", json={"words": "oslo"}).status_code == 403


def test_the_number_of_shards_stays_until_a_build_names_another(server, server_index, name, caplog):
    def shards():
        return len(server.get(f"/{name}/_search_shards").json()["shards"])

    build(f"{server_index}?shards=3", "oslo")
    build(server_index, "oslo")
    update(f"{server_index}?shards=2", "bergen")
    assert shards() == 3
    assert "build again to change it" in caplog.text
    build(f"{server_index}?shards=1", "oslo")
    assert shards() == 1


def test_updates_leave_two_segments_and_no_unused_chunks(server, server_index, name):
    build(server_index, *["oslo"] * 200, vectors=b"first")
    for number in range(4):
        update(server_index, "bergen", vectors=bytes([number]))
    [names] = server.get(f"/{name}/_segments").json()["indices"].values()
    assert sorted(one["num_docs"] for one in names["shards"]["0"][0]["segments"].values()) == [
        4,
        200,
    ]
    # The file's chunk, the list of chunks, and the document that shows the scale of scores.
    assert server.get(f"/{indices(server, name)[0]}/_count").json()["count"] == 3


@pytest.mark.parametrize(("change", "names"), [(build, [0, 2]), (update, [1, 3])])
def test_loading_outlasts_a_busy_server_and_lost_replies(proxy, change, names):
    def lose_the_reply(request):
        request.forward()
        return None, None

    def reject_the_first_name(request):
        _, reply = request.forward(request.body.split(b"\n", 2)[2])
        items = [{"create": error(429, "rejected_execution_exception")}, *reply["items"]]
        return 200, {"errors": True, "items": items}

    faults = {
        "_bulk": [lambda _: (429, error(429, "breaker")), reject_the_first_name, lose_the_reply],
        "_aliases": [lose_the_reply],
        "_clone": [lose_the_reply] if change is update else [],
    }

    def answer(request):
        waiting = next((faults[path] for path in faults if f"/{path}" in request.path), None)
        return waiting.pop(0)(request) if waiting else request.forward()

    build(proxy.url, "old")
    proxy.answer = answer
    change(proxy.url, "oslo", "bergen", "oslo")
    assert not any(faults.values())
    assert found(proxy.url, "oslo") == names


@pytest.mark.parametrize(
    "details",
    [
        {"type": "node_not_connected_exception", "reason": "[node1] Node not connected"},
        {"type": "node_closed_exception"},
        {"type": "failed_node_exception", "caused_by": {"type": "node_disconnected_exception"}},
        {"type": "exception", "root_cause": [{"type": "connect_transport_exception"}]},
    ],
)
def test_requests_caught_by_a_nodes_death_are_repeated(proxy, details):
    lost = {"status": 500, "error": details}
    shards = {"total": 2, "successful": 1, "failed": 1, "failures": [{"reason": details}]}
    in_part = {"status": 200, "_shards": shards}
    faults = {
        "_bulk": [(500, lost), (200, {"errors": True, "items": [{"create": lost}]})],
        "_refresh": [(500, lost)],
        "_msearch": [(200, {"responses": [lost]}), (200, {"responses": [in_part]})],
        "_count": [(200, in_part | {"count": 0})],
    }

    def answer(request):
        waiting = next((faults[path] for path in faults if f"/{path}" in request.path), None)
        return waiting.pop(0) if waiting else request.forward()

    proxy.answer = answer
    build(proxy.url, "oslo")
    assert found(proxy.url, "oslo") == [0]
    assert not any(faults.values())
    proxy.answer = lambda _: (500, lost)
    assert "not ready" in refusal(proxy.url)


@pytest.mark.parametrize(
    ("path", "reply", "message"),
    [
        ("_bulk", (200, {"items": []}), "holds . of the . names"),
        ("_bulk", (429, error(429, "breaker")), "overloaded"),
        ("_bulk", (429, error(429, "cluster_block_exception")), "free some of its disk"),
        ("_bulk", (200, {"errors": True, "items": [{"create": error(400, "x", "why")}]}), "why"),
        ("/_aliases", (403, error(403, "security_exception")), "denied access"),
    ],
)
@either_change
def test_a_failure_leaves_the_old_index(proxy, server, name, path, reply, message, change):
    build(proxy.url, "oslo")
    before = indices(server, name)
    proxy.answer = lambda request: reply if path in request.path else request.forward()
    with pytest.raises(EngineError, match=message):
        change(proxy.url, "bergen")
    assert indices(server, name) == before
    assert found(proxy.url, "oslo") == [0]


@either_change
@pytest.mark.parametrize("last_heard", ["_bulk", "_forcemerge", "_settings"])
def test_a_rerun_succeeds_at_once_after_the_server_went_away(
    proxy, server, name, monkeypatch, change, last_heard
):
    def answer(request):
        if last_heard in request.path:
            proxy.answer = lambda _: (None, None)
        return request.forward()

    build(proxy.url, "oslo")
    proxy.answer = answer
    with pytest.raises(EngineError, match="cannot reach"):
        change(proxy.url, "bergen")
    proxy.answer = Relay.forward
    assert (found(proxy.url, "oslo"), found(proxy.url, "bergen")) == ([0], [])
    monkeypatch.setattr(lease.log, "info", lambda text, *_: "Waiting" in text and pytest.fail(text))
    change(proxy.url, "bergen")
    assert len(found(proxy.url, "bergen")) == 1
    assert len(indices(server, name)) == 2


def test_a_killed_builds_last_renewal_may_arrive_late(proxy, server, name):
    lock = f"/{name}.pivotlink-lock"

    def renew_first(request):
        if "if_seq_no" in request.path:
            proxy.answer = Relay.forward
            server.put(f"{lock}/_doc/lease", json=killed).raise_for_status()
        return request.forward()

    with open_store(proxy.url).building():
        killed = server.get(f"{lock}/_source/lease").json()
        proxy.answer = lambda _: (None, None)
    proxy.answer = renew_first
    build(proxy.url, "oslo")
    assert proxy.answer is Relay.forward
    assert found(proxy.url, "oslo") == [0]


def test_an_update_stops_when_the_server_blocks_writes_as_on_a_full_disk(
    server, server_index, name
):
    def names():
        block = {"index.blocks.read_only_allow_delete": True}
        server.put(f"/{name}.pivotlink-names-{draft.generation}/_settings", json=block)
        row = {"name": 1, "words": "bergen", "id": "b", "text": "Bergen", "types": ["T"]}
        yield pa.RecordBatch.from_pylist([row])

    build(server_index, "oslo")
    with (
        pytest.raises(EngineError, match="free some of its disk"),
        open_store(server_index).updating() as draft,
    ):
        draft.add_names(names(), 1)
    update(server_index, "oslo")
    assert found(server_index, "oslo") == [0, 1]


@pytest.mark.parametrize("start", ["building", "updating"])
def test_one_that_stalled_cannot_publish_over_its_successor(
    server_index, monkeypatch, tmp_path, start
):
    build(server_index, "old")
    monkeypatch.setattr(lease, "RENEW_SECONDS", 3600)
    monkeypatch.setattr(lease, "EXPIRY_SECONDS", 0)
    with getattr(open_store(server_index), start)() as stalled:
        monkeypatch.setenv("PIVOTLINK_CACHE", str(tmp_path / "second"))
        build(server_index, "oslo")
        with pytest.raises(EngineError, match="another took over"):
            stalled.publish({})
    assert found(server_index, "oslo") == [0]


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda answers: answers[-1].update(timed_out=True), "partial answer .it timed out"),
        (lambda answers: answers[-1]["_shards"].update(failed=1), "partial answer .a shard"),
        (lambda answers: answers[-1]["_shards"].update(total=2), "partial answer .a shard"),
        (lambda answers: answers.pop(), "partial answer .1 of 2"),
        (lambda answers: answers[-1].update(error(500, "x", "out of memory")), "out of memory"),
        (lambda answers: answers[-1].update(error(429, "x")), "overloaded"),
    ],
)
def test_a_partial_answer_is_an_error(proxy, spoil, message):
    def answer(request):
        status, reply = request.forward()
        if "responses" in reply:
            spoil(reply["responses"])
        return status, reply

    build(proxy.url, "oslo")
    proxy.answer = answer
    with pytest.raises(EngineError, match=message):
        open_store(proxy.url).open().search([Term("oslo")] * 2, 5)


def test_a_batch_carries_on_from_a_rejected_search(proxy):
    def answer(request):
        status, reply = request.forward()
        if len(reply.get("responses", ())) == 3:
            reply["responses"][1] = error(429, "rejected_execution_exception")
        return status, reply

    build(proxy.url, "a", "b", "c")
    proxy.answer = answer
    results = open_store(proxy.url).open().search([Term("c"), Term("a"), Term("b")], 5)
    assert [hits.names.tolist() for hits in results] == [[2], [0], [1]]


def test_only_the_chunks_that_changed_travel(proxy, tmp_path, monkeypatch):
    def open_on(machine):
        """Return the files and how many chunks were fetched, with the one that lists them."""
        monkeypatch.setenv("PIVOTLINK_CACHE", str(tmp_path / machine))
        proxy.requests.clear()
        folder = open_store(proxy.url).open().folder
        fetched = sum("/_doc/" in request.path for request in proxy.requests)
        return {file.name: file.read_bytes() for file in folder.iterdir()}, fetched

    files = {"big": random.Random(0).randbytes(9600), "small": b"1", "empty": b""}
    build(proxy.url, "oslo", **files)
    assert open_on("cache") == (files, 0)
    assert open_on("second") == (files, 13)
    assert open_on("second") == (files, 0)

    files["big"] = b"new header" + files["big"][10:] + b"appended rows"
    open_on("cache")
    update(proxy.url, big=files["big"])
    assert sum(request.body.count(b'{"data":"') for request in proxy.requests) == 3
    assert open_on("cache") == (files, 0)
    assert open_on("second") == (files, 3)
    assert len(list((tmp_path / "second").rglob("big"))) == 1
    assert open_on("third") == (files, 13)

    files["small"] = b"2"
    build(proxy.url, "oslo", **files)
    assert open_on("second") == (files, 2)

    copy = next((tmp_path / "second").rglob("big"))
    copy.write_bytes(files["big"][:5000] + b"flipped" + files["big"][5007:])
    assert open_on("second") == (files, 2)
    os.truncate(copy, 8000)
    assert open_on("second") == (files, 4)


def test_the_copy_of_an_index_unused_for_a_month_is_removed(server_index):
    build(f"{server_index}-old", "oslo", vectors=b"1")
    old = open_store(f"{server_index}-old").open().folder
    build(server_index, "oslo")
    assert old.exists()
    os.utime(old.parents[1], (0, 0))
    open_store(server_index).open()
    assert not old.exists()


def test_side_files_damaged_on_the_server_are_refused(
    server, server_index, name, monkeypatch, tmp_path
):
    build(server_index, "oslo", vectors=b"abc")
    companion, chunk = indices(server, name)[0], xxh3_128_hexdigest(b"abc")
    server.put(f"/{companion}/_settings", json={"blocks.write": False})
    server.put(f"/{companion}/_doc/{chunk}", json={"data": "eHl6"})
    with pytest.raises(PivotlinkError, match="damaged: files/vectors does not match its checksum"):
        open_store(server_index).verify()
    monkeypatch.setenv("PIVOTLINK_CACHE", str(tmp_path / "second"))
    with pytest.raises(PivotlinkError, match="damaged: files/vectors does not match its checksum"):
        open_store(server_index).open()
    server.delete(f"/{companion}/_doc/{chunk}")
    with pytest.raises(PivotlinkError, match="damaged: part of files/vectors is missing"):
        open_store(server_index).open()
    server.delete(f"/{companion}")
    with pytest.raises(PivotlinkError, match="damaged: its companion index"):
        open_store(server_index).open()
    build(server_index, "oslo")
    assert found(server_index, "oslo") == [0]


def test_verify_counts_the_names(server, server_index, name):
    build(server_index, "oslo", "bergen")
    server.put(f"/{name}/_settings", json={"blocks.write": False})
    server.delete(f"/{name}/_doc/0?refresh")
    with pytest.raises(PivotlinkError, match="damaged: it has 1 names instead of 2"):
        open_store(server_index).verify()


def test_a_damaged_record_is_refused_and_a_rebuild_mends_it(server, server_index, name):
    build(server_index, "oslo")
    server.put(f"/{name}/_settings", json={"blocks.write": False})
    server.put(f"/{name}/_mapping", json={"_meta": {"pivotlink": '{"format": 1}'}})
    assert "damaged: its record" in refusal(server_index)
    build(server_index, "bergen", "oslo")
    assert found(server_index, "oslo") == [1]


def test_a_side_file_cannot_be_written_outside_the_cache(server, server_index, name, tmp_path):
    build(server_index, "oslo", vectors=b"abc")
    record = open_store(server_index).open().record
    files = {"files/../../../../../outside": record["files"]["files/vectors"]}
    meta = {"pivotlink": seal(record["manifest"], 1, files, listing=record["listing"])}
    server.put(f"/{name}/_settings", json={"blocks.write": False})
    server.put(f"/{name}/_mapping", json={"_meta": meta})
    with pytest.raises(PivotlinkError, match="name is a path"):
        open_store(server_index).open()
    assert not (tmp_path / "outside").exists()


def test_opening_while_a_build_finishes_gives_the_new_index(proxy, server_index):
    def rebuild_first(request):
        if "_search" in request.path:
            proxy.answer = Relay.forward
            build(server_index, "bergen", "oslo")
        return request.forward()

    build(server_index, "oslo")
    proxy.answer = rebuild_first
    assert found(proxy.url, "oslo") == [1]
