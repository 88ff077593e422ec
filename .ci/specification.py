"""A pytest plugin that checks the tests' requests against Elasticsearch's specification.

    PYTHONPATH=.ci .ci/engine-tests URL -p specification

Elastic generates its JavaScript client's types from the specification, so each kind of request is
written as a TypeScript value of its type, in versions 8 and 9, and compiled. It needs npm.
"""

import json
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import pytest
from elasticsearch._sync.client._base import BaseClient

VERSIONS = ("8", "9")
_FOLDER = Path(tempfile.gettempdir(), "pivotlink-specification")
_MOST_OF_A_KIND = 40

_requests: dict[str, dict[str, Any]] = {}


def pytest_configure() -> None:
    send = BaseClient.perform_request

    def recording(client: BaseClient, method: str, path: str, **parts: Any) -> Any:
        for kind, value in _typed_values(parts):
            _requests.setdefault(kind, {}).setdefault(repr(_shape(value)), value)
        return send(client, method, path, **parts)

    BaseClient.perform_request = recording


def pytest_sessionfinish(session: pytest.Session) -> None:
    lines = [f"import type {{ estypes as v{version} }} from 'es{version}'" for version in VERSIONS]
    for kind, shapes in _requests.items():
        for value in list(shapes.values())[:_MOST_OF_A_KIND]:
            for version in VERSIONS:
                lines.append(f"const _{len(lines)}: v{version}.{kind} = {json.dumps(value)}")
    _FOLDER.mkdir(exist_ok=True)
    (_FOLDER / "requests.ts").write_text("\n".join(lines))
    clients = [f"es{version}@npm:@elastic/elasticsearch@{version}" for version in VERSIONS]
    subprocess.run(["npm", "install", "--prefix", _FOLDER, "typescript", *clients], check=True)
    compile_ = [_FOLDER / "node_modules/.bin/tsc", "--noEmit", "--strict", "--skipLibCheck"]
    if subprocess.run([*compile_, "requests.ts"], cwd=_FOLDER).returncode:
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
    else:
        print(f"\nThese fit versions {' and '.join(VERSIONS)}: {', '.join(sorted(_requests))}")


def _typed_values(parts: dict[str, Any]) -> list[tuple[str, Any]]:
    endpoint, body = parts["endpoint_id"], parts.get("body") or {}
    kind = endpoint.replace(".", "_").title().replace("_", "") + "Request"
    values = []
    if endpoint == "msearch":
        body = {"searches": [json.loads(line) for line in body.splitlines()[:2]]}
    elif endpoint == "bulk":  # the documents have no specification
        values.append(("BulkOperationContainer", json.loads(body[0])))
        body = {}
    elif endpoint in ("index", "indices.put_settings"):
        body = {"document" if endpoint == "index" else "settings": body}
    if "settings" in body:  # a request's own type lets any key through
        values.append(("IndicesIndexSettingsKeys", _nested(body["settings"])))
    return [*values, (kind, {**(parts.get("path_parts") or {}), **parts["params"], **body})]


def _nested(settings: dict[str, Any]) -> dict[str, Any]:
    nested = {}
    for key, value in settings.get("index", settings).items():
        first, dot, rest = key.partition(".")
        nested[first] = {rest: value} if dot else value
    return nested


def _shape(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _shape(item) for key, item in value.items()}
    if isinstance(value, list):
        return sorted({repr(_shape(item)) for item in value})
    return type(value).__name__
