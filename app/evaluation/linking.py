"""Scores of linking on labelled documents, and on texts labelled with a set of entities."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from pivotlink.evaluation.labelled import LabelledDocument
from pivotlink.evaluation.recording import EvaluationRecord
from pivotlink.linker.mentions import Link
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.session import AnyMethod, Session
from pivotlink.retriever.results import Request
from pivotlink.runs.recorder import current_recorder
from pivotlink.textio.progress import batches_with_progress

_BINS = 10
_ABSENT = -1


def calibration_error(confidences: Sequence[float], right: Sequence[bool]) -> float:
    """The gap between confidence and accuracy, averaged over ten bins by their sizes."""
    chances = np.array(confidences)
    bins = np.minimum((chances * _BINS).astype(int), _BINS - 1)
    return float(np.abs(np.bincount(bins, chances - np.array(right))).sum() / len(chances))


class _Tally:
    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.confidences: list[float] = []
        self.right: list[bool] = []

    def scores(self) -> dict[str, float]:
        counts = self.counts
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
        if self.right:
            scores["calibration error"] = calibration_error(self.confidences, self.right)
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
    languages = {lang: tally.scores() for lang, tally in sorted(scorer.tallies.items())}
    return {
        "linking": languages,
        "linking_all": scorer.overall.scores(),
        "wrong_links": scorer.wrong,
        "links_not_in_catalogue": scorer.absent,
    }


def _by_hardness(link: Link, entity: int, hard: bool) -> dict[str, int]:
    """Tsai and Roth's measure takes the best candidate, however unlikely."""
    kind, entities = "hard" if hard else "easy", link.ranking.entities.tolist()
    return {
        kind: 1,
        f"{kind} right": entities[:1] == [entity],
        "among candidates": entity in entities,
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
        self._linker, self._retrieves = session.linker_for(method), method == "default"
        golds = [entity for one in documents for entity in one.entities]
        self._numbers = session.catalogue.find_entities(golds)
        self.absent = sum(entity not in self._numbers for entity in golds)
        self.tallies: dict[str, _Tally] = defaultdict(_Tally)
        self.overall = _Tally()
        self.wrong: list[dict[str, Any]] = []
        recorder = current_recorder.get()
        self._record = recorder and EvaluationRecord(recorder, session.catalogue, self._numbers)
        self._options = LinkOptions(explain=recorder is not None)

    def with_spans(self, batch: list[LabelledDocument]) -> None:
        linked = self._linker.link([one.document for one in batch], self._options)
        requests = [
            Request(one.document.text[start:end], one.document.lang, things_only=True)
            for one in batch
            for start, end in one.document.spans or ()
        ]
        firsts = iter(self._session.retriever.rank(requests, 1) if self._retrieves else ())
        for one, links in zip(batch, linked, strict=True):
            if self._record:
                self._record.with_spans(one, links, self._threshold)
            for link, gold in zip(links, one.golds, strict=True):
                first, answer = next(firsts, None), link.entity(self._threshold)
                if gold.type:
                    self._count(
                        one, {"typed": 1, "type right": link.kind == gold.type.strip().upper()}
                    )
                if not gold.scored:
                    continue
                entity = self._number(gold.entity)
                right = answer == entity
                if entity is None:
                    self._count(one, {"NIL": 1, "NIL right": right})
                else:
                    self._count(one, {"gold": 1, "right": right})
                    if first is not None:
                        retrieved = first.entities.tolist() == [entity]
                        self._count(one, {"retrieved": 1, "first right": retrieved})
                    if gold.hard is not None:
                        self._count(one, _by_hardness(link, entity, gold.hard))
                self._count(one, {"null": answer is None})
                for tally in self._tallies_of(one):
                    tally.confidences.append(link.confidence(self._threshold))
                    tally.right.append(right)
                if not right:
                    self._note_wrong(one, link, gold.entity)

    def from_raw_text(self, batch: list[LabelledDocument]) -> None:
        """A link is right if its span and entity both are; with no spans, if its entity is."""
        linked = self._linker.link(
            [one.document._replace(spans=None) for one in batch], self._options
        )
        for one, links in zip(batch, linked, strict=True):
            if self._record:
                self._record.from_raw_text(one, links, self._threshold)
            answers = [(link.span, link.entity(self._threshold)) for link in links]
            found: set[Any] = {answer for answer in answers if answer[1] is not None}
            wanted: set[Any]
            if one.document.spans is None:
                found = {entity for _, entity in found}
                wanted = {self._numbers.get(entity, entity) for entity in one.entities}
            else:
                marked = list(zip(one.document.spans, one.golds, strict=True))
                unscored = {span for span, gold in marked if not gold.scored}
                found = {answer for answer in found if answer[0] not in unscored}
                wanted = {(span, self._number(gold.entity)) for span, gold in marked if gold.entity}
            self._count(
                one,
                {"found": len(found), "to find": len(wanted), "found right": len(found & wanted)},
            )

    def _number(self, entity: str | None) -> int | None:
        return self._numbers.get(entity, _ABSENT) if entity else None

    def _tallies_of(self, one: LabelledDocument) -> tuple[_Tally, _Tally]:
        return self.overall, self.tallies[one.document.lang or "unknown"]

    def _count(self, one: LabelledDocument, amounts: dict[str, int]) -> None:
        for tally in self._tallies_of(one):
            tally.counts.update({name: int(amount) for name, amount in amounts.items()})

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
