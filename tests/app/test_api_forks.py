"""A child process gets a linker that works, whatever other threads were doing."""

import multiprocessing
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

import pytest

from pivotlink import Linker
from pivotlink.alignment.encoder.model import Encoder
from pivotlink.retriever.index.opening import Index
from pivotlink.sample import SAMPLE

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="forks"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]

INHERITED = {}


def use_in_full(linker):
    linker.refresh()
    assert [mention.entity for mention in linker.link("Wir fahren nach Köln.")] == ["dbr:Cologne"]
    found = linker.retrieve_batch(["Finnland", "Moscou", "Schweden", "Pékin"])
    assert found[0][0].id == "dbr:Finland"


@pytest.mark.parametrize(
    ("call", "slowed"),
    [
        (lambda linker: linker.retrieve("Norwegen"), (Encoder, "encode")),
        (lambda linker: linker.link("In Oslo."), (Encoder, "encode")),  # makes its parts first
        (lambda linker: linker.link("In Oslo."), (Encoder, "read")),
        (Linker.refresh, (Index, "is_current")),
    ],
    ids=["retrieving", "loading", "linking", "refreshing"],
)
def test_a_fork_during_another_threads_call(sample, monkeypatch, call, slowed):
    linker, inside, real = Linker.open(), threading.Event(), getattr(*slowed)

    def lingering(*arguments):
        if not inside.is_set():
            inside.set()
            time.sleep(0.2)
        return real(*arguments)

    monkeypatch.setattr(*slowed, lingering)
    child = multiprocessing.get_context("fork").Process(target=use_in_full, args=[linker])
    with ThreadPoolExecutor(1) as thread:
        under_way = thread.submit(call, linker)
        assert inside.wait(60)
        child.start()
        under_way.result()
    child.join(20)
    child.kill()
    assert child.exitcode == 0
    use_in_full(linker)


def answers(linker, names):
    return linker.retrieve_batch(names), linker.link_names(names), linker.link(", ".join(names))


def answer_in_worker(names):
    return answers(INHERITED["linker"], names)


def test_a_forked_pool_gives_the_parents_answers(where, monkeypatch):
    linker = Linker.build(SAMPLE, where)
    names = ["Köln", "Финляндия", "Moscou", "pont de Manhattan"]
    jobs = list(permutations(names, 2))
    expected = [answers(linker, job) for job in jobs]
    assert expected[0][1][0].entity == "dbr:Cologne"
    asker = Linker.open(where)  # connected, and with no answer remembered
    monkeypatch.setitem(INHERITED, "linker", asker)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        in_workers = pool.map_async(answer_in_worker, jobs, 1)
        assert [answers(asker, job) for job in jobs] == expected
        assert in_workers.get(60) == expected


def test_a_call_that_itself_forks_does_not_wait_for_itself(sample, monkeypatch):
    def forking(index):
        if not (child := os.fork()):
            os._exit(0)
        return os.waitpid(child, 0)[1] == 0

    monkeypatch.setattr(Index, "is_current", forking)
    assert sample.refresh() is False
