"""Lets a text classifier reorder each mention's best candidates."""

from collections.abc import Callable, Sequence

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.bert.groups import Option
from pivotlink.linker.mentions import Link
from pivotlink.linker.reading import ReadDocument
from pivotlink.textio.tokens import spaced_out

RERANKED = 10

# Gives a logit for each pair of a passage and an entity's text.
Reranker = Callable[[Sequence[tuple[str, str]]], np.ndarray]


def entity_texts(catalogue: Catalogue, entities: np.ndarray) -> list[str]:
    """Return each entity's label, followed by its description if it has one."""
    columns = catalogue.field("label", entities), catalogue.about(entities)
    return [
        f"{spaced_out(label)}. {description or ''}".strip()
        for label, description in zip(*columns, strict=True)
    ]


def options_of(catalogue: Catalogue, entities: np.ndarray) -> list[Option]:
    descriptions = catalogue.about(entities)
    return [
        Option(text, text.removesuffix((description or "").strip()).strip())
        for text, description in zip(entity_texts(catalogue, entities), descriptions, strict=True)
    ]


def rerank(
    reranker: Reranker, catalogue: Catalogue, read: ReadDocument, links: list[Link]
) -> list[Link]:
    """Put each link's first candidates in the classifier's order."""
    reranked = []
    for link in links:
        entities, scores = link.ranking.entities[:RERANKED], link.ranking.scores.copy()
        if len(entities) > 1 and read.words:
            passage = read.passages[read.passage_at(link.span)].text
            logits = reranker([(passage, text) for text in entity_texts(catalogue, entities)])
            # The same chances in another order, so that the threshold keeps its meaning.
            order = np.argsort(-logits, kind="stable")
            scores[order] = link.ranking.scores[:RERANKED]
            rows = np.concatenate([order, np.arange(len(order), len(scores))])
            link = link._replace(ranking=link.ranking.reordered(rows, scores))
        reranked.append(link)
    return reranked
