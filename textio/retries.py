"""Trying again after a failure that waiting may cure."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

_Result = TypeVar("_Result")


class Passing(Exception):
    """A failure that another try may get past, though not before `least_pause` seconds."""

    least_pause = 0.0


def retried(
    step: Callable[[], _Result],
    pauses: Sequence[float],
    announce: Callable[[Passing, float], None] = lambda *_: None,
) -> _Result:
    """Run `step`, and again after each of the `pauses` for as long as it raises `Passing`."""
    return Retrying(
        retry=retry_if_exception_type(Passing),
        stop=stop_after_attempt(len(pauses) + 1),
        wait=lambda state: max((*pauses, 0)[state.attempt_number - 1], _failure(state).least_pause),
        before_sleep=lambda state: announce(_failure(state), state.upcoming_sleep),
        reraise=True,
    )(step)


def _failure(state: Any) -> Passing:
    return state.outcome.exception()
