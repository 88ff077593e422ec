import json
import os
import signal
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest

from pivotlink import Linker, PivotlinkError
from pivotlink.batch import lines as batch_input
from pivotlink.batch.resuming.folder import unfinished
from pivotlink.results import Candidate, Mention, Retrieval

RETRIEVE = ["retrieve", "--input", "in.txt", "--output", "out.jsonl"]
KEPT = Path("out.jsonl.unfinished")
ANSWERS = KEPT / "pivotlink-answers.sqlite"


class Shouter:
    """Answers each name in capitals, and notes what it was asked."""

    def __init__(self):
        self.asked, self.info, self.fails_at, self.rebuilt_at = [], {"generation": "1"}, None, None

    def retrieve_batch(self, names, *_, **__):
        if self.fails_at in names:
            raise PivotlinkError("the server went away")
        if self.rebuilt_at in names:
            self.info = {"generation": "2"}
        self.asked += names
        return [Retrieval([Candidate(name.upper(), name, 0.5, name)]) for name in names]

    def fields(self):
        return []

    def link_names(self, names, *_, **__):
        found = self.retrieve_batch(names)
        return [Mention(0, 1, one.label, one.id, one.label, 0.5, None) for (one,) in found]


@pytest.fixture
def shouter(run, monkeypatch):
    """Stands in for the index, and is asked one line at a time."""
    linker = Shouter()
    monkeypatch.setattr(Linker, "open", lambda *_, **__: linker)
    monkeypatch.setattr(batch_input, "_BATCH_CHARS", 1)
    monkeypatch.setattr("pivotlink.batch.tables.linking.BATCH_ROWS", 1)
    Path("in.txt").write_text("a\nb\nc\n")
    return linker


@pytest.fixture
def interrupt(run, shouter):
    def stop_at_c(*options):
        shouter.fails_at = "c"
        assert "went away" in run(*RETRIEVE, *options).stderr
        shouter.fails_at, shouter.asked = None, []

    return stop_at_c


def written_ids():
    lines = Path("out.jsonl").read_text().splitlines()
    return [json.loads(line)["candidates"][0]["id"] for line in lines]


def sample_names():
    sample = Path(__file__).parents[4] / "app" / "data" / "sample.tsv"
    labels = [line.split("\t")[1] for line in sample.read_text("utf-8").splitlines()[1:]]
    return [label + "a" for label in labels if label.replace(" ", "").isalpha()][:40]


@pytest.mark.parametrize(
    ("arguments", "header", "row", "bad_row"),
    [
        (["retrieve", "--explain", "--output", "out.jsonl"], [], '{{"mention": "{}"}}', "{"),
        (["link", "--runners-up", "2", "--output", "out.csv"], [], '{{"text": "In {}."}}', "{"),
        (["link", "--column", "name", "--output", "out.tsv"], ["name"], "{}", "x" * 1001),
    ],
    ids=["mentions", "documents", "table"],
)
def test_a_killed_run_ends_as_an_unbroken_one(run, sample, arguments, header, row, bad_row):
    rows, output = [row.format(name) for name in sample_names()], Path(arguments[-1])
    # The bad rows' warnings fill the pipe, so the process cannot get to the last names.
    lines = header + rows[:20] * 30 + [bad_row] * 1500 + rows[:20] * 30 + rows[20:]
    Path("in.txt").write_text("\n".join(lines), "utf-8")
    arguments = [*arguments, "--input", "in.txt"]
    unbroken = run(*arguments)
    expected = output.read_bytes()
    output.write_text("older results")

    command = [sys.executable, "-m", "pivotlink", "-q", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
        try:
            assert any(b"in.txt, line" in line for line in process.stderr)
            assert "another pivotlink is writing" in run(*arguments).stderr
        finally:
            process.kill()
    assert (process.returncode, output.read_text()) == (-signal.SIGKILL, "older results")

    resumed = run(*arguments)
    assert any(f"Resuming: {kept} answer" in resumed.stderr for kept in (20, 21))  # 21: the blank
    assert output.read_bytes() == expected
    assert resumed.exit_code == unbroken.exit_code == 1
    assert resumed.stderr.splitlines()[-1] == unbroken.stderr.splitlines()[-1]
    assert {file.name for file in Path().iterdir()} == {"in.txt", output.name}


def killed_at(step, work):
    """Do the work in a child that dies at that line of the folder's code. Tell if it got there."""
    if child := os.fork():
        return os.WIFSIGNALED(os.waitpid(child, 0)[1])
    steps = count()

    def trace(frame, *_):
        if not frame.f_code.co_filename.endswith("resuming/folder.py"):
            return None
        if next(steps) == step:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    try:
        sys.settrace(trace)
        work()
    finally:
        os._exit(0)


def test_a_kill_at_any_step_leaves_the_old_output_or_the_new(run, shouter):
    output, repeats = Path("out.jsonl"), []
    for step in count():
        output.write_text("old")
        if not killed_at(step, lambda: run(*RETRIEVE)):
            break
        assert output.read_text() == "old" or written_ids() == ["A", "B", "C"]
        shouter.asked = []
        assert run(*RETRIEVE).exit_code == 0
        assert (written_ids(), KEPT.exists()) == (["A", "B", "C"], False)
        repeats.append("".join(shouter.asked))
    assert set(repeats) == {"abc", "bc", "c", ""}


def test_an_edited_input_gets_its_own_answers(run, shouter, interrupt):
    interrupt()
    Path("in.txt").write_text("z\nb\nb\n")
    assert "Resuming: 2 answer(s)" in run(*RETRIEVE).stderr
    assert (written_ids(), shouter.asked) == (["Z", "B", "B"], ["z"])


@pytest.mark.parametrize("change", ["--top", "--dictionary", "the index's build or update"])
def test_other_conditions_are_refused_and_nothing_is_lost(run, shouter, interrupt, change):
    words, options = Path("words.txt"), ["--dictionary", "words.txt"]
    words.write_text("haus house\n")
    interrupt(*options)
    words.write_text("haus mouse\n" if change == "--dictionary" else "haus house\n")
    shouter.info = {"generation": "1" if change.startswith("--") else "2"}
    refused = run(*RETRIEVE, *options, "--top", 3 if change == "--top" else 10)
    assert f"differs in {change};" in refused.stderr
    assert not Path("out.jsonl").exists()

    words.write_text("haus house\n")
    shouter.info = {"generation": "1"}
    assert run(*RETRIEVE, *options).exit_code == 0
    assert (written_ids(), shouter.asked) == (["A", "B", "C"], ["c"])


def test_an_index_replaced_during_the_run_is_not_mixed_in(run, shouter):
    shouter.rebuilt_at = "b"
    assert "the index was replaced" in run(*RETRIEVE).stderr
    assert not Path("out.jsonl").exists()


def test_on_stdout_a_replaced_index_is_asked_afresh(run, shouter):
    shouter.rebuilt_at = "b"
    run("retrieve", "a", "a", "b", "a")
    assert shouter.asked == ["a", "b", "a"]


def test_memory_holds_only_recent_answers_and_the_disk_all(run, shouter, monkeypatch):
    monkeypatch.setattr("pivotlink.batch.resuming.answers.REMEMBERED_BYTES", 1000)
    names = [*"abcdefghijklmnop", "p", "a"]
    run("retrieve", *names)
    assert shouter.asked[15:] == ["p", "a"]
    shouter.asked = []
    run("retrieve", *names, "--output", "out.jsonl")
    assert (shouter.asked[15:], written_ids()[-2:]) == (["p"], ["P", "A"])


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("PRAGMA user_version = 2", "from a later pivotlink"),
        ("UPDATE answers SET answer = substr(answer, 1, 30)", "is damaged"),
        (f"UPDATE answers SET answer = x'{zlib.compress(b'[[], []]').hex()}'", "is damaged"),
        (None, "is damaged"),
    ],
    ids=["later", "cut", "misplaced", "overwritten"],
)
def test_kept_answers_that_cannot_be_trusted_are_refused(run, interrupt, statement, message):
    interrupt()
    if statement:
        with closing(sqlite3.connect(ANSWERS)) as database, database:
            database.execute(statement)
    else:
        ANSWERS.write_bytes(b"not a database" * 100)
    assert message in run(*RETRIEVE).stderr
    assert not Path("out.jsonl").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "in.txt", "--format", "csv"], "would replace the input"),
        (["--output", "out.txt"], "must end in .jsonl, .csv or .parquet"),
        (["--output", "out.jsonl.gz", "--format", "jsonl"], "must end in .jsonl, .csv or .parquet"),
        (["--output", "out.csv", "--format", "jsonl"], "does not go with"),
        (["--output", "absent/out.csv"], "cannot be written"),
        (["--output", ".", "--format", "csv"], "not a file"),
        (["--output", "mine.csv"], "mine.csv.unfinished is in the way"),
    ],
)
def test_a_wrong_output_is_refused_before_any_work(run, shouter, options, message):
    Path("mine.csv.unfinished").mkdir()
    Path("mine.csv.unfinished/notes").write_text("mine")
    assert message in run("retrieve", "--input", "in.txt", *options).stderr
    assert shouter.asked == []
    assert {file.name for file in Path().rglob("*")} == {"in.txt", "mine.csv.unfinished", "notes"}


def test_two_writers_in_one_process_do_not_share_a_draft(tmp_path):
    with unfinished(tmp_path / "out.csv") as work:
        work.draft.write_text("first")
        with pytest.raises(PivotlinkError, match="another"), unfinished(tmp_path / "out.csv"):
            pass
    assert (tmp_path / "out.csv").read_text() == "first"


@pytest.mark.parametrize("command", ["retrieve", "link"])
@pytest.mark.parametrize("output_format", ["jsonl", "csv", "table"])
def test_the_output_file_has_what_stdout_would(run, sample, command, output_format):
    arguments = [command, "Köln", "--format", output_format]
    assert run(*arguments, "--output", "out.txt").stdout == ""
    assert Path("out.txt").read_bytes() == run(*arguments).stdout_bytes
    assert b"dbr:Cologne" in Path("out.txt").read_bytes()
