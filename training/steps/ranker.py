"""Fits the ranker: its choice among entities, and then among spans."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from pivotlink.linker.features import ENTITY_FEATURES, NONE_FEATURES
from pivotlink.linker.pipeline import DocumentLinker
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.ranker_training import (
    Labelled,
    choices,
    fit_choices,
    retrieved,
)
from pivotlink.linker.spotting import SPAN_FEATURES, span_features
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.progress import log
from training.catalogues import sibling_catalogues
from training.documents import (
    PRODUCTS,
    Record,
    indiclink_documents,
    mintaka_documents,
    records,
)
from training.linker_material import Material, lowercased
from training.splits import train_titles
from training.step import Job

# Sets that have no NIL get some by hiding this share of their entities from the retriever.
HIDDEN_IN_DOCUMENTS, HIDDEN_IN_NAMES = 0.05, 0.2


def as_document(mention: str, gold: str | None) -> Record:
    return {"text": mention, "mentions": [{"start": 0, "end": len(mention), "gold": gold}]}


def run(job: Job) -> None:
    material = Material(job)
    start = Ranker(
        *(np.zeros(len(names)) for names in (ENTITY_FEATURES, NONE_FEATURES, SPAN_FEATURES))
    )
    start.entity[0] = 1
    full, small, tiny, products = (
        DocumentLinker(retriever, start)
        for retriever in (material.full, material.small, material.tiny, material.products)
    )
    titles = train_titles(material.data, held_out=True)
    names = [
        as_document(*pair)
        for pairs in titles.values()
        for pair in material.rng.sample(pairs, min(len(pairs), job.either(50, 1)))
    ]
    product_names = [
        as_document(row["mention"], row["gold"])
        for row in records([PRODUCTS / "mentions.train.jsonl"])[: job.either(None, 10)]
    ]
    sets = [
        (full, material.own, 0.0),
        (full, indiclink_documents(material.data), HIDDEN_IN_DOCUMENTS),
        (full, material.questions[:700] + mintaka_documents(material.data), HIDDEN_IN_DOCUMENTS),
        (full, names, HIDDEN_IN_NAMES),
        (small, material.small_rows[::3], 0.0),
        (tiny, material.tiny_rows[1::5], 0.0),
        (
            tiny,
            [
                as_document(row["text"][m["start"] : m["end"]], m["gold"])
                for row in material.tiny_rows[1::10]
                for m in row["mentions"]
            ],
            0.0,
        ),
        (products, material.product_rows, 0.0),
        (products, product_names, HIDDEN_IN_NAMES),
    ]
    every_title = [pair for pairs in titles.values() for pair in pairs]
    for index, pairs in sibling_catalogues(
        material.full.index, every_title, job.either([30, 70, 300], [6]), material.rng
    ):
        listed = index.catalogue.find_entities([gold for _, gold in pairs])
        rows = [as_document(title, gold if gold in listed else None) for title, gold in pairs]
        sets.append((DocumentLinker(Retriever(index), start), rows, 0.0))
    examples = []
    for linker, rows, hidden in sets:
        with linker.retriever.single_threaded():
            examples += choices(linker, material.labelled(linker.retriever, rows, hidden))
    ranker = fit_choices(examples, start, pull=2)

    held_out = material.rows(held_out=True)
    spotted = [
        (full, held_out["own"] + lowercased(held_out["own"][::3]) + held_out["questions"]),
        (
            small,
            [
                row
                for row in material.small_rows
                if row["text"] in {one["text"] for one in held_out["own"]}
            ],
        ),
        (products, held_out["products"] + lowercased(held_out["products"])),
    ]
    parts = [
        span_examples(linker, material.labelled(linker.retriever, rows)) for linker, rows in spotted
    ]
    features, right = (np.concatenate(part) for part in zip(*parts, strict=True))
    fit_spans(features, right, ranker, pull=0.5).save(job.output("linker/data/ranker.json"))
    log.info(f"Fitted on {len(examples):,} mentions and {len(right):,} proposed spans")


def span_examples(
    linker: DocumentLinker, labelled: Sequence[Labelled]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the features of the spans proposed in fully marked documents, and which are right."""
    features, right = [], []
    for (document, _), read, mentions in retrieved(linker, labelled, "Proposing spans", spot=True):
        marked = {read.words_in(span) for span in document.spans or ()}
        features.append(span_features(read, mentions, linker.catalogue))
        right += [mention.run in marked for mention in mentions]
    return np.concatenate(features), np.array(right)


def fit_spans(features: np.ndarray, right: np.ndarray, start: Ranker, pull: float) -> Ranker:
    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logits, drift = features @ weights, weights - start.span
        error = np.logaddexp(0, logits).sum() - logits @ right + pull * drift @ drift / 2
        return error, (expit(logits) - right) @ features + pull * drift

    return start._replace(span=minimize(loss, start.span, jac=True, method="L-BFGS-B").x)
