"""Links together with what a record needs of them and the output does not show."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from pivotlink.results import Candidate, Mention
from pivotlink.runs.outcome import RECORDED_CANDIDATES, Outcome, Pivots, Task

if TYPE_CHECKING:
    from pivotlink.api import Linker


class Traced(NamedTuple):
    """`others` are the runners-up, however few the mention itself shows."""

    mention: Mention
    others: Sequence[Candidate] = ()
    pivots: Pivots = ()

    def outcome(self, task: Task, input_id: object, lang: str | None, text: str) -> Outcome:
        link, candidates = self.mention, list(self.others)
        if link.entity is not None:
            label = link.label or ""
            candidates.insert(0, Candidate(link.entity, label, link.score, label))
        span = link.start, link.end
        return Outcome(
            task, input_id, [link.text], lang, text, self.pivots, [candidates], link, span
        )


def trace_links(
    linker: "Linker",
    link: Callable[..., list[list[Mention]]],
    langs: Sequence[str | None],
    settings: dict[str, Any],
    is_recorded: bool,
) -> list[list[Traced]]:
    """Call `link`, which links a text for each of `langs`, with `settings`."""
    if not is_recorded:
        return [list(map(Traced, mentions)) for mentions in link(**settings)]
    shown = settings["runners_up"]
    linked = link(**settings | {"runners_up": max(shown, RECORDED_CANDIDATES)})
    names = [mention.text for mentions in linked for mention in mentions]
    pivots: list[Pivots] = [()] * len(names)
    if settings["method"] == "default":  # WikiME has no pivots
        hints = [lang for lang, mentions in zip(langs, linked, strict=True) for _ in mentions]
        found = linker.retrieve_batch(names, hints, 1, types=settings["types"], explain=True)
        pivots = [retrieval.pivots for retrieval in found]
    waiting = iter(pivots)
    return [
        [
            Traced(replace(one, runners_up=one.runners_up[:shown]), one.runners_up, next(waiting))
            for one in mentions
        ]
        for mentions in linked
    ]
