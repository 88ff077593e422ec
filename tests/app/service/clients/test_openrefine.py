"""Debian's OpenRefine, through the commands that its own page sends."""

import csv
import io
import json
import os
import shutil
import signal
import socket
import subprocess
import threading

import httpx
import pytest
from tenacity import Retrying, stop_after_delay, wait_fixed

uvicorn = pytest.importorskip("uvicorn")

from pivotlink.service.app import create_app  # noqa: E402

CATALOGUE = [
    "w1\tWestport\tUnited States\t007",
    "w2\tWestport\tNew Zealand\t=1+1",
    "747\tQuito\tEcuador\t",
    "b1\tBoeing 747\t\t",
]
ROWS = "town,land\nWestport,Neuseeland\nWestport,США\nWestport,Irland\n747,\n"


def eventually(check):
    return Retrying(stop=stop_after_delay(120), wait=wait_fixed(0.2), reraise=True)(check)


@pytest.fixture
def openrefine(tmp_path):
    """A client of a process that is still starting."""
    if not shutil.which("openrefine"):
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("OpenRefine is missing")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["openrefine", "-p", str(port), "-d", tmp_path, "-x", "refine.headless=true"]
    quick = {"HOME": str(tmp_path), "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
    environment = {"PATH": os.environ["PATH"], **quick}
    address = f"http://127.0.0.1:{port}/command/core/"
    with (
        subprocess.Popen(command, env=environment, start_new_session=True) as process,
        httpx.Client(base_url=address, trust_env=False, timeout=60) as client,
    ):
        yield client
        os.killpg(process.pid, signal.SIGKILL)  # Java is the script's child


@pytest.fixture
def service(build):
    app = create_app(build(*CATALOGUE, header="id\tlabel\tcountry\tpost code"))
    server = uvicorn.Server(uvicorn.Config(app, log_config=None))
    with socket.create_server(("127.0.0.1", 0)) as listening:
        thread = threading.Thread(target=server.run, args=([listening],))
        thread.start()
        yield f"http://127.0.0.1:{listening.getsockname()[1]}/reconcile"
        server.should_exit = True
        thread.join()


def test_a_column_is_reconciled_by_a_property_and_extended(openrefine, service):
    asked = {"csrf_token": eventually(lambda: openrefine.get("get-csrf-token").json()["token"])}
    created = openrefine.post(
        "create-project-from-upload",
        params=asked,
        data={"format": "text/line-based/*sv", "options": '{"separator":",","encoding":"UTF-8"}'},
        files={"project-file": ("rows.csv", ROWS.encode())},
    )
    asked["project"] = httpx.URL(created.headers["location"]).params["project"]

    def command(name, **form):
        return openrefine.post(name, params=asked, data=form)

    def finished():
        assert openrefine.get("get-processes", params=asked).json()["processes"] == []

    def apply(**operation):
        operation["engineConfig"] = {"facets": [], "mode": "row-based"}
        answer = command("apply-operations", operations=json.dumps([operation])).json()
        assert answer["code"] in ("ok", "pending"), answer
        eventually(finished)

    with httpx.Client(trust_env=False, timeout=60) as browser:
        manifest = browser.get(service).json()
        suggest = "".join(manifest["suggest"]["property"].values())
        country = browser.get(suggest, params={"prefix": "coun"}).json()["result"][0]
        proposed = browser.get("".join(manifest["extend"]["propose_properties"].values())).json()
    spaces = {key: manifest[key] for key in ("identifierSpace", "schemaSpace")}
    guessed = command("guess-types-of-column", columnName="town", service=service).json()
    config = {"mode": "standard-service", "service": service, "autoMatch": True, **spaces}
    details = {"column": "land", "propertyName": country["name"], "propertyID": country["id"]}
    config |= {"type": guessed["types"][0], "columnDetails": [details]}
    apply(op="core/recon", columnName="town", config=config)
    wanted = [one for one in proposed["properties"] if one["name"] in ("id", "post code")]
    apply(
        op="core/extend-reconciled-data",
        baseColumnName="town",
        endpoint=service,
        extension={"properties": wanted},
        columnInsertIndex=2,
        **spaces,
    )
    exported = command("export-rows", format="csv", engine='{"facets":[],"mode":"row-based"}')
    rows = csv.DictReader(io.StringIO(exported.content.decode()))
    assert [(row["id"], row["post code"]) for row in rows] == [
        ("w2", "=1+1"),
        ("w1", "007"),
        ("", ""),
        ("", ""),
    ]
