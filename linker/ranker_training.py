"""Fits the ranker on labelled documents, by regularised maximum likelihood."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, repeat
from typing import NamedTuple

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from pivotlink.linker.documents import Document
from pivotlink.linker.features import FIRST_OF_CONTEXT, Features
from pivotlink.linker.mentions import TextMention
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.pipeline import DocumentLinker
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.reading import ReadDocument
from pivotlink.retriever.results import Ranking
from pivotlink.textio.progress import batches_with_progress

NIL, UNKNOWN = -1, -2

_BATCH = 64

Support = Callable[[Ranking], np.ndarray]


class Labelled(NamedTuple):
    """A document with spans, and for each an entity number, NIL or UNKNOWN."""

    document: Document
    golds: Sequence[int]


class Choice(NamedTuple):
    """`answer` is a candidate's row, or the number of candidates for none of them.

    `support` is what the fields will add to each candidate's log odds.
    """

    features: Features
    answer: int
    support: np.ndarray | float = 0.0


def retrieved(
    linker: DocumentLinker, labelled: Sequence[Labelled], step: str, spot: bool
) -> Iterator[tuple[Labelled, ReadDocument, list[TextMention]]]:
    for batch in batches_with_progress(labelled, _BATCH, step, "documents"):
        read = linker.reader.read([Document(d.text, d.lang) if spot else d for d, _ in batch])
        yield from zip(batch, read, linker.mentions(read, LinkOptions()), strict=True)


def choices(
    linker: DocumentLinker, labelled: Sequence[Labelled], supports: Iterable[Support] = ()
) -> Iterator[Choice]:
    """The first documents may be a table's rows, each with the support of its fields."""
    found = retrieved(linker, labelled, "Reading examples", spot=False)
    each = chain(supports, repeat(None))
    for ((_, golds), read, mentions), own in zip(found, each, strict=False):
        features = linker.extractor.of_document(read, mentions)
        followers = linker.followers(read, mentions, features)
        for row, (mention, gold) in enumerate(zip(mentions, golds, strict=True)):
            entities = mention.ranking.entities.tolist()
            if gold != UNKNOWN and entities and row not in followers:
                support = own(mention.ranking) if own else 0.0
                yield Choice(features[row], [*entities, gold].index(gold), support)


def fit_choices(examples: Sequence[Choice], start: Ranker, pull: float) -> Ranker:
    """Fit the entity and none weights; `pull` holds them near `start` when examples are few."""
    split = len(start.entity)
    blocks = [block_diag(choice.features.entities, choice.features.none) for choice in examples]
    sizes = np.array([len(block) for block in blocks])
    rows, firsts = np.concatenate(blocks), np.cumsum(sizes) - sizes
    chosen = rows[firsts + [choice.answer for choice in examples]].sum(axis=0)
    support = np.concatenate(
        [np.append(one.support + np.zeros(len(one.features.entities)), 0) for one in examples]
    )
    origin = np.concatenate([start.entity, start.none])

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, drift = rows @ weights + support, weights - origin
        totals = np.logaddexp.reduceat(logits, firsts)
        expected = np.exp(logits - np.repeat(totals, sizes)) @ rows
        return (
            totals.sum() - chosen @ weights + pull * drift @ drift / 2,
            expected - chosen + pull * drift,
        )

    bounds = [
        (0 if FIRST_OF_CONTEXT <= place < split else None, None) for place in range(len(origin))
    ]
    weights = minimize(loss, origin, jac=True, method="L-BFGS-B", bounds=bounds).x
    return start._replace(entity=weights[:split], none=weights[split:])
