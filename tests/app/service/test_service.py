"""The JSON API and its guards, on a real server on loopback."""

import re
import socket
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from urllib.parse import urlsplit

import httpx
import pytest

pytest.importorskip("fastapi")

from pivotlink import Linker, PivotlinkError
from pivotlink.indexer.engines.elasticsearch import connection
from pivotlink.service import intake
from pivotlink.service.server import make_server
from pivotlink.service.settings import Limits, Settings
from pivotlink.textio.errors import EngineError

OPENREFINE = "http://127.0.0.1:3333"
ELSEWHERE = "https://elsewhere.example"


@contextmanager
def serving(linker, **settings):
    """Whatever host the settings name, this listens on loopback."""
    server = make_server(linker, Settings(refresh_seconds=0.05, **settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def client(sample):
    with serving(sample) as client:
        yield client


def apart(client):
    """Threads that share a pool can close each other's connections."""
    return httpx.Client(base_url=client.base_url, trust_env=False, timeout=client.timeout)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def best(response):
    assert response.status_code == 200, response.text
    return response.json()["candidates"][0]["id"]


def retrieve(client, mention, **options):
    return client.post("/api/retrieve", json={"mention": mention, **options})


def test_retrieve_by_body_and_by_query_string(client):
    posted = retrieve(client, "pont de Manhattan", lang="fr", top=2).json()
    assert posted["candidates"][0]["id"] == "dbr:Manhattan_Bridge"
    assert (len(posted["candidates"]), "pivots" in posted) == (2, False)
    assert client.get("/api/retrieve?mention=pont+de+Manhattan&lang=fr&top=2").json() == posted
    assert best(client.get("/api/retrieve?mention=Mercury&types=Deity&types=Band")) == (
        "dbr:Mercury_(mythology)"
    )
    explained = retrieve(client, "Финляндия", method="paper", explain=True).json()
    assert {pivot["origin"] for pivot in explained["pivots"]} >= {"CSLS"}


def test_a_batch_mixes_strings_and_objects_and_keeps_blanks(client):
    in_context = {"mention": "Mercury", "context": "Mercury is the planet closest to the Sun."}
    mentions = ["", " \t\r\n", "?!", "Oslo", in_context]
    results = client.post("/api/retrieve/batch", json={"mentions": mentions, "top": 1}).json()
    assert [[one["id"] for one in result["candidates"]] for result in results["results"]] == [
        *([], [], []),
        ["dbr:Oslo"],
        ["dbr:Mercury_(planet)"],
    ]


def test_link_counts_code_points(client):
    text = "🎉🎉 Wir fahren nach Köln."
    (mention,) = client.post("/api/link", json={"text": text}).json()["mentions"]
    assert (mention["start"], mention["end"], mention["entity"]) == (19, 23, "dbr:Cologne")
    documents = [text, {"text": "Oslo und Paris", "spans": [[9, 14], [0, 4]]}, {"text": "Oslo"}]
    documents[2]["spans"] = []
    results = client.post("/api/link/batch", json={"documents": documents}).json()["results"]
    assert [[one["text"] for one in result["mentions"]] for result in results] == [
        ["Köln"],
        ["Paris", "Oslo"],
        [],
    ]


def test_names_and_entities(client):
    asked = {"names": ["Финляндия", {"name": "Georgia"}, ""], "runners_up": 1}
    finland, georgia, blank = client.post("/api/link/names", json=asked).json()["results"]
    assert (finland["entity"], len(georgia["runners_up"]), blank["entity"]) == (
        "dbr:Finland",
        1,
        None,
    )
    assert client.get("/api/entity?id=dbr:Finland").json()["aliases"] == ["Republic of Finland"]
    assert client.get("/api/entity?id=nobody").status_code == 404
    assert client.get("/api/health").json()["index"]["entities"] == 320


@pytest.mark.parametrize(
    ("path", "body", "cause"),
    [
        ("retrieve", {"mention": "Oslo", "topp": 3}, "topp"),
        ("retrieve", {"mention": "a " * 101}, "100 words"),
        ("retrieve", {"mention": "Oslo", "types": ["Unheard"]}, "Unheard"),
        ("retrieve/batch", {"mentions": ["a"] * 1001}, "1000 items"),
        ("retrieve/batch", {"mentions": ["a"] * 101, "top": 1000}, "100,000 candidates"),
        ("link", {"text": "a" * 1_000_001}, "1000000 characters"),
        ("link/batch", {"documents": ["a" * 500_001] * 2}, "1,000,000 characters"),
        ("link/batch", {"documents": ["a", {"text": "a", "spans": [[0, 2]]}]}, "text 2: the span"),
    ],
)
def test_a_bad_request_is_told_why(client, path, body, cause):
    response = client.post(f"/api/{path}", json=body)
    assert response.status_code == 422
    assert cause in response.json()["error"]


@pytest.mark.parametrize(
    ("body", "content_type", "cause"),
    [
        (b'{"text": ', "application/json", "not JSON"),
        (b'{"text": "Oslo"}', "application/x-www-form-urlencoded", "Content-Type"),
        (b'{"text": "\\ud83c"}', "application/json", "text: "),
        (b'{"text": "K\xf6ln"}', "application/json", "UTF-8"),
        (b"[" * 100_000, "application/json", "JSON"),
    ],
    ids=range(5),
)
def test_a_malformed_body_is_told_why(client, body, content_type, cause):
    response = client.post("/api/link", content=body, headers={"Content-Type": content_type})
    assert response.status_code in (400, 422)
    assert cause in response.json()["error"]


def raw_request(client, head, body=b""):
    sock = socket.create_connection(("127.0.0.1", client.base_url.port), timeout=60)
    sock.sendall(f"{head}\r\nHost: localhost\r\n\r\n".encode() + body)
    return sock


def test_a_large_body_is_refused_unread_and_uploads_may_be_larger(client):
    with raw_request(client, f"POST /api/link HTTP/1.1\r\nContent-Length: {17 << 20}") as sock:
        assert sock.recv(12) == b"HTTP/1.1 413"
    megabyte = b" " * (1 << 20)
    assert client.post("/api/link", content=iter([megabyte] * 17)).status_code == 413
    assert client.post("/api/table/preview", content=megabyte * 17).status_code == 422
    assert client.post("/api/table/preview", content=megabyte * 65).status_code == 413


def test_bodies_in_memory_are_limited_together(client, monkeypatch):
    monkeypatch.setattr(intake, "LIMITS", Limits(queue_bytes=1000))
    with raw_request(client, "POST /api/link HTTP/1.1\r\nContent-Length: 2000", b" " * 999):
        assert [client.get("/api/health").status_code for _ in range(3)] == [200] * 3
        assert retrieve(client, "Oslo").status_code == 429
    eventually(lambda: retrieve(client, "Oslo").status_code == 200)


def test_waiting_requests_share_a_call_but_for_one_whose_client_left(client, sample, monkeypatch):
    calls, go, retrieve_batch = [], threading.Event(), sample.retrieve_batch

    def held(mentions, *arguments, **options):
        calls.append(sorted(mentions))
        go.wait(60)
        return retrieve_batch(mentions, *arguments, **options)

    def queue_is(depth):
        eventually(lambda: client.get("/api/health").json()["queue"] == depth)

    def ask(name):
        with apart(client) as own:
            return best(retrieve(own, name))

    monkeypatch.setattr(sample, "retrieve_batch", held)
    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(ask, "Oslo")]
        eventually(lambda: calls)
        answers += [pool.submit(ask, name) for name in ("Finland", "Sweden")]
        with raw_request(client, "GET /api/retrieve?mention=Gone HTTP/1.1"):
            queue_is(4)
        queue_is(3)
        go.set()
        assert [one.result() for one in answers] == ["dbr:Oslo", "dbr:Finland", "dbr:Sweden"]
    assert calls == [["Oslo"], ["Finland", "Sweden"]]


@pytest.mark.parametrize(
    ("host", "status"),
    [
        ("localhost:8000", 200),
        ("[::1]:8000", 200),
        ("rebound.example", 403),
        ("localhost.rebound.example", 403),
        ("127.0.0.1.rebound.example", 403),
        ("rebound.example@localhost", 400),
        ("localhost:80/path", 400),
    ],
)
def test_the_host_header_is_checked(client, host, status):
    assert client.get("/api/health", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("path", "origin", "status"),
    [
        ("/reconcile", OPENREFINE, 200),
        ("/reconcile/suggest/type", "http://localhost:3333", 200),
        ("/api/health", OPENREFINE, 403),
        ("/reconcile", "http://localhost:5173", 403),
        ("/reconcile", ELSEWHERE, 403),
        ("/reconcile", "null", 403),
        ("/rest/spot?text=Oslo", ELSEWHERE, 403),
    ],
)
def test_only_openrefine_may_read_from_another_origin(client, path, origin, status):
    response = client.get(path, headers={"Origin": origin})
    assert response.status_code == status
    assert response.headers.get("access-control-allow-origin") == (
        origin if status == 200 else None
    )


def test_other_sites_cannot_embed_answers(client):
    as_script = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}
    assert client.get("/reconcile", headers=as_script).status_code == 403
    assert client.get("/reconcile?callback=steal").text.startswith("{")
    as_frame = as_script | {"Sec-Fetch-Mode": "navigate"}
    preview = client.get("/reconcile/preview/dbr:Oslo", headers=as_frame)
    assert preview.status_code == 200
    assert f"frame-ancestors {OPENREFINE} " in preview.headers["content-security-policy"]
    own = {"Origin": str(client.base_url)}
    assert client.post("/api/link", json={"text": ""}, headers=own).status_code == 200


@pytest.mark.parametrize("page", ["/", "/api/docs", "/reconcile/preview/dbr:Oslo"])
def test_pages_load_only_our_own_files(client, page):
    response = client.get(page)
    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert "unsafe" not in response.headers["content-security-policy"]
    links = re.findall(r'<(?:script|link)[^>]*(?:src|href)="(?!data:)([^"]+)', response.text)
    assert links
    for link in map(response.url.join, links):
        assert link.netloc == response.url.netloc
        assert client.get(link).status_code == 200


def test_a_token_opens_everything_and_only_files_need_none(sample):
    options = {"allowed_hosts": ("Linker.example",), "allowed_origins": (ELSEWHERE + "/",)}
    with serving(sample, host="0.0.0.0", token="sesame", **options) as client:
        document = client.get("/api/openapi.json").json()
        assert document["security"]
        for path, methods in document["paths"].items():
            for method in methods:
                assert client.request(method, path).status_code == 401, path
        assert client.get("/").status_code == client.get("/api/docs").status_code == 200
        for wrong in ("Bearer sesam", "Basic sesame", "Bearer s\xe9same".encode("latin-1")):
            assert client.get("/api/health", headers={"Authorization": wrong}).status_code == 401

        assert client.get("/token/wrong/reconcile").json()["status"] == "error"
        assert client.get("/token/sesame/api/health").status_code == 401
        assert client.get("/token/sesame/rest/spot?text=Oslo").status_code == 200
        preview = client.get("/token/sesame/reconcile").json()["preview"]["url"]
        assert "<h1" in client.get(preview.replace("{{id}}", "dbr:Oslo")).text

        asking = {"Origin": ELSEWHERE, "Access-Control-Request-Method": "POST"}
        preflight = client.options("/api/link", headers=asking)
        assert preflight.is_success
        assert preflight.headers["access-control-allow-origin"] == ELSEWHERE
        client.headers["Authorization"] = "Bearer sesame"
        for host, status in (("linker.example:80", 200), ("192.0.2.7", 200), ("x.example", 403)):
            assert client.get("/api/health", headers={"Host": host}).status_code == status


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "PIVOTLINK_TOKEN"),
        ({"host": "::"}, "--no-token"),
        ({"host": ""}, "every address"),
        ({"host": "0.0.0.0", "token": ""}, "letters"),
        ({"token": "a/b"}, "letters"),
        ({"token": "a", "no_token": True}, "both"),
        ({"allowed_origins": ("example.org",)}, "an origin"),
        ({"allowed_hosts": ("https://example.org",)}, "a host name"),
        ({"iri_prefix": "products/"}, "an IRI prefix"),
        ({"iri_prefix": "http://example.org:port/"}, "an IRI prefix"),
    ],
)
def test_unsafe_or_mistyped_settings_are_refused(settings, cause):
    with pytest.raises(PivotlinkError, match=cause):
        Settings(**settings)


def test_a_taken_port_is_named(run, client):
    result = run("serve", "--port", client.base_url.port)
    assert result.exit_code == 1
    assert f"port {client.base_url.port}: Address already in use" in result.stderr


def test_a_missing_extra_names_its_install_command():
    script = "import sys; sys.modules['fastapi'] = None; from pivotlink.cli import main; main()"
    result = subprocess.run([sys.executable, "-c", script, "serve"], capture_output=True, text=True)
    assert "pip install '.[serve]'" in result.stderr
    assert "Traceback" not in result.stderr


def test_two_servers_pick_up_a_rebuilt_index_without_a_failed_request(build, where):
    build("old\tOslo", "2\tBergen", where=where)
    has_answered, done = threading.Semaphore(0), threading.Event()

    def ask_throughout(client):
        with apart(client) as own:
            answers = [best(retrieve(own, "Oslo"))]
            has_answered.release()
            while not done.wait(0.02):
                answers.append(best(retrieve(own, "Oslo")))
            return [*answers, best(retrieve(own, "Oslo"))]

    def has_moved(client):
        return client.get("/api/entity?id=new").status_code == 200

    with ExitStack() as stack:
        clients = [stack.enter_context(serving(Linker.open(where))) for _ in range(2)]
        asking = stack.enter_context(ThreadPoolExecutor()).map(ask_throughout, clients)
        try:
            assert all(has_answered.acquire(timeout=120) for _ in clients)
            build("1\tTromsø", "new\tOslo", "2\tBergen", where=where)
            eventually(lambda: all(map(has_moved, clients)))
        finally:
            done.set()
        for answers in asking:
            assert list(dict.fromkeys(answers)) == ["old", "new"]
            assert answers == sorted(answers, reverse=True)


class Relay:
    """Passes connections on to a port, or cuts them."""

    def __init__(self, port):
        self.target, self.is_cut = ("127.0.0.1", port), False
        self.listener = socket.create_server(("127.0.0.1", 0))
        threading.Thread(target=self.accept, daemon=True).start()

    def accept(self):
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(self.target)
                for pair in (ends, ends[::-1]):
                    threading.Thread(target=self.copy, args=pair, daemon=True).start()

    def copy(self, source, sink):
        with source, suppress(OSError):
            while (data := source.recv(1 << 16)) and not self.is_cut:
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)


def test_an_outage_gives_503_and_ends_by_itself(build, server_index, monkeypatch, caplog):
    build("1\tOslo", "2\tBergen", where=server_index)
    monkeypatch.setattr(connection, "RETRY_PAUSES", (0.01,))
    index = urlsplit(server_index)
    relay = Relay(index.port)
    port = relay.listener.getsockname()[1]
    with relay.listener, serving(Linker.open(f"http://127.0.0.1:{port}{index.path}")) as client:
        assert best(retrieve(client, "Oslo")) == "1"
        relay.is_cut = True
        refused = retrieve(client, "Bergen")
        assert (refused.status_code, refused.headers["retry-after"]) == (503, "2")
        assert str(port) not in refused.text
        assert str(port) in caplog.text
        assert client.get("/api/health").status_code == 503
        assert client.get('/reconcile?queries={"q":{"query":"Oslo"}}').status_code == 503
        relay.is_cut = False
        eventually(lambda: client.get("/api/health").status_code == 200)
        assert best(retrieve(client, "Bergen")) == "2"


def test_a_check_from_before_an_outage_does_not_end_it(build, monkeypatch):
    linker = build("1\tOslo")
    begun, may_end = threading.Semaphore(0), threading.Semaphore(0)

    def refresh():
        begun.release()
        may_end.acquire(timeout=60)
        return False

    def fail(*_, **__):
        raise EngineError("away")

    def health_after_a_check():
        may_end.release()
        assert begun.acquire(timeout=60)
        return client.get("/api/health").status_code

    monkeypatch.setattr(linker, "refresh", refresh)
    monkeypatch.setattr(linker, "retrieve_batch", fail)
    with serving(linker) as client:
        try:
            assert begun.acquire(timeout=60)
            assert retrieve(client, "Oslo").status_code == 503
            assert [health_after_a_check() for _ in range(2)] == [503, 200]
        finally:
            may_end.release(100)
