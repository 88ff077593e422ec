"""Trains the optional reranker on labelled documents and mentions."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pivotlink.evaluation.labelled import LabelledDocument
from pivotlink.fitting.ranker import FEWEST_MENTIONS, numbered
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.bert.groups import Group
from pivotlink.linker.bert.process import RERANKER_FOLDER, ClassifierProcess, require_torch
from pivotlink.linker.bert.reranking import RERANKED, entity_texts, options_of
from pivotlink.linker.documents import passages
from pivotlink.linker.session import Session
from pivotlink.options import RerankerPlan
from pivotlink.retriever.results import Request
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import batches_with_progress
from pivotlink.textio.tokens import split_words

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.1, 100
_BATCH = 256


class RerankerReport(NamedTuple):
    """Numbers of mentions; the last two are those right among the held-out ones."""

    trained: int
    held_out: int
    retriever_right: int
    reranker_right: int


class _Example(NamedTuple):
    document: str
    passage: str
    request: Request
    gold: int
    document_golds: frozenset[int]


def train_reranker(
    session: Session, documents: Sequence[LabelledDocument], output: FilePath, plan: RerankerPlan
) -> RerankerReport:
    require_torch()
    RERANKER_FOLDER.check_replaceable(output)
    random = np.random.default_rng(plan.seed)
    shuffled = [documents[row] for row in random.permutation(len(documents))]
    training, held_out = _split(list(_examples(session.catalogue, shuffled)))
    training = training[: plan.mentions]
    _check_enough(len(training))
    classifier = ClassifierProcess()
    classifier.call("start", plan.model, plan.entity_tokens, plan.seed)
    groups = list(_groups(session, training, plan.negatives, random))
    _check_enough(len(groups))
    classifier.call(
        "fit",
        groups,
        epochs=plan.epochs,
        layers=plan.layers,
        learning_rate=plan.learning_rate,
        seed=plan.seed,
    )
    classifier.call("save", output)
    return RerankerReport(len(groups), len(held_out), *_count_right(session, classifier, held_out))


def _check_enough(count: int) -> None:
    if count < FEWEST_MENTIONS:
        raise PivotlinkError(
            f"training needs {FEWEST_MENTIONS} mentions, besides a held-out tenth, with a span, a "
            f"gold entity that this index has, and a wrong candidate; these files give {count}"
        )


def _examples(catalogue: Catalogue, documents: Sequence[LabelledDocument]) -> Iterator[_Example]:
    for document, golds in numbered(catalogue, documents):
        words = split_words(document.text)
        pieces = list(passages(document.text, words, ()))
        ends = np.array([words[piece.words.stop - 1].end for piece in pieces])
        document_golds = frozenset(golds)
        for (start, end), gold in zip(document.spans or (), golds, strict=True):
            place = int(ends.searchsorted(start, "right"))
            if gold >= 0 and place < len(pieces):
                request = Request(document.text[start:end], document.lang)
                yield _Example(document.text, pieces[place].text, request, gold, document_golds)


def _split(examples: list[_Example]) -> tuple[list[_Example], list[_Example]]:
    """Hold out whole documents, so that no passage is on both sides."""
    count = min(int(_HELD_OUT_SHARE * len(examples)), _MOST_HELD_OUT)
    # The document at the cut may be most of the data, so it goes to training.
    apart = {one.document for one in examples[:count]} - {
        one.document for one in examples[count : count + 1]
    }
    return (
        [one for one in examples if one.document not in apart],
        [one for one in examples if one.document in apart],
    )


def _retrieved(
    session: Session, examples: Sequence[_Example], step: str, size: int
) -> Iterator[tuple[_Example, np.ndarray]]:
    for batch in batches_with_progress(examples, size, step, "mentions"):
        rankings = session.retriever.rank([one.request for one in batch], RERANKED)
        yield from zip(batch, (ranking.entities for ranking in rankings), strict=True)


def _groups(
    session: Session, examples: Sequence[_Example], negatives: int, random: np.random.Generator
) -> Iterator[Group]:
    for one, candidates in _retrieved(session, examples, "Retrieving", _BATCH):
        # The classifier is not told the mention, so the text's other entities are not wrong.
        wrong = [entity for entity in candidates.tolist() if entity not in one.document_golds]
        if wrong:
            chosen = [one.gold, wrong[0], *random.permutation(wrong[1:])[: negatives - 1]]
            yield Group(one.passage, options_of(session.catalogue, np.array(chosen)))


def _count_right(
    session: Session, classifier: ClassifierProcess, examples: Sequence[_Example]
) -> tuple[int, int]:
    retriever = reranker = 0
    for one, candidates in _retrieved(session, examples, "Checking", 8):
        if one.gold in candidates:
            texts = entity_texts(session.catalogue, candidates)
            logits = classifier.call("predict", [(one.passage, text) for text in texts])
            retriever += int(candidates[0] == one.gold)
            reranker += int(candidates[logits.argmax()] == one.gold)
    return retriever, reranker
