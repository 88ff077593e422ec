"""An evaluation's answers, each with its verdict, for the run that is being recorded."""

from collections.abc import Iterable, Mapping, Sequence

from pivotlink.evaluation.labelled import LabelledDocument, Question
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.documents import Span
from pivotlink.linker.mentions import Link
from pivotlink.linker.options import LinkOptions
from pivotlink.results import describe, describe_links
from pivotlink.retriever.results import Ranking
from pivotlink.runs.outcome import RECORDED_CANDIDATES, Outcome, Task, Verdict, link_outcome
from pivotlink.runs.recorder import Recorder


class EvaluationRecord:
    """`numbers` has the gold entities that are in the catalogue."""

    def __init__(
        self, recorder: Recorder, catalogue: Catalogue, numbers: Mapping[str, int]
    ) -> None:
        self._recorder, self._catalogue, self._numbers = recorder, catalogue, numbers

    def question(self, question: Question, rankings: list[Ranking], cutoff: int) -> None:
        """Record each gold entity of a question, which comes with its keywords' rankings."""
        found = describe(self._catalogue, [one.first(RECORDED_CANDIDATES) for one in rankings])
        pivots = [pivot for ranking in rankings for pivot in ranking.pivots]
        context = question.context or question.text
        asked = Outcome("retrieval", question.id, [], question.lang, context, pivots)
        for gold in question.entities:
            ranks = [rank_of(self._numbers.get(gold), ranking) for ranking in rankings]
            order = sorted(range(len(ranks)), key=lambda n: ranks[n] or float("inf"))
            rank = ranks[order[0]] if order else None
            self._recorder.add(
                asked._replace(
                    mentions=[question.keywords[n] for n in order],
                    candidates=[found[n] for n in order],
                    verdict=self._verdict(gold, rank, rank is None or rank > cutoff),
                )
            )

    def with_spans(self, one: LabelledDocument, links: Sequence[Link], threshold: float) -> None:
        outcomes = self._outcomes("linking", one, links, threshold)
        for outcome, link, gold in zip(outcomes, links, one.golds, strict=True):
            verdict = self._judged(link, gold.entity, threshold) if gold.scored else None
            self._recorder.add(outcome._replace(verdict=verdict))

    def from_raw_text(self, one: LabelledDocument, links: Sequence[Link], threshold: float) -> None:
        """Record what was spotted, and then the gold entities that nothing spotted stands for."""
        outcomes = self._outcomes("end-to-end", one, links, threshold)
        unspotted: Iterable[tuple[Span | None, str | None]]
        if one.document.spans is None:
            by_number = {self._numbers[e]: e for e in one.entities if e in self._numbers}
            answers = [link.entity(threshold) for link in links]
            verdicts = [
                None if answer is None else self._judged(link, by_number.get(answer), threshold)
                for link, answer in zip(links, answers, strict=True)
            ]
            absent = (e for e in one.entities if self._numbers.get(e, -1) not in answers)
            unspotted = [(None, entity) for entity in dict.fromkeys(absent)]
        else:
            golds = dict(zip(one.document.spans, one.golds, strict=True))
            marked = [golds.pop(link.span, None) for link in links]
            verdicts = [
                self._judged(link, gold.entity if gold else None, threshold)
                if gold is None or gold.scored
                else None
                for link, gold in zip(links, marked, strict=True)
            ]
            unspotted = [(span, gold.entity) for span, gold in golds.items() if gold.entity]
        for outcome, verdict in zip(outcomes, verdicts, strict=True):
            self._recorder.add(outcome._replace(verdict=verdict))
        text, lang = one.document.text, one.document.lang
        for span, entity in unspotted:
            mentions = [text[slice(*span)]] if span else []
            missed = self._verdict(entity, None, True)
            self._recorder.add(
                Outcome("end-to-end", one.id, mentions, lang, text, span=span, verdict=missed)
            )

    def _outcomes(
        self, task: Task, one: LabelledDocument, links: Sequence[Link], threshold: float
    ) -> list[Outcome]:
        text, lang = one.document.text, one.document.lang
        options = LinkOptions(threshold, RECORDED_CANDIDATES)
        mentions = describe_links(self._catalogue, [text] * len(links), links, options)
        return [link_outcome(task, one.id, lang, text, mention) for mention in mentions]

    def _judged(self, link: Link, gold: str | None, threshold: float) -> Verdict:
        number = self._numbers.get(gold, -1) if gold else None
        return self._verdict(gold, rank_of(number, link.ranking), link.entity(threshold) != number)

    def _verdict(self, gold: str | None, rank: int | None, miss: bool) -> Verdict:
        return Verdict(gold, rank, gold in self._numbers if gold else None, miss)


def rank_of(entity: int | None, ranking: Ranking) -> int | None:
    """Return an entity's place among the candidates, from 1."""
    places = (ranking.entities == entity).nonzero()[0]
    return int(places[0]) + 1 if len(places) else None
