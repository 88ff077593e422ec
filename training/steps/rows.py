"""Fits the weights of fields, of a cell's parts and of a column's kind."""

import gzip
import json
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import logsumexp

from pivotlink import Linker
from pivotlink.linker.documents import Name
from pivotlink.linker.fields import columns, weighing
from pivotlink.linker.fields.weights import PATH
from pivotlink.linker.odds import log_odds
from pivotlink.linker.options import LinkOptions
from pivotlink.retriever.results import best_of_each_entity
from training.step import SEED, Job

CATALOGUES = {"places": 1200, "organisations": 1200, "affiliations": 861}
TABLE_COLUMNS, FEWEST_CELLS = 100, 15
LEFT_OUT = 0.25  # of the entities that rows mean, to teach "none"

# Weights in; the candidates' log odds against none, and which of them are right, out.
Example = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]


def fit(examples: Sequence[Example], bounds: Sequence[tuple[float, float]]) -> list[float]:
    def loss(weights: np.ndarray) -> float:
        total = weights @ weights / 2
        for logits, is_right in (example(weights) for example in examples):
            chances = np.exp(np.append(logits, 0) - logsumexp([*logits, 0]))
            # The floor keeps wrong labels from ruling the fit.
            total -= np.log(chances[np.append(is_right, not is_right.any())].sum() + 0.003)
        return total

    start = np.full(len(bounds), 0.1)
    return minimize(loss, start, bounds=bounds, tol=1e-5).x.round(2).tolist()


def read_rows(path: Path) -> tuple[list[str], list[list[str]]]:
    with gzip.open(path, "rt", encoding="utf-8") as stream:
        header, *rows = (line.rstrip("\n").split("\t") for line in stream)
    return header, rows


def field_examples(job: Job, name: str, count: int) -> Iterator[Example]:
    source, chance = job.data / "catalogues" / name, random.Random(SEED)
    header, rows = read_rows(source / "train.tsv.gz")
    rows = chance.sample(rows, min(count, len(rows)))
    golds = sorted({row[-1] for row in rows})
    gone = set(chance.sample(golds, int(LEFT_OUT * len(golds))) if "" not in golds else ())
    columns, entities = read_rows(source / "catalogue.tsv.gz")
    kept = [row for row in entities if row[0] not in gone]
    (file := job.folder / f"{name}.tsv").write_text(
        "".join("\t".join(row) + "\n" for row in [columns, *kept]), encoding="utf-8"
    )
    session = Linker.build(file, job.folder / name)._session
    linker = session.row_linker(LinkOptions())
    read = [
        linker.read(
            Name(row[0], row[1] or None, None, tuple(zip(header[2:], row[2:-1], strict=False)))
        )
        for row in rows
    ]
    for row, own, found in zip(rows, read, linker.search(read), strict=True):
        evidence = linker.evidence(own, found)
        ids = session.catalogue.field("id", evidence.found.entities)
        is_right = np.isin(ids, row[-1].split())
        # A right entity that was not even found says nothing of these weights.
        if not own.is_plain and (is_right.any() or row[-1] in ("", *gone)):
            yield _field_example(evidence, is_right)


def _field_example(evidence: weighing.Evidence, is_right: np.ndarray) -> Example:
    rows = np.flatnonzero(~evidence.is_ruled_out)
    entities, features = evidence.found.entities[rows], evidence.features[rows]

    def example(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        logits = evidence.found.scores[rows] + features @ weights
        best = best_of_each_entity(entities, rows, logits)
        return logits[best], is_right[rows][best]

    return example


def table_columns(job: Job) -> Iterator[list[tuple[Name, str]]]:
    """Yield each table's first column of many different links, with the rows as context."""
    with gzip.open(
        job.data / "tables" / "wikipedia.train.jsonl.gz", "rt", encoding="utf-8"
    ) as stream:
        tables = list(map(json.loads, stream))
    random.Random(SEED).shuffle(tables)
    for table in tables:
        for place in range(len(table["header"])):
            cells = {}
            for row, golds in zip(table["rows"], table["gold"], strict=True):
                others = [c for c in row if c != row[place] and len(c) < 80 and c[:1].isalpha()]
                if golds[place] and len(row[place]) < 60:
                    cells[row[place]] = Name(row[place], None, ", ".join(others)), golds[place]
            if len(cells) >= job.either(FEWEST_CELLS, 3):
                yield list(cells.values())
                break


def column_examples(job: Job) -> Iterator[Example]:
    session, chance = Linker.open(job.index)._session, random.Random(SEED)
    catalogue = session.catalogue
    for cells in islice(table_columns(job), TABLE_COLUMNS):
        links = session.link_names([name for name, _ in cells], LinkOptions(), "default")
        rankings, found, answers = [], [], []
        for link, (_, gold) in zip(links, cells, strict=True):
            ranking, is_gone = link.ranking, chance.random() < LEFT_OUT
            is_right = np.array(
                [id_ == gold for id_ in catalogue.field("id", ranking.entities)], bool
            )
            kept = np.flatnonzero(~(is_right & is_gone))
            rankings.append(ranking := ranking.reordered(kept, ranking.scores))
            answers.append(is_right[kept] if is_right.any() and len(kept) else None)
            # These tables' entities nearly all have a description, which would give them away.
            texts = np.where(ranking.entities % 2, catalogue.about(ranking.entities), None)
            about = (catalogue.field(part, ranking.entities) for part in ("label", "types"))
            found.append(list(map(columns.traits, *about, texts)))
        kind = columns.column_kind(rankings, found)
        for (name, _), ranking, own, is_right in zip(cells, rankings, found, answers, strict=True):
            if is_right is not None:
                features = columns.column_features(name, catalogue.texts(ranking.names), own, kind)
                yield _column_example(log_odds(ranking), features, is_right)


def _column_example(logits: np.ndarray, features: np.ndarray, is_right: np.ndarray) -> Example:
    return lambda weights: (
        logits + columns.shifts(logits, features, weights[:-1], weights[-1]),
        is_right,
    )


def run(job: Job) -> None:
    examples = [
        example
        for name, count in job.either(CATALOGUES, {"affiliations": 8}).items()
        for example in field_examples(job, name, count)
    ]
    raising, free = (0.05, 10.0), (-10.0, 10.0)  # agreement may never count against a link
    fields = fit(examples, [raising, raising, *[free] * (len(weighing.FEATURES) - 2)])
    column = fit(list(column_examples(job)), [raising, free, free, (0.0, 10.0)])
    fitted = {
        "fields": dict(zip(weighing.FEATURES, fields, strict=True)),
        "column": dict(zip([*columns.FEATURES, columns.AGAINST_NONE], column, strict=True)),
    }
    job.output(PATH).write_text(json.dumps(fitted, indent=1) + "\n")
