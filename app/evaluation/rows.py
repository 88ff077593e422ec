"""Scores of linking on rows that each have one name, and its right id or none."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

from pivotlink.batch.answering import Answering
from pivotlink.evaluation.labelled import Question
from pivotlink.evaluation.measures import Answer, Scored, best_answers, threshold_for
from pivotlink.evaluation.sheets import LabelledTable
from pivotlink.results import Mention
from pivotlink.runs.outcome import Verdict, for_the_record, link_outcome
from pivotlink.runs.recorder import current_recorder
from pivotlink.textio.errors import InputError
from pivotlink.textio.progress import batches_with_progress

_BATCH_ROWS = 256


class Row(NamedTuple):
    """`gold` is blank if the catalogue lacks the entity."""

    id: Any
    lang: str | None
    gold: str | None
    link: Mention


def table_rows(linker: Answering, table: LabelledTable, options: dict[str, Any]) -> list[Row]:
    """Link a table just as `link --column` would."""
    golds, recorder = table.golds(linker), current_recorder.get()
    options = options | {"runners_up": 1}
    run = table.run(**(for_the_record(options) if recorder else options))
    unrecorded = current_recorder.set(None)  # the run does not know the verdicts
    try:
        links = {row.line: link for row, link in run.rows(lambda: linker) if link}
    finally:
        current_recorder.reset(unrecorded)
    if not links:
        raise InputError(table.path, f"the column {table.linking['column']!r} has no names")
    rows = []
    for (line, *_), query in run.queries:
        if query:
            rows.append(row := Row(line, query.lang or None, golds.get(line), links[line]))
            if recorder:
                outcome = link_outcome("linking", line, row.lang, query.context or "", row.link)
                recorder.add(outcome._replace(span=None, verdict=_verdict(row)))
    return rows


def mention_rows(
    linker: Answering, questions: Sequence[Question], options: dict[str, Any]
) -> Iterator[Row]:
    mentions = [question for question in questions if question.is_mention]
    for batch in batches_with_progress(mentions, _BATCH_ROWS, "Linking", "names"):
        names, langs, contexts = zip(
            *((q.keywords[0], q.lang, q.context) for q in batch), strict=True
        )
        links = linker.link_names(names, langs, context=contexts, runners_up=1, **options)
        golds = linker.entities("".join(question.entities) for question in batch)
        for question, gold, link in zip(batch, golds, links, strict=True):
            yield Row(question.id, question.lang, gold.id if gold else None, link)


def score_rows(linker: Answering, rows: Sequence[Row], precision: float) -> dict[str, Any]:
    answers = best_answers([row.link for row in rows], partial(linker.retrieve_batch, top=1))
    by_language: dict[str, list[tuple[str | None, Answer]]] = defaultdict(list)
    for row, answer in zip(rows, answers, strict=True):
        by_language[(row.lang or "unknown").lower()].append((row.gold, answer))
    whole = Scored([row.gold for row in rows], answers)
    parts = {lang: Scored(*zip(*own, strict=True)) for lang, own in sorted(by_language.items())}
    parts = parts if len(parts) > 1 else {}
    curve = list(whole.curve())
    return {
        "rows": {lang: own.counts() | own.measures() for lang, own in parts.items()},
        "rows_all": whole.counts() | whole.measures(),
        "wanted_precision": precision,
        "at_precision": threshold_for(curve, precision),
        "curve": curve,
        "wrong_rows": [
            {"id": row.id, "mention": row.link.text, "gold": row.gold or None, **_best(answer)}
            for row, answer in zip(rows, answers, strict=True)
            if _verdict(row).miss
        ],
    }


def _best(answer: Answer) -> dict[str, Any]:
    return {"best": answer.id, "confidence": answer.confidence, "linked": answer.linked}


def _verdict(row: Row) -> Verdict:
    gold, link = row.gold or None, row.link
    ranked = [*filter(None, [link.entity]), *(one.id for one in link.runners_up)]
    rank = ranked.index(gold) + 1 if gold in ranked else None
    return Verdict(gold, rank, True if gold else None, link.entity != gold)
