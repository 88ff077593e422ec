"""What a run does besides its job, seen from outside the process."""

import os
import shutil
import subprocess
import sys

import pytest


def run_in_fresh_home(home, *arguments, wrapper=()):
    """Run pivotlink as a new user who has only its cache, and no opinion on telemetry."""
    home.mkdir()
    kept = {name: value for name, value in os.environ.items() if name.startswith(("PIVOT", "PATH"))}
    command = [*wrapper, sys.executable, "-m", "pivotlink", *arguments]
    done = subprocess.run(
        command, env=kept | {"HOME": str(home)}, cwd=home, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_a_warm_run_connects_to_nothing_and_leaves_nothing_behind(sample, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("needs strace")
    calls, home = tmp_path / "calls", tmp_path / "home"
    strace = ["strace", "-f", "--seccomp-bpf", "-e", "connect,sendto,sendmsg,execve", "-o", calls]
    assert "Cologne" in run_in_fresh_home(home, "link", "Der Kölner Dom", wrapper=strace)
    assert list(home.rglob("*")) == []
    assert "execve(" in calls.read_text()
    assert "AF_INET" not in calls.read_text()


def test_a_warm_cache_may_be_read_only(sample, own_cache, tmp_path, monkeypatch):
    cache = tmp_path / "cache"
    shutil.copytree(own_cache / "sample", cache / "sample")
    (cache / "models").symlink_to(own_cache / "models")
    for path in (cache, *(cache / "sample").rglob("*"), cache / "sample"):
        path.chmod(0o555)
    monkeypatch.setenv("PIVOTLINK_CACHE", str(cache))
    # Root would ignore the permissions.
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "Cologne" in run_in_fresh_home(tmp_path / "home", "retrieve", "Köln", wrapper=as_a_user)
