"""Faults from the command line down. The engines' own tests try many more points."""

import resource
import signal
import subprocess
import sys

import pytest

from pivotlink import Linker, PivotlinkError

DYING = """
import os, signal, sys
from pivotlink.cli import main

def die(frame, event, _):
    if event == "return" and frame.f_code.co_name == sys.argv[1]:
        os.kill(os.getpid(), signal.SIGKILL)

import pivotlink.retriever.index.updating
sys.setprofile(die)
main(sys.argv[2:])
"""


@pytest.fixture
def index(build, tmp_path, where):
    build(*(f"s{n}\tStation {n}" for n in range(40)), where=where)
    (tmp_path / "new.tsv").write_text("id\tlabel\nv1\tGreen Volcano\n")
    return where


def answers(where):
    return Linker.open(where).retrieve("volcán verde", top=1)[0].id


@pytest.mark.parametrize(
    ("command", "step"), [("index", "index_names"), ("update", "write_sounds")]
)
def test_after_a_kill_the_old_index_answers_and_a_rerun_succeeds(index, run, command, step):
    arguments = [command, "new.tsv", "--index", index]
    killed = subprocess.run([sys.executable, "-c", DYING, step, *arguments])
    assert killed.returncode == -signal.SIGKILL
    assert answers(index).startswith("s")
    assert run(*arguments).exit_code == 0
    assert answers(index) == "v1"


@pytest.mark.parametrize("where", ["folder"], indirect=True)
def test_a_build_without_room_says_so_and_leaves_the_old_index(index, run):
    failed = subprocess.run(
        [sys.executable, "-m", "pivotlink", "index", "new.tsv", "--index", index],
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000,) * 2),
        capture_output=True,
        text=True,
    )
    assert failed.stderr.splitlines()[-1].startswith("Error: could not build the index")
    assert "Traceback" not in failed.stderr
    assert answers(index).startswith("s")


@pytest.mark.parametrize("where", ["folder"], indirect=True)
def test_damaged_vectors_are_refused(index, run, tmp_path):
    (file,) = (tmp_path / "index").glob("*/files/name_meanings.npy")
    file.write_bytes(file.read_bytes()[:-1000] + bytes(1000))
    with pytest.raises(PivotlinkError, match=r"damaged: .*name_meanings\.npy"):
        Linker.open(index)
    assert "is damaged" in run("info", "--verify", "--index", index).stderr


@pytest.mark.parametrize("where", ["folder"], indirect=True)
def test_an_update_with_another_encoder_is_refused(index, run):
    other = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    result = run("update", "new.tsv", "--index", index, "--model", other)
    assert "built with other weights" in result.stderr
    assert answers(index).startswith("s")
