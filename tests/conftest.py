import logging
import os
import ssl
import uuid
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from click.testing import CliRunner
from hypothesis import settings

from pivotlink import Linker
from pivotlink.cli import main
from pivotlink.indexer.engines.elasticsearch.credentials import authority, credentials_for
from pivotlink.textio.certificates import accept_own_authority
from pivotlink.textio.files import cache_folder

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """The longest test goes first, so that parallel workers finish together."""
    items.sort(key=lambda item: item.path.parent.name != "training")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """A cache of the tests' own, but for the converted models, which are slow to make."""
    models = cache_folder("models")
    folder = tmp_path_factory.mktemp("cache")
    (folder / "models").symlink_to(models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIVOTLINK_CACHE", str(folder))
        yield folder


@pytest.fixture(scope="session")
def sample(own_cache):
    return Linker.open()


@pytest.fixture
def build(tmp_path):
    """Index rows, given as tab-separated lines, and return the open index."""

    def build_rows(*lines, where=None, header="id\tlabel", **options):
        source = tmp_path / "catalogue.tsv"
        source.write_text("\n".join([header, *lines]) + "\n", encoding="utf-8")
        return Linker.build(source, where or tmp_path / "built", **options)

    return build_rows


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run the command line in an empty folder; any exception but an exit fails the test."""
    monkeypatch.chdir(tmp_path)

    def invoke(*arguments, stdin=None):
        return CliRunner().invoke(main, list(map(str, arguments)), stdin, catch_exceptions=False)

    yield invoke
    logging.getLogger("pivotlink").handlers.clear()
    logging.getLogger("pivotlink").setLevel(logging.NOTSET)


@pytest.fixture(scope="session")
def shared_data():
    """The public data beside the checkout; tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data is not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def server_url():
    """An Elasticsearch or OpenSearch; `.ci/opensearch` starts one."""
    url = os.environ.get("PIVOTLINK_TEST_SERVER")
    if not url:
        stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        stop("PIVOTLINK_TEST_SERVER does not name a search server")
    return url.rstrip("/")


@pytest.fixture(scope="session")
def server(server_url):
    """A plain client, signed in as pivotlink would be."""
    schemes, trust = {"api_key": "ApiKey", "basic_auth": "Basic"}, True
    given = credentials_for(server_url).items()
    headers = [("authorization", f"{schemes[kind]} {secret}") for kind, secret in given]
    if file := authority():
        accept_own_authority(trust := ssl.create_default_context(cafile=file))
    options = {"headers": headers, "verify": trust, "trust_env": False, "timeout": 60}
    with httpx.Client(base_url=server_url, **options) as client:
        yield client


@pytest.fixture(scope="session")
def unused_index(server_url, server):
    """Lends the URL of an unused name. Every index that starts with the name is removed after."""

    @contextmanager
    def lend():
        name = f"pivotlink-test-{uuid.uuid4().hex}"
        try:
            yield f"{server_url}/{name}"
        finally:
            for index in server.get(f"/{name}*/_alias").raise_for_status().json():
                server.delete(f"/{index}")

    return lend


@pytest.fixture
def server_index(unused_index):
    with unused_index() as url:
        yield url


@pytest.fixture(params=["folder", "server"])
def where(request, tmp_path):
    """A free place for an index, on each engine in turn."""
    if request.param == "server":
        return request.getfixturevalue("server_index")
    return str(tmp_path / "index")
