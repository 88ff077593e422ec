"""The lower half of Liu et al.'s Table 3: BERT reorders each method's candidates."""

import random
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import numpy as np
import xxhash
from liu_cells import Bench, Cells
from report import QALD_LANGUAGES

from pivotlink.evaluation.labelled import Question
from pivotlink.linker.bert.reranking import Reranker, entity_texts
from pivotlink.retriever.methods import MethodChoice
from pivotlink.retriever.results import Request
from pivotlink.retriever.retriever import Retriever

CUTOFFS = [1, 5, 10]


class Disambiguation:
    """Reorders `depth` candidates a keyword, for the same `sample` questions a language."""

    def __init__(self, bench: Bench, reranker: Path, sample: int, depth: int) -> None:
        self._bench, self._folder, self._sample, self._depth = bench, reranker, sample, depth
        weights = xxhash.xxh3_64_hexdigest((reranker / "model.safetensors").read_bytes())
        self._name = f"bert-{weights}-{sample}-{depth}"
        self._logits: dict[tuple[str, str], float] = {}

    def cells(self, row: str, retriever: Callable[[], Retriever], method: MethodChoice) -> Cells:
        cells: Cells = {}
        for language in QALD_LANGUAGES:  # one at a time, as each is slow
            cells |= self._bench.cells(
                f"{row}-{self._name}",
                [language],
                lambda missing: {missing[0]: self._measure(missing[0], retriever(), method)},
            )
        return cells

    def _measure(
        self, language: str, retriever: Retriever, method: MethodChoice
    ) -> dict[str, float]:
        questions = self._bench.questions(language)
        questions = random.Random(language).sample(questions, min(self._sample, len(questions)))
        golds = [gold for question in questions for gold in question.entities]
        numbers = self._bench.index.catalogue.find_entities(golds)
        ranks = []
        for question in questions:
            requests = [Request(keyword, language) for keyword in question.keywords]
            lists = [ranking.entities for ranking in retriever.rank(requests, self._depth, method)]
            ranks += [
                self._ranks(question, lists, numbers.get(gold, -1)) for gold in question.entities
            ]
        return {"gold": len(ranks)} | {
            f"{stage}R@{n}": float(np.mean(own <= n))
            for stage, own in zip(("before ", ""), np.array(ranks).T, strict=True)
            for n in CUTOFFS
        }

    def _ranks(self, question: Question, lists: list[np.ndarray], gold: int) -> tuple[float, float]:
        """Return the gold's best rank before and after. A list without it needs no scoring."""
        before = after = np.inf
        for entities in (entities for entities in lists if gold in entities):
            texts = entity_texts(self._bench.index.catalogue, entities)
            pairs = [(question.text or "", text) for text in texts]
            new = [pair for pair in pairs if pair not in self._logits]
            self._logits |= dict(zip(new, self._classifier(new).tolist(), strict=True))
            order = np.argsort([-self._logits[pair] for pair in pairs], kind="stable")
            before = min(before, entities.tolist().index(gold) + 1)
            after = min(after, entities[order].tolist().index(gold) + 1)
        return before, after

    @cached_property
    def _classifier(self) -> Reranker:
        from pivotlink.linker.bert.process import BertReranker

        return BertReranker(self._folder)
