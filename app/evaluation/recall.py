"""Recall@N of candidate retrieval on labelled mentions and keyword questions."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from pivotlink.indexer.catalogue import take
from pivotlink.records import text_field, text_list
from pivotlink.retriever.results import Request
from pivotlink.retriever.retriever import MethodChoice, Retriever, check_mention
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import FilePath, read_json_lines
from pivotlink.textio.progress import progress

_BATCH = 256


class Question(NamedTuple):
    """A mention is a question with one keyword and one entity."""

    id: Any
    lang: str | None
    keywords: list[str]
    entities: list[str]


def evaluate(
    retriever: Retriever,
    paths: Sequence[FilePath],
    method: MethodChoice,
    cutoffs: Sequence[int],
    encoding: str | None,
) -> dict[str, Any]:
    """A gold entity counts at N if any keyword of its question has it in the top N."""
    questions = [question for path in paths for question in _read(path, encoding)]
    catalogue = retriever.index.catalogue
    numbers = catalogue.find_entities(
        [gold for question in questions for gold in question.entities]
    )
    ranks: dict[str, list[float]] = defaultdict(list)
    misses = []
    with progress("Evaluating", len(questions), "questions") as bar:
        for start in range(0, len(questions), _BATCH):
            batch = questions[start : start + _BATCH]
            requests = [Request(keyword, q.lang) for q in batch for keyword in q.keywords]
            rankings = iter(retriever.rank(requests, cutoffs[-1], method))
            for question in batch:
                lists = [next(rankings).entities for _ in question.keywords]
                for gold in question.entities:
                    places = [np.flatnonzero(found == numbers.get(gold, -1)) for found in lists]
                    rank = min((int(place[0]) + 1 for place in places if len(place)), default=None)
                    ranks[question.lang or "unknown"].append(rank or np.inf)
                    if rank is None or rank > cutoffs[0]:
                        firsts = np.concatenate([np.empty(0, int), *(found[:1] for found in lists)])
                        misses.append(
                            {
                                "id": question.id,
                                "lang": question.lang,
                                "mentions": question.keywords,
                                "gold": gold,
                                "in_catalogue": gold in numbers,
                                "rank": rank,
                                "first": take(catalogue.entities["id"], firsts).to_pylist(),
                            }
                        )
            bar.update(len(batch))
    languages = {
        lang: {"gold": len(own)} | {f"R@{n}": float(np.mean(np.array(own) <= n)) for n in cutoffs}
        for lang, own in sorted(ranks.items())
    }
    mean = {
        f"R@{n}": float(np.mean([row[f"R@{n}"] for row in languages.values()])) for n in cutoffs
    }
    absent = sum(not miss["in_catalogue"] for miss in misses)
    return {"languages": languages, "mean": mean, "not_in_catalogue": absent, "misses": misses}


def _read(path: FilePath, encoding: str | None) -> list[Question]:
    questions = []
    for line, record in read_json_lines(path, encoding):
        try:
            if "keywords" in record:
                keywords, entities = text_list(record, "keywords"), text_list(record, "entities")
            else:
                keywords = [text_field(record, "mention") or ""]
                gold = text_field(record, "gold", required=False)
                entities = [gold] if gold else []
            for keyword in keywords:
                check_mention(keyword)
            lang = text_field(record, "lang", required=False)
        except PivotlinkError as error:
            raise InputError(path, str(error), line) from None
        questions.append(Question(record.get("id", line), lang, keywords, entities))
    if not any(question.entities for question in questions):
        raise InputError(path, 'no line has a "gold" entity or "entities" to score')
    return questions
