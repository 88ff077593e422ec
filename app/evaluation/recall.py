"""Recall@N of candidate retrieval on labelled mentions and keyword questions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from pivotlink.evaluation.golds import Golds
from pivotlink.evaluation.labelled import Question
from pivotlink.linker.documents import Name
from pivotlink.linker.session import AnyMethod, Session, uses_context
from pivotlink.results import describe
from pivotlink.retriever.results import Ranking
from pivotlink.runs.outcome import RECORDED_CANDIDATES, Outcome
from pivotlink.runs.recorder import current_recorder
from pivotlink.textio.progress import batches_with_progress, log


def score_recall(
    session: Session,
    questions: Sequence[Question],
    method: AnyMethod,
    cutoffs: Sequence[int],
    disambiguate: bool,
) -> dict[str, Any]:
    """A gold entity counts at N if any keyword of its question has it in the top N."""
    if nils := sum(question.is_mention and not question.entities for question in questions):
        log.warning(f"{nils:,} mentions have a null gold, which recall does not score")
    if not uses_context(method) and any(question.context for question in questions):
        log.warning("Only the default method and WikiME use context; it is left out")
        questions = [question._replace(context=None) for question in questions]
    golds = Golds(session.catalogue, [gold for q in questions for gold in q.entities])
    ranks: dict[str, list[float]] = defaultdict(list)
    misses, recorder = [], current_recorder.get()
    rank_all = partial(session.rank, top=cutoffs[-1], method=method, explain=bool(recorder))
    for question, rankings in _rankings(rank_all, questions, disambiguate):
        for gold in question.entities:
            places = [golds.rank(gold, ranking) for ranking in rankings]
            rank = min(filter(None, places), default=None)
            verdict = golds.verdict(gold, rank, rank is None or rank > cutoffs[0])
            ranks[question.lang or "unknown"].append(rank or np.inf)
            if recorder:
                recorder.add(
                    _outcome(session, question, rankings, places)._replace(verdict=verdict)
                )
            if verdict.miss:
                firsts = np.concatenate([np.empty(0, int), *(one.entities[:1] for one in rankings)])
                miss = {"id": question.id, "lang": question.lang, "mentions": question.keywords}
                miss |= {"gold": gold, "in_catalogue": verdict.gold_in_catalogue, "rank": rank}
                misses.append(miss | {"first": session.catalogue.field("id", firsts)})
    languages = {
        lang: {"gold": len(own)} | {f"R@{n}": float(np.mean(np.array(own) <= n)) for n in cutoffs}
        for lang, own in sorted(ranks.items())
    }
    mean = {
        f"R@{n}": float(np.mean([row[f"R@{n}"] for row in languages.values()])) for n in cutoffs
    }
    return {
        "languages": languages,
        "mean": mean,
        "not_in_catalogue": golds.absent,
        "misses": misses,
    }


def _outcome(
    session: Session, question: Question, rankings: list[Ranking], places: list[int | None]
) -> Outcome:
    """The keyword that ranks the gold entity best comes first."""
    order = sorted(range(len(places)), key=lambda row: places[row] or np.inf)
    found = describe(session.catalogue, [rankings[row].first(RECORDED_CANDIDATES) for row in order])
    pivots = [pivot for ranking in rankings for pivot in ranking.pivots]
    keywords, context = [question.keywords[row] for row in order], question.context or question.text
    return Outcome("retrieval", question.id, keywords, question.lang, context, pivots, found)


def _rankings(
    rank: Callable[[list[Name]], list[Ranking]], questions: Sequence[Question], disambiguate: bool
) -> Iterator[tuple[Question, list[Ranking]]]:
    for batch in batches_with_progress(questions, 256, "Evaluating", "questions"):
        names = [
            Name(keyword, q.lang, q.context or (q.text if disambiguate else None))
            for q in batch
            for keyword in q.keywords
        ]
        rankings = iter(rank(names))
        yield from ((question, [next(rankings) for _ in question.keywords]) for question in batch)
