"""Recall@N of candidate retrieval on labelled mentions and keyword questions."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from pivotlink.evaluation.labelled import Question
from pivotlink.evaluation.recording import EvaluationRecord, rank_of
from pivotlink.linker.documents import Name
from pivotlink.linker.session import AnyMethod, Session, uses_context
from pivotlink.retriever.results import Ranking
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
    numbers = session.catalogue.find_entities([gold for q in questions for gold in q.entities])
    ranks: dict[str, list[float]] = defaultdict(list)
    misses = []
    recorder = current_recorder.get()
    record = recorder and EvaluationRecord(recorder, session.catalogue, numbers)
    rank_all = partial(session.rank, top=cutoffs[-1], method=method, explain=bool(record))
    for question, rankings in _rankings(rank_all, questions, disambiguate):
        if record:
            record.question(question, rankings, cutoffs[0])
        for gold in question.entities:
            places = (rank_of(numbers.get(gold), ranking) for ranking in rankings)
            rank = min(filter(None, places), default=None)
            ranks[question.lang or "unknown"].append(rank or np.inf)
            if rank is None or rank > cutoffs[0]:
                firsts = np.concatenate([np.empty(0, int), *(one.entities[:1] for one in rankings)])
                miss = {"id": question.id, "lang": question.lang, "mentions": question.keywords}
                miss |= {"gold": gold, "in_catalogue": gold in numbers, "rank": rank}
                misses.append(miss | {"first": session.catalogue.field("id", firsts)})
    languages = {
        lang: {"gold": len(own)} | {f"R@{n}": float(np.mean(np.array(own) <= n)) for n in cutoffs}
        for lang, own in sorted(ranks.items())
    }
    mean = {
        f"R@{n}": float(np.mean([row[f"R@{n}"] for row in languages.values()])) for n in cutoffs
    }
    absent = sum(not miss["in_catalogue"] for miss in misses)
    return {"languages": languages, "mean": mean, "not_in_catalogue": absent, "misses": misses}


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
