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


@pytest.mark.parametrize("part", ["sample", "servers"])
def test_a_warm_cache_may_be_read_only(
    sample, own_cache, build, tmp_path, monkeypatch, request, part
):
    cache, command = tmp_path / "cache", ["retrieve", "Köln"]
    if part == "servers":
        command += ["--index", request.getfixturevalue("server_index")]
        build("1\tCologne", where=command[-1])
    shutil.copytree(own_cache / part, cache / part)
    (cache / "models").symlink_to(own_cache / "models")
    for path in (cache, *(cache / part).rglob("*"), cache / part):
        path.chmod(0o555)
    monkeypatch.setenv("PIVOTLINK_CACHE", str(cache))
    # Root would ignore the permissions.
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    assert "Cologne" in run_in_fresh_home(tmp_path / "home", *command, wrapper=as_a_user)
