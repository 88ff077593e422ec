"""Decisions and built catalogues over HTTP, on real servers on loopback."""

import json
import shutil
import socket
import threading
import time
from base64 import b64encode
from contextlib import contextmanager

import httpx
import pytest

pytest.importorskip("fastapi")

from pivotlink import Decision, Linker, PivotlinkError
from pivotlink.service.changes import catalogues
from pivotlink.service.server import make_server
from pivotlink.service.settings import Settings

ELSEWHERE = "https://elsewhere.example"
TEXAS = {"decisions": [{"mention": "Paris", "id": "tx"}]}
NIF = """@prefix nif: <http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#> .
<http://example.org/d#char=0,22> a nif:Context ; nif:isString "We flew Paris to Oslo." ."""


@pytest.fixture(scope="module")
def pristine(tmp_path_factory):
    folder = tmp_path_factory.mktemp("changes")
    rows = "id,label,type,popularity\nfr,Paris,City,900\ntx,Paris,Town,1\noslo,Oslo,City,9\n"
    (folder / "towns.csv").write_text(rows)
    Linker.build(folder / "towns.csv", folder / "index")
    return folder / "index"


@pytest.fixture
def index(pristine, tmp_path, monkeypatch):
    monkeypatch.setattr("pivotlink.service.app.user_data_path", lambda _: tmp_path / "data")
    return shutil.copytree(pristine, tmp_path / "index")


@contextmanager
def serving(index, **settings):
    """Whatever host the settings name, this listens on loopback."""
    server = make_server(Linker.open(index), Settings(refresh_seconds=0.05, **settings))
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


def linked(client, name, **headers):
    (found,) = client.post("/api/link/names", json={"names": [name]}, **headers).json()["results"]
    return found["entity"], found.get("decided")


def build(client, text="Code,Tool\nh1,Hammer\ns1,Saw\n", headers=None, **more):
    upload = {"file_name": "tools.csv", "content": b64encode(text.encode()).decode()}
    sent = upload | {"columns": {"Code": "id", "Tool": "label"}} | more
    return client.post("/api/table/catalogue", json=sent, headers=headers)


def using(id_):
    return {"headers": {"Pivotlink-Catalogue": id_}}


def test_a_running_server_follows_decisions_in_every_protocol(index):
    with serving(index) as client:
        made = [Decision("Paris", "tx"), Decision("Oslo", None), Decision("fr", "oslo")]
        Linker.open(index).decide(made)
        deadline = time.monotonic() + 60
        while linked(client, "Paris") != ("tx", True):
            assert time.monotonic() < deadline
            time.sleep(0.02)
        found = client.get("/api/retrieve", params={"mention": "Oslo"}).json()
        assert found == {"mention": "Oslo", "candidates": [], "decided": True}

        queries = {name: {"query": name, "type": "City"} for name in ("Paris", "Oslo", "fr")}
        answers = client.post("/reconcile", data={"queries": json.dumps(queries)}).json()
        firsts = [
            (one["id"], one["match"]) for own in answers.values() for one in own["result"][:1]
        ]
        assert firsts == [("tx", True), ("oslo", True)]
        assert {"id": "decided", "value": True} in answers["Paris"]["result"][0]["features"]

        text = {"text": "We flew Paris to Oslo.", "confidence": 0.99}
        resources = client.post("/rest/annotate", data=text).json()["Resources"]
        assert [one["@URI"] for one in resources] == ["urn:pivotlink:entity:tx"]
        turtle = client.post("/nif", content=NIF).text
        assert "entity:tx" in turtle and "entity:fr" not in turtle and "entity:oslo" not in turtle


def test_decisions_are_applied_only_where_the_owner_allows_it(index):
    with serving(index) as client:
        assert client.get("/api/permissions").json() == {
            "decide": False,
            "build": True,
            "sample": False,
        }
        assert "--allow-decisions" in client.post("/api/decisions", json=TEXAS).json()["error"]
        assert client.get("/api/decisions").status_code == 403
        file = client.post("/api/decisions/file", json=TEXAS).content
        assert file == b"\xef\xbb\xbfmention,id\r\nParis,tx\r\n"
    assert Linker.open(index).decisions() == []

    with serving(index, allow_decisions=True, allowed_origins=("*",)) as client:
        for origin in (ELSEWHERE, "null", "http://127.0.0.1:1"):
            refused = client.post("/api/decisions", json=TEXAS, headers={"Origin": origin})
            assert refused.status_code == 403
        own = {"Origin": str(client.base_url)}
        assert client.post("/api/decisions", json=TEXAS, headers=own).json()["added"] == 1
        assert linked(client, "Paris") == ("tx", True)
        (listed,) = client.get("/api/decisions").json()["decisions"]
        assert listed == {
            "mention": "Paris",
            "id": "tx",
            "fields": {},
            "label": "Paris",
            "gone": False,
        }

        withdrawal = {"withdraw": [{"mention": "Paris"}]}
        unknown = {"decisions": [{"mention": "Oslo", "id": "nowhere"}]}
        assert client.post("/api/decisions", json=withdrawal | unknown).status_code == 422
        assert client.post("/api/decisions", json=withdrawal).json()["withdrawn"] == 1
        assert linked(client, "Paris")[1] is None


def test_the_sample_cannot_be_opened_to_decisions(sample):
    with pytest.raises(PivotlinkError, match="sample keeps no decisions"):
        make_server(sample, Settings(allow_decisions=True))


def test_a_built_catalogue_stands_beside_the_served_index_until_it_is_deleted(
    index, tmp_path, monkeypatch
):
    served = Linker.open(index).info
    monkeypatch.setattr(catalogues, "MOST_KEPT", 1)
    folder = tmp_path / "data" / "catalogues"
    (folder / ("a" * 16) / f"generation-{'0' * 32}").mkdir(parents=True)  # a killed build's
    with serving(index) as client:
        refused = build(client, "Code,Tool\nh1,Hammer\nh1,Saw\n").json()["error"]
        assert refused.startswith("tools.csv") and str(tmp_path) not in refused
        built = build(client).json()
        assert (built["name"], built["entities"]) == ("tools.csv", 2)
        assert build(client).status_code == 409
        chosen = using(id_ := built["id"])
        assert (linked(client, "Hammer", **chosen)[0], linked(client, "Oslo")[0]) == ("h1", "oslo")
        mallet = {"decisions": [{"mention": "Big one", "id": "h1"}]}
        assert client.post("/api/decisions", json=mallet, **chosen).json()["total"] == 1
        (gone,) = build(client, "Code,Tool\ns1,Saw\n", replace=id_).json()["warnings"]
        assert "'h1' for 'Big one'" in gone and gone.endswith("see Its decisions")
        assert build(client, "Code,Tool\nh1,Hammer\n", replace=id_).json()["id"] == id_
        assert client.get("/api/health", **chosen).json()["index"]["entities"] == 1
        for other in ("../../index", str(index), "0" * 16, ""):
            assert build(client, replace=other).status_code == 404
            assert client.get("/api/health", **using(other)).status_code == 404

    with serving(folder / id_) as client:  # it is now the served index, which nothing may change
        assert build(client, replace=id_).status_code == 404
        assert client.delete(f"/api/catalogues/{id_}").status_code == 404

    with serving(index, host="0.0.0.0", no_token=True, catalogues=folder) as client:
        assert [one["id"] for one in client.get("/api/catalogues").json()["catalogues"]] == [id_]
        assert linked(client, "Big one", **chosen) == ("h1", True)
        assert client.delete(f"/api/catalogues/{id_}").status_code == 200
        assert client.get("/api/health", **chosen).status_code == 404
    assert (list(folder.iterdir()), Linker.open(index).info) == ([], served)


def test_a_list_without_a_header_is_indexed_as_it_was_previewed(index):
    content = b64encode("h1;Säge\nh2;Hammer, big\n".encode("cp1252")).decode()
    sent = {
        "file_name": "Tools, v1.2.txt",
        "content": content,
        "encoding": "cp1252",
        "heading": "1",
    }
    with serving(index) as client:
        roles = dict(client.post("/api/table/preview", json=sent).json()["roles"])
        built = client.post("/api/table/catalogue", json=sent | {"columns": roles}).json()
        assert (built["name"], built["entities"]) == ("Tools, v1.2.csv", 2)
        assert client.get("/api/entity?id=h1", **using(built["id"])).json()["label"] == "Säge"


@pytest.mark.parametrize(
    ("settings", "headers"),
    [
        ({"host": "0.0.0.0", "no_token": True}, {}),
        ({"allowed_hosts": ("linker.example.org",)}, {}),
        ({"no_catalogues": True}, {}),
        ({}, {"X-Forwarded-For": "127.0.0.1"}),
        ({}, {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}),
        ({"allowed_origins": (ELSEWHERE,)}, {"Origin": ELSEWHERE}),
    ],
)
def test_catalogues_are_shut_to_other_machines_and_sites(index, tmp_path, settings, headers):
    with serving(index, **settings) as client:
        client.headers.update(headers)
        assert not client.get("/api/permissions").json()["build"]
        answers = (
            build(client),
            client.get("/api/catalogues"),
            client.delete(f"/api/catalogues/{'0' * 16}"),
            client.get("/api/health", **using("0" * 16)),
        )
        assert [one.status_code for one in answers] == [403] * 4
    assert not (tmp_path / "data").exists()
