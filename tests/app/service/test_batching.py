"""Who gets the linker when."""

import asyncio
import threading
from dataclasses import dataclass, field

import pytest
from hypothesis import given
from hypothesis import strategies as st

pytest.importorskip("fastapi")

from starlette.exceptions import HTTPException

from pivotlink.indexer.engines.elasticsearch.connection import Refused
from pivotlink.service.batching import Batcher
from pivotlink.service.workers import Worker
from pivotlink.textio.errors import EngineError, PivotlinkError


@dataclass(frozen=True)
class Shout:
    """A call that notes its turns, and raises any item that is an error."""

    option: str = ""
    weight: float = 1

    def cost(self, item):
        return self.weight

    def run(self, desk, items):
        desk.turns.append(list(items))
        desk.entered.set()
        desk.open.wait(30)
        for item in items:
            if isinstance(item, Exception):
                raise item
        return [item.upper() + self.option for item in items]


@dataclass
class Desk:
    turns: list = field(default_factory=list)
    entered: threading.Event = field(default_factory=threading.Event)
    open: threading.Event = field(default_factory=threading.Event)


def arriving_during_a_turn(first, *later, cancel=(), workers=1):
    """Return the turns taken and each (call, items) job's outcome."""
    desk = Desk()

    async def play():
        batcher = Batcher(desk, [Worker() for _ in range(workers)])
        jobs = [asyncio.create_task(batcher.submit(*first))]
        await asyncio.to_thread(desk.entered.wait, 30)
        jobs += [asyncio.create_task(batcher.submit(*job)) for job in later]
        await asyncio.sleep(0)
        for number in cancel:
            jobs[number].cancel()
        desk.open.set()
        outcomes = await asyncio.gather(*jobs, return_exceptions=True)
        assert batcher.depth == 0
        return outcomes

    return desk.turns, asyncio.run(play())


def test_a_lone_request_goes_at_once_and_those_behind_it_share_a_turn():
    turns, outcomes = arriving_during_a_turn(
        (Shout(), ["a"]), (Shout(), ["b", "c"]), (Shout("!"), ["d"]), (Shout(), ["e"])
    )
    assert turns == [["a"], ["b", "c", "e"], ["d"]]
    assert outcomes == [["A"], ["B", "C"], ["D!"], ["E"]]


@pytest.mark.parametrize("error", [PivotlinkError("bad"), KeyError("bug"), Refused("no", 400, "")])
def test_one_bad_request_fails_alone(error):
    jobs = [(Shout(), [item]) for item in ("a", "b", error, "c")]
    assert arriving_during_a_turn(*jobs)[1] == [["A"], ["B"], error, ["C"]]


def test_an_outage_answers_everyone_who_waits_without_trying_again():
    error = EngineError("away")
    turns, outcomes = arriving_during_a_turn((Shout(), [error]), (Shout("!"), ["a"]))
    assert (turns, outcomes) == ([[error]], [error, error])


def test_a_short_request_waits_for_one_turn_however_many_long_ones_are_ahead():
    long = [(Shout(weight=300), [f"{name}1", f"{name}2"]) for name in "abc"]
    turns, _ = arriving_during_a_turn(*long, (Shout("!"), ["short"]))
    assert turns == [["a1"], ["short"], ["b1"], ["c1"], ["a2"], ["b2"], ["c2"]]


@pytest.mark.parametrize("weight", [4, 20, 60, 64, 65])
def test_a_name_goes_before_twenty_texts_that_each_fit_a_turn(weight):
    texts = [(Shout(weight=weight), [f"text {number}"]) for number in range(20)]
    turns, _ = arriving_during_a_turn(*texts, (Shout("!"), ["name"]))
    assert turns[:2] == [["text 0"], ["name"]]


def test_short_requests_do_not_starve_a_long_one():
    first, *later = [(Shout(option), [option]) for option in "0123"]
    turns, _ = arriving_during_a_turn(first, (Shout(weight=300), ["long"]), *later)
    assert turns == [["0"], ["1"], ["long"], ["2"], ["3"]]


def test_a_cancelled_request_costs_no_more_turns():
    long = (Shout(weight=300), ["a", "b"])
    turns, _ = arriving_during_a_turn(long, (Shout(), ["c"]), (Shout(), ["d"]), cancel=[0, 1])
    assert turns == [["a"], ["d"]]


def test_the_queue_takes_256_requests():
    _, outcomes = arriving_during_a_turn(*[(Shout(), ["a"])] * 257)
    assert outcomes[:256] == [["A"]] * 256
    assert outcomes[256].status_code == 429


def test_a_queue_full_of_long_requests_still_takes_short_ones():
    long = (Shout(weight=30_000), ["a", "b"])
    _, (first, second, short) = arriving_during_a_turn(long, long, (Shout(), ["c"]))
    assert (first, short) == (["A", "B"], ["C"])
    assert isinstance(second, HTTPException)


def test_workers_share_one_request_and_may_finish_in_any_order():
    overtaken = threading.Event()

    class Racing(Shout):
        def run(self, desk, items):
            assert items == ["b"] or overtaken.wait(30)
            results = super().run(desk, items)
            overtaken.set()
            return results

    turns, outcomes = arriving_during_a_turn((Racing(weight=300), ["a", "b"]), workers=2)
    assert (turns, outcomes) == ([["b"], ["a"]], [["A", "B"]])


@given(
    st.lists(st.tuples(st.sampled_from("xy"), st.integers(1, 150)), min_size=1, max_size=8),
    st.integers(1, 3),
)
def test_every_request_gets_its_own_results_in_order(sizes, workers):
    jobs = [
        (Shout(option), [f"j{job}i{item}" for item in range(size)])
        for job, (option, size) in enumerate(sizes)
    ]
    turns, outcomes = arriving_during_a_turn(*jobs, workers=workers)
    assert outcomes == [[item.upper() + call.option for item in items] for call, items in jobs]
    assert max(map(len, turns)) <= 64
