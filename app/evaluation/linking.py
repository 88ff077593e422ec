"""Scores of linking on labelled documents, and on texts labelled with a set of entities."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain
from typing import Any

from pivotlink.evaluation.golds import Golds
from pivotlink.evaluation.labelled import Gold, LabelledDocument
from pivotlink.evaluation.measures import calibration_error
from pivotlink.linker.documents import Span
from pivotlink.linker.mentions import Link
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.session import AnyMethod, Session
from pivotlink.results import describe_links
from pivotlink.retriever.results import Ranking, Request
from pivotlink.runs.outcome import RECORDED_CANDIDATES, Outcome, Task, Verdict, link_outcome
from pivotlink.runs.recorder import current_recorder
from pivotlink.textio.progress import batches_with_progress

_Counts = dict[str, Any]


def _scores(rows: Sequence[_Counts]) -> dict[str, float]:
    counts: dict[str, float] = defaultdict(int)
    for name, amount in chain.from_iterable(row.items() for row in rows):
        counts[name] += amount
    ratios = {
        "accuracy": (counts["right"], counts["gold"]),
        "first candidate": (counts["first right"], counts["retrieved"]),
        "P@1 hard": (counts["hard right"], counts["hard"]),
        "P@1 easy": (counts["easy right"], counts["easy"]),
        "P@1": (counts["hard right"] + counts["easy right"], counts["hard"] + counts["easy"]),
        "ceiling": (counts["among candidates"], counts["hard"] + counts["easy"]),
        "NIL F1": (2 * counts["NIL right"], counts["NIL"] and counts["NIL"] + counts["null"]),
        "type accuracy": (counts["type right"], counts["typed"]),
        "precision": (counts["found right"], counts["found"]),
        "recall": (counts["found right"], counts["to find"]),
        "F1": (2 * counts["found right"], counts["found"] + counts["to find"]),
    }
    scores = {name: part / whole for name, (part, whole) in ratios.items() if whole}
    if judged := [(row["confidence"], row["answer right"]) for row in rows if "confidence" in row]:
        scores["calibration error"] = calibration_error(*zip(*judged, strict=True))
    return {"gold": counts["gold"] or counts["to find"]} | scores


def score_linking(
    session: Session,
    documents: Sequence[LabelledDocument],
    threshold: float,
    end_to_end: bool,
    method: AnyMethod = "default",
) -> dict[str, Any]:
    scorer = _Scorer(session, documents, threshold, method)
    for batch in batches_with_progress(documents, 32, "Evaluating", "documents"):
        scorer.with_spans([one for one in batch if one.document.spans])
        scorer.from_raw_text([one for one in batch if end_to_end or one.document.spans is None])
    by_language = sorted(scorer.rows.items())
    return {
        "linking": {lang: _scores(rows) for lang, rows in by_language},
        "linking_all": _scores([row for _, rows in by_language for row in rows]),
        "wrong_links": scorer.wrong,
        "links_not_in_catalogue": scorer.golds.absent,
    }


class _Scorer:
    def __init__(
        self,
        session: Session,
        documents: Sequence[LabelledDocument],
        threshold: float,
        method: AnyMethod,
    ) -> None:
        self._session, self._threshold = session, threshold
        self._linker, self._has_retriever = session.linker_for(method), method == "default"
        self.golds = Golds(session.catalogue, [id_ for one in documents for id_ in one.entities])
        self.rows: dict[str, list[_Counts]] = defaultdict(list)
        self.wrong: list[dict[str, Any]] = []
        self._recorder = current_recorder.get()
        self._options = LinkOptions(threshold, RECORDED_CANDIDATES, explain=bool(self._recorder))

    def with_spans(self, batch: list[LabelledDocument]) -> None:
        linked = self._linker.link([one.document for one in batch], self._options)
        requests = [
            Request(one.document.text[start:end], one.document.lang, things_only=True)
            for one in batch
            for start, end in one.document.spans or ()
        ]
        firsts = iter(self._session.retriever.rank(requests, 1) if self._has_retriever else ())
        for one, links in zip(batch, linked, strict=True):
            for link, gold in zip(links, one.golds, strict=True):
                first = next(firsts, None)
                verdict = self._verdict(link, gold.entity) if gold.scored else None
                self._record("linking", one, link, verdict)
                if gold.type:
                    self._count(
                        one, {"typed": 1, "type right": link.kind == gold.type.strip().upper()}
                    )
                if verdict:
                    self._count(one, self._counts(link, gold, verdict, first))
                    if verdict.miss:
                        self._note_wrong(one, link, gold.entity)

    def _counts(self, link: Link, gold: Gold, verdict: Verdict, first: Ranking | None) -> _Counts:
        right, null = not verdict.miss, link.entity(self._threshold) is None
        row = {"null": null, "answer right": right, "confidence": link.confidence(self._threshold)}
        if not gold.entity:
            return row | {"NIL": 1, "NIL right": right}
        if first is not None:
            row |= {"retrieved": 1, "first right": self.golds.rank(gold.entity, first) == 1}
        if gold.hard is not None:  # Tsai and Roth take the best candidate, however unlikely
            kind, rank = "hard" if gold.hard else "easy", verdict.gold_rank
            row |= {kind: 1, f"{kind} right": rank == 1, "among candidates": rank is not None}
        return row | {"gold": 1, "right": right}

    def from_raw_text(self, batch: list[LabelledDocument]) -> None:
        """A link is right if its span and entity both are; with no spans, if its entity is."""
        raw = [one.document._replace(spans=None) for one in batch]
        for one, links in zip(batch, self._linker.link(raw, self._options), strict=True):
            spans, number = one.document.spans, self.golds.number
            marked = list(zip(spans or (), one.golds, strict=True))
            wanted: dict[tuple[Span | None, int | None], str]
            wanted = {(span, number(g.entity)): g.entity for span, g in marked if g.entity}
            if spans is None:
                wanted = {(None, number(entity)): entity for entity in one.entities}
            found, gold_at = set(), dict(marked)
            for link in links:
                key = None if spans is None else link.span, link.entity(self._threshold)
                # Against a set of entities, only a mention that names one can be judged.
                gold = gold_at.get(link.span, Gold(key != (None, None), wanted.get(key), None))
                verdict = self._verdict(link, gold.entity) if gold.scored else None
                self._record("end-to-end", one, link, verdict)
                if gold.scored and key[1] is not None:
                    found.add(key)
            spotted = {link.span for link in links}
            for (span, entity), id_ in wanted.items():
                if span not in spotted and (span, entity) not in found:
                    self._record_unspotted(one, span, id_)
            right = len(found & wanted.keys())
            self._count(one, {"found": len(found), "to find": len(wanted), "found right": right})

    def _count(self, one: LabelledDocument, row: _Counts) -> None:
        self.rows[one.document.lang or "unknown"].append(row)

    def _verdict(self, link: Link, gold: str | None) -> Verdict:
        miss = link.entity(self._threshold) != self.golds.number(gold)
        return self.golds.verdict(gold, self.golds.rank(gold, link.ranking), miss)

    def _record(
        self, task: Task, one: LabelledDocument, link: Link, verdict: Verdict | None
    ) -> None:
        if self._recorder:
            text, lang = one.document.text, one.document.lang
            (mention,) = describe_links(self._session.catalogue, [text], [link], self._options)
            self._recorder.add(
                link_outcome(task, one.id, lang, text, mention)._replace(verdict=verdict)
            )

    def _record_unspotted(self, one: LabelledDocument, span: Span | None, gold: str) -> None:
        if self._recorder:
            text, lang = one.document.text, one.document.lang
            asked = Outcome("end-to-end", one.id, [text[slice(*span)]] if span else [], lang, text)
            self._recorder.add(
                asked._replace(span=span, verdict=self.golds.verdict(gold, None, True))
            )

    def _note_wrong(self, one: LabelledDocument, link: Link, gold: str | None) -> None:
        ids = self._session.catalogue.field("id", link.ranking.entities[:1])
        self.wrong.append(
            {
                "id": one.id,
                "mention": one.document.text[slice(*link.span)],
                "gold": gold,
                "entity": None if link.entity(self._threshold) is None else ids[0],
                "score": round(link.confidence(self._threshold), 3),
            }
        )
