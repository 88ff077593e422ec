"""A server with worker processes is still one server, and links a long text whole."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection

import httpx
import psutil
import pytest

pytest.importorskip("fastapi")

from pivotlink.service.server import make_server
from pivotlink.service.settings import Settings


@contextmanager
def serving(linker, **settings):
    server = make_server(linker, Settings(refresh_seconds=3600, **settings))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=[[listener]])
        thread.start()
        try:
            url = f"http://127.0.0.1:{listener.getsockname()[1]}"
            with httpx.Client(base_url=url, trust_env=False, timeout=120) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()
    eventually(lambda: not workers())


def workers():
    found = []
    for child in psutil.Process().children():
        try:
            found += [child] * ("pivotlink.service.worker" in child.cmdline())
        except psutil.NoSuchProcess:
            continue
    return found


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_every_worker_has_a_decision_at_once_withholds_fields_and_is_replaced(build):
    rows = "fr\tParis\t900\tFrance\t1", "tx\tParis\t1\tUSA\t2", "no\tOslo\t9\tNorway\t3"
    linker = build(*rows, header="id\tlabel\tpopularity\tcountry\tsecret")
    names = ["Paris", "Oslo"] * 64  # two turns, one for each worker

    def linked():
        return client.post("/api/link/names", json={"names": names}).json()["results"]

    with serving(linker, workers=2, allow_decisions=True, shown_fields=("country",)) as client:
        before = linked()
        assert [one["entity"] for one in before] == ["fr", "no"] * 64
        assert {tuple(one["fields"]) for one in before} == {("country",)}
        client.post("/api/decisions", json={"decisions": [{"mention": "Paris", "id": "tx"}]})
        assert [one["entity"] for one in linked()] == ["tx", "no"] * 64
        refused = client.post("/api/link/names", json={"names": ["Oslo"], "types": ["Comet"]})
        assert (refused.status_code, "Comet" in refused.json()["error"]) == (422, True)

        killed, other = workers()
        killed.kill()
        assert [one["entity"] for one in linked()] == ["tx", "no"] * 64
        assert [one == other for one in workers()].count(False) == 1


def test_a_long_text_is_linked_as_in_python_while_short_ones_pass_it(sample):
    text = "Thomas Müller spielt heute.\n\n" + "... " * 42_500 + "\n\nDanach lachte Müller in Köln."
    expected = sample.link(text)
    assert [(one.start, one.entity) for one in expected][1:] == [
        (text.rindex("Müller"), expected[0].entity),
        (text.index("Köln"), "dbr:Cologne"),
    ]
    with serving(sample) as client, ThreadPoolExecutor(1) as thread:
        assert workers() == []
        url = client.base_url.join("/api/link")
        long = thread.submit(httpx.post, url, json={"text": text}, trust_env=False, timeout=120)
        eventually(workers)
        (worker,) = workers()
        worker.suspend()
        (short,) = client.post("/api/link", json={"text": "In Oslo."}).json()["mentions"]
        assert (short["entity"], long.done()) == ("dbr:Oslo", False)
        worker.resume()
        assert long.result().json()["mentions"] == [one.to_dict() for one in expected]

        worker.suspend()  # it would never finish this one, and is ended when the client leaves
        with closing(HTTPConnection(url.host, url.port)) as leaving:
            as_json = {"Content-Type": "application/json"}
            leaving.request("POST", url.path, json.dumps({"text": text}), as_json)
            eventually(lambda: client.get("/api/health").json()["queue"])
        eventually(lambda: not workers())
