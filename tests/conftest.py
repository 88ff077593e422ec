import os
import uuid
from pathlib import Path

import httpx
import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The public data beside the checkout; tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def server_url():
    """An Elasticsearch or OpenSearch without security; `.ci/opensearch` starts one."""
    url = os.environ.get("PIVOTLINK_TEST_SERVER")
    if not url:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PIVOTLINK_TEST_SERVER does not name a search server")
    return url.rstrip("/")


@pytest.fixture
def server_index(server_url):
    """The URL of an unused index name. Every index that starts with the name is removed after."""
    name = f"test-{uuid.uuid4().hex}"
    yield f"{server_url}/{name}"
    with httpx.Client(base_url=server_url, trust_env=False, timeout=60) as server:
        for index in server.get(f"/{name}*/_alias").json():
            server.delete(f"/{index}")


@pytest.fixture(params=["folder", "server"])
def where(request, tmp_path):
    """A free place for an index, on each engine in turn."""
    if request.param == "server":
        return request.getfixturevalue("server_index")
    return str(tmp_path / "index")
