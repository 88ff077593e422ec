"""`pivotlink kibana` against a stand-in for POST /api/saved_objects/_import, as documented."""

import json
import re
import ssl
import threading
from base64 import b64encode
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest
import trustme

ATTRIBUTES = {
    "index-pattern": {"title", "name", "allowNoIndex"},
    "search": {"title", "description", "columns", "sort", "kibanaSavedObjectMeta"},
    "lens": {"title", "description", "visualizationType", "state"},
    "dashboard": {"title", "description", "timeRestore", "panelsJSON", "optionsJSON"}
    | {"kibanaSavedObjectMeta"},
}


class Import(BaseHTTPRequestHandler):
    def do_POST(self):
        content = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.authorizations.append(self.headers["Authorization"])
        status, body = self.server.scripted or self.answer(content)
        if isinstance(body, str) and status >= 400:
            body = {"statusCode": status, "message": body}
        self.send_response(status)
        self.send_header("Location", "/login")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def answer(self, content):
        target = urlsplit(self.path)
        if not (route := re.fullmatch(r"(?:/s/(\w+))?/api/saved_objects/_import", target.path)):
            return 404, "Not Found"
        if "kbn-xsrf" not in self.headers:
            return 400, "kbn-xsrf is missing"
        form = message_from_bytes(
            f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + content
        )
        (part,) = form.get_payload()
        name = part.get_param("name", header="content-disposition")
        if name != "file" or not part.get_filename().endswith(".ndjson"):
            return 400, "expected an .ndjson file"
        lines = part.get_payload(decode=True).splitlines()
        sent = {(one["type"], one["id"]): one for one in map(json.loads, lines)}
        if len(sent) < len(lines):
            return 400, "ids are repeated"
        held = self.server.spaces.setdefault(route[1] or "default", {})
        overwrite = parse_qs(target.query).get("overwrite") == ["true"]
        errors = []
        for key, one in sent.items():
            if key in held and not overwrite:
                errors.append({"id": one["id"], "error": {"type": "conflict"}})
            elif any((to["type"], to["id"]) not in held | sent for to in one["references"]):
                errors.append({"id": one["id"], "error": {"type": "missing_references"}})
            elif one["attributes"].keys() != ATTRIBUTES[one["type"]]:
                errors.append({"id": one["id"], "error": {"type": "unknown"}})
        if errors:
            return 200, {"success": False, "successCount": 0, "errors": errors}
        held |= sent
        results = [{"type": kind, "id": id_} for kind, id_ in sent]
        return 200, {"success": True, "successCount": len(sent), "successResults": results}

    def log_message(self, *_):
        pass


@pytest.fixture
def kibana(request, tmp_path, monkeypatch):
    for name in ("API_KEY", "USER", "PASSWORD", "CA_CERT"):
        monkeypatch.delenv(f"PIVOTLINK_ES_{name}", raising=False)
    with HTTPServer(("127.0.0.1", 0), Import) as server:
        scheme = getattr(request, "param", "http")
        if scheme == "https":
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(tmp_path / "ca.pem")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"{scheme}://127.0.0.1:{server.server_port}"
        server.spaces, server.authorizations, server.scripted = {}, [], None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def install(run, kibana):
    """Only the name counts in --record and --index, so the stand-in's address serves for them."""
    return lambda *options, url=kibana.url, runs="runs": run(
        "kibana", url, "--record", f"{kibana.url}/{runs}", *options
    )


def test_a_second_install_changes_nothing_and_other_runs_get_their_own(install, kibana):
    address = install("--index", f"{kibana.url}/kb").stdout.strip()
    first = dict(held := kibana.spaces["default"])
    assert sorted(one["attributes"]["title"] for one in first.values()) == [
        "kb",
        "kb.pivotlink-entities",
        "pivotlink confidence (runs)",
        "pivotlink contradictions (runs)",
        "pivotlink dashboard (runs)",
        "pivotlink entities (kb.pivotlink-entities)",
        "pivotlink fields (runs)",
        "pivotlink labels (kb)",
        "pivotlink misses (runs)",
        "pivotlink nulls (runs)",
        "pivotlink results (runs)",
        "pivotlink summary (runs)",
        "runs",
    ]
    assert ("dashboard", address.removeprefix(f"{kibana.url}/app/dashboards#/view/")) in held
    assert (install("--index", f"{kibana.url}/kb").exit_code, held) == (0, first)
    install(runs="läufe")
    assert (len(held), held | first) == (22, held)


def test_every_name_in_an_object_is_among_its_references(install, kibana):
    install("--index", f"{kibana.url}/kb")
    for one in kibana.spaces["default"].values():
        saved = one["attributes"]
        source = json.loads(saved.get("kibanaSavedObjectMeta", {}).get("searchSourceJSON", "{}"))
        holders = [source, *(own["meta"] for own in source.get("filter", []))]
        used = {own["indexRefName"]: "index-pattern" for own in holders if "indexRefName" in own}
        for panel in json.loads(saved.get("panelsJSON", "[]")):
            used[f"{panel['panelIndex']}:{panel['panelRefName']}"] = panel["type"]
        if "state" in saved:
            layer = saved["state"]["visualization"]["layerId"]
            used[f"indexpattern-datasource-layer-{layer}"] = "index-pattern"
        assert used == {to["name"]: to["type"] for to in one["references"]}


def test_a_space_pasted_from_the_browser(install, kibana):
    moved = install(url=f"{kibana.url}/s/team/app/discover#/?_g=()").stdout
    assert list(kibana.spaces) == ["team"]
    id_ = moved.strip().rpartition("/")[2]
    kibana.scripted = 200, {"success": True, "successResults": [{"id": id_, "destinationId": "n"}]}
    assert install().stdout == f"{kibana.url}/app/dashboards#/view/n\n"


@pytest.mark.parametrize(
    ("status", "body", "message"),
    [
        (401, "hunter2", "did not accept the credentials"),
        (403, "", "Saved Objects Management"),
        (503, "", "not ready"),
        (422, f"hunter2 {b64encode(b'me:hunter2').decode()}", "HTTP 422: *** ***"),
        (302, "", "does not answer like Kibana"),
        (200, [1], "does not answer like Kibana"),
        (200, {"success": False, "errors": [{"id": "a", "error": {"type": "b"}}]}, "import a (b)"),
    ],
)
def test_refusals_are_explained_without_secrets(
    install, kibana, monkeypatch, status, body, message
):
    monkeypatch.setenv("PIVOTLINK_ES_USER", "me")
    monkeypatch.setenv("PIVOTLINK_ES_PASSWORD", "hunter2")
    kibana.scripted = status, body
    result = install()
    assert (result.exit_code, kibana.authorizations) == (1, ["Basic bWU6aHVudGVyMg=="])
    assert message in result.stderr
    assert "hunter2" not in result.output


@pytest.mark.parametrize("kibana", ["https"], indirect=True)
def test_an_api_key_goes_only_to_a_trusted_certificate(install, kibana, monkeypatch):
    monkeypatch.setenv("PIVOTLINK_ES_API_KEY", "id:key")
    assert "PIVOTLINK_ES_CA_CERT" in install().stderr
    monkeypatch.setenv("PIVOTLINK_ES_CA_CERT", "ca.pem")
    assert (install().exit_code, kibana.authorizations) == (0, ["ApiKey aWQ6a2V5"])


def test_mistakes_get_a_message_and_send_nothing(run, install, kibana):
    for result, message in [
        (install(url=kibana.url.replace("//", "//me:hunter2@")), "without credentials"),
        (install(url=kibana.url.replace("//", "//me:hunter2/app/@")), "without credentials"),
        (install(url=kibana.url.removeprefix("http://")), "http(s)://host:port"),
        (install("--index", "my-folder"), "labels in a folder"),
        (install("--index", f"{kibana.url}/runs"), "a name of its own"),
        (install(runs="Runs*"), "--record: 'Runs*' cannot name an index"),
        (run("kibana", kibana.url), "give --record URL"),
    ]:
        assert message in result.stderr
        assert "hunter2" not in result.output
    assert kibana.authorizations == []
