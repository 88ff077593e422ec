"""Fits the weights of fields, of a cell's parts and of a column's kind."""

import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, islice, zip_longest
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from pivotlink import Linker
from pivotlink.batch.tables.comparing import can_be_context
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.documents import Name
from pivotlink.linker.fields import columns, weighing
from pivotlink.linker.fields.weights import PATH
from pivotlink.linker.options import LinkOptions
from pivotlink.linker.session import Session
from pivotlink.retriever.results import Ranking
from pivotlink.textio.files import read_json_lines
from training.catalogues import write_rows
from training.splits import NAME_CATALOGUES, kept_from_all, read_rows
from training.step import SEED, Job

CATALOGUES = {"places": 1500, "organisations": 300, "affiliations": 861}
TABLE_COLUMNS, FEWEST_CELLS = 150, 12
LEFT_OUT, LEFT_OUT_OF_TABLES = 0.25, 0.1  # of the entities that rows mean, to teach "none"
QUALIFIED_ONE_IN = 6  # rows that have their country in the cell
# Evidence that may count only for a link, or only against it.
BOUNDS = {
    "a country agrees": (0.05, None),
    "another field agrees": (0.05, None),
    "agreement": (0, None),
    "agreement with a likely name": (0, None),
    "agreement with a long name": (0, None),
    "an address's town differs": (None, 0),
    "kind": (0, None),
    "pattern": (1, None),  # the train tables have too few columns like "Lake _" to fit it freely
}

Cells = list[tuple[Name, str]]


class Example(NamedTuple):
    """A row's candidates, whose scores are log odds against none. An entity may recur."""

    found: Ranking
    features: np.ndarray
    is_right: np.ndarray


def fit(examples: Sequence[Example], names: Sequence[str]) -> dict[str, float]:
    examples = [one for one in examples if len(one.is_right)]
    rows = np.repeat(np.arange(len(examples)), [len(one.is_right) for one in examples])
    entities = np.concatenate([one.found.entities for one in examples]).astype(np.int64)
    scores = np.concatenate([one.found.scores for one in examples])
    features, is_right = (np.concatenate([one[part] for one in examples]) for part in (1, 2))
    pairs, is_unlisted = rows << 32 | entities, np.bincount(rows, is_right) == 0

    def loss(own: np.ndarray) -> tuple[float, np.ndarray]:
        logits = scores + features @ own
        order = np.lexsort((-logits, pairs))
        best = order[np.diff(pairs[order], prepend=-1) > 0]
        odds = np.exp(np.minimum(logits[best], 100))
        totals = 1 + np.bincount(rows[best], odds)
        chances = odds / totals[rows[best]]
        right = np.bincount(rows[best], chances * is_right[best]) + is_unlisted / totals
        floored = right + 0.003  # keeps wrong labels from ruling the fit
        slopes = chances * (right[rows[best]] - is_right[best]) / floored[rows[best]]
        return own @ own / 2 - np.log(floored).sum(), own + slopes @ features[best]

    bounds = [BOUNDS.get(name, (None, None)) for name in names]
    fitted = minimize(loss, np.zeros(len(names)), jac=True, bounds=bounds).x
    return dict(zip(names, (fitted.round(2) + 0.0).tolist(), strict=True))


def asked_rows(job: Job, name: str, labels: dict[str, str], count: int) -> list[dict[str, str]]:
    """Take rows that no model has seen, from each language in turn."""
    rows = read_rows(job.data / "catalogues" / name / "train.tsv.gz")
    random.Random(SEED).shuffle(rows)
    by_language = defaultdict(list)
    for row in rows:
        if name not in NAME_CATALOGUES or kept_from_all(labels[row["gold"]]):
            by_language[row["lang"]].append(row)
    return list(islice(filter(None, chain(*zip_longest(*by_language.values()))), count))


def field_course(job: Job, name: str, count: int) -> tuple[Session, Cells]:
    entities = read_rows(job.data / "catalogues" / name / "catalogue.tsv.gz")
    rows = asked_rows(job, name, {one["id"]: one["label"] for one in entities}, count)
    golds = sorted({row["gold"] for row in rows})
    gone = set(random.Random(SEED).sample(golds, int(LEFT_OUT * len(golds)) * ("" not in golds)))
    kept = [tuple(one.values()) for one in entities if one["id"] not in gone]
    if not (index := job.folder / name).exists():
        Linker.build(write_rows(name, [tuple(entities[0]), *kept]), index)
    cells = []
    for number, row in enumerate(rows):
        own = Name(row["mention"], row["lang"] or None)
        if "country" in row and number % QUALIFIED_ONE_IN == 0:
            own = own._replace(text=f"{own.text}, {row['country']}")
        elif "country" in row:
            own = own._replace(fields=(("country", row["country"]),))
        cells.append((own, "" if row["gold"] in gone else row["gold"]))
    return Linker.open(index)._session, cells


def field_examples(session: Session, cells: Cells) -> Iterator[Example]:
    linker = session.row_linker(LinkOptions())
    rows = [linker.read(name) for name, _ in cells]
    for (_, gold), row, links in zip(cells, rows, linker.search(rows), strict=True):
        evidence = linker.evidence(row, links)
        kept = np.flatnonzero(~evidence.is_ruled_out)
        found = evidence.found.reordered(kept, evidence.found.scores)
        if not row.is_plain:
            yield Example(found, evidence.features[kept], _are(session.catalogue, found, gold))


def table_columns(job: Job) -> Iterator[Cells]:
    """Yield a column of many different links from tables with different headers."""
    tables = [one for _, one in read_json_lines(job.data / "tables" / "wikipedia.train.jsonl.gz")]
    random.Random(SEED).shuffle(tables)
    for table in {tuple(table["header"]): table for table in tables}.values():
        for place in range(len(table["header"])):
            cells = {}
            for row, golds in zip(table["rows"], table["gold"], strict=True):
                others = [c for c in row if c != row[place] and can_be_context(c)]
                # "Chicago Bears" links to "1965 Chicago Bears season", which it does not name.
                is_named = golds[place] and golds[place][4].isalpha() and row[place][:1].isalpha()
                if is_named and len(row[place]) < 60:
                    context = ", ".join(others).replace(" ,", ",")
                    cells[row[place]] = Name(row[place], None, context or None), golds[place]
            if len(cells) >= job.either(FEWEST_CELLS, 3):
                yield list(cells.values())
                break


class SparselyDescribed(columns.ColumnReader):
    """These tables' entities nearly all have a description, which would give them away."""

    def about(self, entities: np.ndarray) -> list[str | None]:
        return np.where(entities % 3 == 0, super().about(entities), None).tolist()


def column_examples(
    catalogue: Catalogue, cells: Cells, rankings: Sequence[Ranking], weights: np.ndarray
) -> Iterator[Example]:
    numbers = catalogue.find_entities([gold for _, gold in cells])
    allowed = np.ones(len(catalogue.kinds), bool)
    allowed[list(numbers.values())[:: round(1 / LEFT_OUT_OF_TABLES)]] = False
    rankings = [
        one.reordered(np.flatnonzero(allowed[one.entities]), one.scores) for one in rankings
    ]
    reader = SparselyDescribed(catalogue, allowed, weights)
    kind = reader.kind([name for name, _ in cells], rankings)
    for (name, gold), ranking in zip(cells, rankings, strict=True):
        cell = reader.studied(name, ranking, kind)
        yield Example(cell.found, cell.in_kind(kind), _are(catalogue, cell.found, gold))


def fit_columns(session: Session, tables: Sequence[Cells]) -> dict[str, float]:
    """A column's kind depends on the weights, so they are fitted twice."""
    rankings = [
        session.column_candidates([name for name, _ in cells], LinkOptions()) for cells in tables
    ]
    fitted = {name: float(name in ("kind", "pattern")) for name in columns.FEATURES}
    for _ in range(2):
        weights = np.array(list(fitted.values()))
        each = (
            column_examples(session.catalogue, *pair, weights)
            for pair in zip(tables, rankings, strict=True)
        )
        fitted = fit(list(chain(*each)), columns.FEATURES)
    return fitted


def _are(catalogue: Catalogue, found: Ranking, gold: str) -> np.ndarray:
    return np.array([id_ == gold for id_ in catalogue.field("id", found.entities)], bool)


def run(job: Job) -> None:
    courses = job.either(CATALOGUES, {"affiliations": 8}).items()
    examples = [one for course in courses for one in field_examples(*field_course(job, *course))]
    tables = list(islice(table_columns(job), TABLE_COLUMNS))
    fitted = {
        "fields": fit(examples, weighing.FEATURES),
        "column": fit_columns(Linker.open(job.index)._session, tables),
    }
    job.output(PATH).write_text(json.dumps(fitted, indent=1) + "\n")
