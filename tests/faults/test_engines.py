"""Builds and updates that are killed, run out of room or meet another, in real processes."""

import json
import shutil
import subprocess
import sys
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx
import pytest

from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.query import Term

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks, signals and mounts"),
    pytest.mark.parametrize("start", ["building", "updating"]),
]

# Forks for each order that it reads, which spares the imports. Every part of the index that it
# publishes says which version it is, and only that version's names are left.
WRITER = """
import json, os, random, resource, signal, sys, threading
import numpy as np, pyarrow as pa
import pivotlink.indexer.engines.elasticsearch.store, pivotlink.indexer.engines.folder.generation
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch import lease
from pivotlink.textio.errors import PivotlinkError

lease.RENEW_SECONDS, lease.EXPIRY_SECONDS = 0.2, 3600
pa.array([1])

def write(where, start, version, names=1, pause=False, kill_at=0, room=None, cache=None):
    def count_down(event, arguments):
        nonlocal kill_at
        if threading.current_thread().daemon:
            return  # the lease's renewals go by the clock, and would shift the steps
        if where.startswith("http"):
            is_step = event == "os.rename" or (
                event == "http.client.send" and arguments[1].startswith((b"PUT", b"POST", b"DEL"))
            )
        else:
            is_step = event in ("os.rename", "os.link", "os.mkdir", "os.remove", "os.rmdir")
        kill_at -= is_step
        if is_step and not kill_at:
            os.kill(os.getpid(), signal.SIGKILL)

    sys.addaudithook(count_down)
    signal.alarm(300)
    random.seed(version)
    if cache:
        os.environ["PIVOTLINK_CACHE"] = cache
    if room is not None:
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
    with getattr(open_store(where), start)() as draft:
        first = draft.base.name_count if start == "updating" else 0
        (draft.folder / "version").write_text(str(version))
        if not first:
            (draft.folder / "kept").write_bytes(b"k" * 20_000)
        draft.remove_names(np.arange(first))
        words = [f"v{version} all"] + [random.randbytes(8).hex() for _ in range(names - 1)]
        columns = {"words": words, "id": words, "text": words, "types": [["T"]] * names}
        draft.add_names([pa.record_batch({"name": range(first, first + names)} | columns)], names)
        if pause:
            print("paused", flush=True)
            input()
        draft.publish({"version": version})

while order := sys.stdin.readline():
    if not (child := os.fork()):
        try:
            write(**json.loads(order))
            print("done", flush=True)
        except (PivotlinkError, OSError) as error:
            print(type(error).__name__, error, flush=True)
        os._exit(0)
    if status := os.waitpid(child, 0)[1]:
        print("killed" if status == signal.SIGKILL else f"ended with {status}", flush=True)
"""


@contextmanager
def started_writer():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", WRITER], **pipes) as process:

        def order(where=None, start="building", version=0, **options):
            job = {"where": where, "start": start, "version": version} | options
            print(json.dumps(job), file=process.stdin, flush=True)
            return process.stdout.readline().strip()

        yield order


@pytest.fixture(scope="module")
def write(own_cache):
    with started_writer() as order:
        yield order


def version_of(where):
    """The version that answers, which must be the same in every part."""
    snapshot = open_store(where).open()
    version = snapshot.manifest["version"]
    assert (snapshot.folder / "version").read_text() == str(version)
    assert (snapshot.folder / "kept").read_bytes() == b"k" * 20_000
    everything, own = snapshot.search([Term("all"), Term(f"v{version}")], 5)
    assert len(own.names) == 1
    assert everything.names.tolist() == own.names.tolist()
    return version


def assert_no_leftovers(where):
    local = open_store(where).open().folder.parents[1]
    assert len([entry for entry in local.iterdir() if entry.is_dir()]) == 1
    if where.startswith("http"):
        assert len(httpx.get(f"{where}*/_alias", trust_env=False, timeout=60).json()) == 2


def test_kill_9_at_many_steps(where, start, write):
    assert write(where) == "done"
    current, outcomes = 0, set()
    for step in count(1, 3 if where.startswith("http") else 2):
        if (outcome := write(where, start, 2 * step, kill_at=step)) == "done":
            break
        assert outcome == "killed"
        outcomes.add({current: "old", 2 * step: "new"}[version_of(where)])
        current = 2 * step + 1
        assert write(where, start, current) == "done"
        assert version_of(where) == current
        assert_no_leftovers(where)
    assert outcomes == {"old", "new"}


@pytest.fixture
def small_disk(tmp_path):
    """A folder, and whether it is a file system of 1 MB."""
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", disk]
    is_mounted = subprocess.run(mount, capture_output=True).returncode == 0
    yield disk, is_mounted
    if is_mounted:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(where, start, write, small_disk, monkeypatch):
    disk, is_mounted = small_disk
    is_server = where.startswith("http")
    where = where if is_server else str(disk / "index")
    options = {"names": 1 if is_server else 2000, "cache": str(disk / "cache")}
    monkeypatch.setenv("PIVOTLINK_CACHE", options["cache"])
    assert write(where, **options) == "done"
    refusals = 0
    for room in count(0, 8192 if is_server else 12_288):
        if is_mounted:
            free = shutil.disk_usage(disk).free
            Path(disk, "ballast").write_bytes(bytes(free - room))
        outcome = write(where, start, 1, room=None if is_mounted else room, **options)
        if outcome == "done":
            break
        assert any(cause in outcome for cause in ("No space left", "too large")), outcome
        assert version_of(where) == 0
        assert_no_leftovers(where)
        Path(disk, "ballast").unlink(missing_ok=True)
        refusals += 1
    assert refusals
    assert version_of(where) == 1


def test_a_second_writer_is_refused_from_any_machine(where, start, write, tmp_path):
    assert write(where) == "done"
    with started_writer() as second:
        assert write(where, start, 1, pause=True) == "paused"
        try:
            for other in ("building", "updating"):
                assert "another build" in second(where, other, 2)
                assert "another build" in second(where, other, 2, cache=str(tmp_path / "other"))
            assert version_of(where) == 0
        finally:
            assert write() == "done"  # any line ends the pause
        assert version_of(where) == 1
        assert second(where, start, 2) == "done"
    assert version_of(where) == 2
