"""An evaluation's answers, each with its verdict, for the run that is being recorded."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import islice

from pivotlink.evaluation.labelled import LabelledDocument, Question
from pivotlink.linker.documents import Span
from pivotlink.linker.mentions import Link
from pivotlink.linker.session import AnyMethod, Session
from pivotlink.linker.wikime.model import WikiME
from pivotlink.results import describe, describe_links
from pivotlink.retriever.results import Ranking, Request
from pivotlink.runs.outcome import RECORDED_CANDIDATES, Outcome, Pivots, Task, Verdict
from pivotlink.runs.recorder import Recorder
from pivotlink.runs.tracing import Traced


class EvaluationRecord:
    """`numbers` has the gold entities that are in the catalogue."""

    def __init__(
        self, recorder: Recorder, session: Session, method: AnyMethod, numbers: Mapping[str, int]
    ) -> None:
        self._recorder, self._session = recorder, session
        self._method, self._numbers = method, numbers

    def questions(self, batch: Sequence[tuple[Question, list[Ranking]]], cutoff: int) -> None:
        """Record each gold entity of the questions, which come with their keywords' rankings."""
        pivots = iter(self._pivots([Request(k, q.lang) for q, _ in batch for k in q.keywords]))
        for question, rankings in batch:
            own = [pivot for part in islice(pivots, len(rankings)) for pivot in part]
            tops = [ranking.first(RECORDED_CANDIDATES) for ranking in rankings]
            found = describe(self._session.catalogue, tops)
            context = question.context or question.text
            asked = Outcome("retrieval", question.id, [], question.lang, context, own)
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
        catalogue = self._session.catalogue
        mentions = describe_links(catalogue, text, links, threshold, RECORDED_CANDIDATES)
        pivots = self._pivots([Request(mention.text, lang) for mention in mentions])
        return [
            Traced(mention, mention.runners_up, own).outcome(task, one.id, lang, text)
            for mention, own in zip(mentions, pivots, strict=True)
        ]

    def _pivots(self, requests: list[Request]) -> list[Pivots]:
        """A search of their own, since explaining a thousand candidates would cost more."""
        if isinstance(self._method, WikiME):
            return [()] * len(requests)
        rankings = self._session.retriever.rank(requests, 1, self._method, explain=True)
        return [ranking.pivots for ranking in rankings]

    def _judged(self, link: Link, gold: str | None, threshold: float) -> Verdict:
        number = self._numbers.get(gold, -1) if gold else None
        return self._verdict(gold, rank_of(number, link.ranking), link.entity(threshold) != number)

    def _verdict(self, gold: str | None, rank: int | None, miss: bool) -> Verdict:
        return Verdict(gold, rank, gold in self._numbers if gold else None, miss)


def rank_of(entity: int | None, ranking: Ranking) -> int | None:
    """Return an entity's place among the candidates, from 1."""
    places = (ranking.entities == entity).nonzero()[0]
    return int(places[0]) + 1 if len(places) else None
