import logging
import threading
import time
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from click.testing import CliRunner
from filelock import FileLock

from pivotlink.commands.fetch import fetch
from pivotlink.fetch import downloads
from pivotlink.textio.errors import PivotlinkError

DATA = bytes(range(250)) * 4
TARGET = Path("out/file")


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers["Range"]))
        server.agent = self.headers["User-Agent"]
        if self.path == "/moved":
            return self.answer(302, {"Location": "/file"})
        if server.statuses or any(word in self.path for word in server.lacks):
            return self.answer(server.statuses.pop(0) if server.statuses else 404, server.refusing)
        unchanged = self.headers["If-Range"] in server.headers.values() or not server.if_range
        size = len(server.data)
        if not (self.headers["Range"] and server.ranges and unchanged):
            return self.answer(200, server.headers, server.data)
        start = int(self.headers["Range"].removeprefix("bytes=").removesuffix("-"))
        if start >= size:
            return self.answer(416, {"Content-Range": f"bytes */{size}"})
        end = min(size, start + server.longest_range)
        headers = server.headers | {"Content-Range": f"bytes {start}-{end - 1}/{size}"}
        return self.answer(206, headers, server.data[start:end])

    def answer(self, status, headers, body=b""):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body[: self.server.cuts.pop(0)] if self.server.cuts else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.delenv("PIVOTLINK_CONTACT", raising=False)
    monkeypatch.setattr(downloads, "RETRY_WAITS", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.data, server.headers = DATA, {"ETag": '"one"'}
        server.requests, server.cuts, server.statuses, server.lacks = [], [], [], []
        server.refusing = {}
        server.ranges, server.if_range, server.longest_range = True, True, len(DATA)
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        yield server
        server.shutdown()


def download(server, path="file"):
    """Download a file, and return the ranges asked for."""
    server.requests.clear()
    downloads.download([f"{server.url}/{path}"], TARGET)
    assert TARGET.read_bytes() == server.data
    assert list(TARGET.parent.iterdir()) == [TARGET]
    return [wanted for _, wanted in server.requests]


def interrupt(server):
    server.cuts = [300, 0, 0, 0]
    with pytest.raises(PivotlinkError, match="carries on from where"):
        download(server)
    assert not TARGET.exists()


def test_redirects_are_followed_and_finished_files_skipped(server):
    assert download(server, "moved") == [None, None]
    assert download(server) == []


@pytest.mark.parametrize(
    "headers",
    [{"ETag": '"one"'}, {"ETag": 'W/"a"', "Last-Modified": "Sun, 01 Jan 2023 00:00:00 GMT"}],
)
def test_dropped_connections_resume_for_as_long_as_they_make_progress(server, headers):
    server.headers, server.cuts = headers, [100] * 4
    assert download(server) == [None, "bytes=100-", "bytes=200-", "bytes=300-", "bytes=400-"]


def test_a_later_run_resumes_and_checks_the_size(server):
    interrupt(server)
    server.longest_range = 500
    assert download(server) == ["bytes=300-", "bytes=800-"]


def test_a_whole_part_file_is_only_renamed(server):
    interrupt(server)
    Path("out/file.part").write_bytes(DATA)
    assert download(server) == ["bytes=1000-"]


def test_a_server_that_ignores_ranges_starts_again(server):
    server.ranges, server.cuts = False, [300]
    assert download(server) == [None, "bytes=300-"]


def test_a_file_with_no_validator_is_not_resumed(server):
    server.headers, server.cuts = {}, [300]
    assert download(server) == [None, None]


@pytest.mark.parametrize("if_range", [True, False])
@pytest.mark.parametrize("new", [DATA[::-1], b"short"], ids=["same size", "shorter"])
def test_a_changed_file_is_never_spliced(server, if_range, new):
    interrupt(server)
    server.data, server.headers, server.if_range = new, {"ETag": '"two"'}, if_range
    assert download(server) == (["bytes=300-"] if if_range else ["bytes=300-", None])


def test_only_passing_errors_are_retried_and_passwords_stay_hidden(server):
    server.statuses = [503, 429, 403]
    server.url = server.url.replace("//", "//me:secret@")
    with pytest.raises(PivotlinkError, match=r"http://127.0.0.1:\d+/file: .*403 Forbidden"):
        download(server)


@pytest.mark.parametrize(("asked", "pause"), [("120", 120), ("date", 600), ("soon", 0), ("-5", 0)])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(server, monkeypatch, asked, pause):
    pauses = []
    monkeypatch.setattr(time, "sleep", pauses.append)
    date = formatdate(time.time() + 600, usegmt=True)
    server.statuses, server.refusing = [429], {"Retry-After": asked.replace("date", date)}
    download(server)
    assert pauses == [pytest.approx(pause, rel=0.1)]


def test_a_pause_of_a_day_is_not_sat_out(server):
    server.statuses, server.refusing = [503], {"Retry-After": "86400"}
    with pytest.raises(PivotlinkError, match="over an hour"):
        download(server)


def test_the_users_contact_is_asked_for_and_sent(server, monkeypatch):
    server.statuses = [403]
    with pytest.raises(PivotlinkError, match="set PIVOTLINK_CONTACT"):
        download(server)
    assert "@" not in server.agent
    monkeypatch.setenv("PIVOTLINK_CONTACT", "me@example.org\nX-Other: 1")
    with pytest.raises(PivotlinkError, match="PIVOTLINK_CONTACT must be"):
        download(server)
    monkeypatch.setenv("PIVOTLINK_CONTACT", "me@example.org")
    download(server)
    assert server.agent.endswith(" (me@example.org)")


def test_a_login_page_is_not_saved_as_data(server):
    server.headers = {"Content-Type": "text/html; charset=utf-8"}
    with pytest.raises(PivotlinkError, match="web page"):
        download(server)
    assert list(TARGET.parent.iterdir()) == []


def test_two_downloads_cannot_share_a_part_file(server):
    TARGET.parent.mkdir()
    with FileLock("out/file.part.lock"), pytest.raises(PivotlinkError, match="another process"):
        download(server)


def run(server, arguments):
    result = CliRunner().invoke(
        fetch, f"{arguments} --mirror {server.url}/", catch_exceptions=False
    )
    assert all(Path(line).read_bytes() == DATA for line in result.stdout.splitlines())
    return result.stdout.splitlines(), [path for path, _ in server.requests]


def test_the_papers_release_is_the_default(server, caplog):
    with caplog.at_level(logging.INFO, "pivotlink"):
        files, paths = run(server, "dbpedia")
    assert (len(files), files[0]) == (7, "dbpedia-2016-10/labels_en.ttl.bz2")
    assert paths[0] == "/2016-10/core-i18n/en/labels_en.ttl.bz2"
    assert paths[-1] == "/2016-10/dbpedia_2016-10.nt"
    assert f"pivotlink index {' '.join(files)} --index dbpedia" in caplog.text


def test_a_dated_release_may_spell_its_suffix_bzip2(server):
    server.lacks = ["abstracts_lang=en.ttl.bz2"]
    files, paths = run(server, "dbpedia --release 2022.12.01 --output dumps")
    assert paths[0] == "/repo/dbpedia/generic/labels/2022.12.01/labels_lang=en.ttl.bz2"
    assert paths[-2].endswith("/2022.12.01/short-abstracts_lang=en.ttl.bzip2")
    assert files[-2] == "dumps/short-abstracts_lang=en.ttl.bz2"


def test_a_missing_dataset_does_not_hold_up_the_rest(server):
    server.lacks = ["labels"]
    with pytest.raises(PivotlinkError, match=r"has no .*/labels_en.ttl.bz2\nCheck --release"):
        run(server, "dbpedia --dataset labels --dataset redirects --output dumps")
    assert [path.name for path in Path("dumps").iterdir()] == ["redirects_en.ttl.bz2"]


def test_vectors_come_with_the_english_ones(server, caplog):
    with caplog.at_level(logging.INFO, "pivotlink"):
        files, paths = run(server, "vectors DE de --output 'my vectors'")
    assert paths == [f"/fasttext/vectors-aligned/wiki.{code}.align.vec" for code in ("de", "en")]
    assert f"pivotlink align '{files[0]}' '{files[1]}' --output space-de" in caplog.text


def test_a_foreign_wikipedia_comes_with_its_langlinks(server):
    _, paths = run(server, "wikipedia en zh-yue EN")
    assert paths == [
        "/enwiki/latest/enwiki-latest-pages-articles.xml.bz2",
        "/zh_yuewiki/latest/zh_yuewiki-latest-pages-articles.xml.bz2",
        "/zh_yuewiki/latest/zh_yuewiki-latest-langlinks.sql.gz",
    ]


@pytest.mark.parametrize(
    ("arguments", "path"),
    [
        (
            "wikipedia de --date 20260101 --dataset page",
            "/dewiki/20260101/dewiki-20260101-page.sql.gz",
        ),
        ("wikidata", "/wikidatawiki/entities/latest-all.json.gz"),
        (
            "wikidata --date 20261116",
            "/wikidatawiki/entities/20261116/wikidata-20261116-all.json.gz",
        ),
    ],
)
def test_wikimedias_dumps_are_found_by_date(server, arguments, path):
    assert run(server, arguments)[1] == [path]


@pytest.mark.parametrize(
    "arguments",
    [
        "vectors de German",
        "dbpedia --release latest",
        "wikipedia en ../x",
        "wikidata --date 2026-01",
    ],
)
def test_bad_names_are_refused_before_any_request(server, arguments):
    with pytest.raises(PivotlinkError, match="is not"):
        run(server, arguments)
    assert server.requests == []
