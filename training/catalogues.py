"""Smaller catalogues cut from the knowledge base, without its aliases."""

import random
import tempfile
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.index.building import build_index
from pivotlink.retriever.index.opening import Index
from pivotlink.textio.tokens import capitalised, search_words, without_qualifier
from training.made_mentions import Labelled, stray_cells
from training.step import SEED


def write_subset(
    catalogue: Catalogue,
    ids: Iterable[str],
    size: int,
    columns: Sequence[str] = ("id", "label"),
    absent: Iterable[str] = (),
    extra: Iterable[tuple[str, str]] = (),
) -> Path:
    """Write the entities `ids`, filled up to `size` with others, nine in ten of them popular."""
    rng = random.Random(SEED)
    rows = set(catalogue.find_entities(list(ids)).values())
    popular = max(int(np.count_nonzero(catalogue.prominence)), size)
    while len(rows) < size:
        rows.add(rng.randrange(popular if rng.random() < 0.9 else len(catalogue.entities)))
    rows -= set(catalogue.find_entities(list(absent)).values())
    values = (catalogue.field(name, np.array(sorted(rows))) for name in columns)
    return write_rows(f"subset-{size}", [columns, *zip(*values, strict=True), *extra])


def write_rows(name: str, rows: Iterable[Sequence[object]]) -> Path:
    lines = ("\t".join(str(cell or "") for cell in row) + "\n" for row in rows)
    path = _new_folder() / f"{name}.tsv"
    path.write_text("".join(lines), encoding="utf-8")
    return path


def lookalikes(full: Index, ids: list[str]) -> list[str]:
    """Return entities whose labels are nearest to these entities' labels."""
    entities = np.array(list(full.catalogue.find_entities(ids).values()))
    rows = [
        row for row in full.vectors.meaning_rows[full.catalogue.labels_of(entities)] if row >= 0
    ]
    if not rows:
        return []
    nearest = full.vectors.names_by_meaning.search(unit(full.vectors.name_meanings[rows]), 8)
    chosen = np.concatenate(
        [
            np.random.default_rng(row).choice(near, 2)
            for row, near in zip(rows, nearest, strict=True)
        ]
    )
    owners = full.catalogue.name_entities[full.vectors.encoded_names[chosen]]
    return full.catalogue.field("id", owners)


def nearest_labels(full: Index, texts: list[str], count: int) -> list[list[str]]:
    vectors = full.vectors
    nearest = vectors.names_by_meaning.search(vectors.encoder.encode(texts), count)
    return [full.catalogue.texts(vectors.encoded_names[rows]) for rows in nearest]


def well_known(full: Index, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Keep the mentions of the 60,000 most popular entities."""
    numbers = full.catalogue.find_entities([gold for _, gold in pairs])
    return [pair for pair in pairs if pair[1] in numbers and numbers[pair[1]] < 60_000]


def write_siblings(full: Index, name: str, golds: list[str], rng: random.Random) -> Path:
    """Write half of the entities, and for all of them a sibling: South Korea's is North Korea.

    That is a label near in meaning, which neither holds nor is part of any of the entities' own.
    """
    labels = {gold: english_title(gold) for gold in golds}
    rows = {gold: labels[gold] for gold in rng.sample(golds, len(golds) // 2)}
    words = [set(search_words(without_qualifier(label))) for label in labels.values()]
    for near in nearest_labels(full, [capitalised(label) for label in labels.values()], 12):
        others = (
            label
            for label in near
            for its in [set(search_words(without_qualifier(label)))]
            if not any(its <= own or own <= its for own in words)
        )
        rows |= {label: label for label in islice(others, 1)}
    return write_rows(name, [("id", "label"), *rows.items()])


def small_index(source: Path) -> Index:
    where = _new_folder()
    build_index([source], where, SourceOptions())
    return Index(open_store(where))


def list_index(labels: Iterable[str]) -> Index:
    """Each label is its own id."""
    rows = ((label, label) for label in dict.fromkeys(labels))
    return small_index(write_rows("labels", [("id", "label"), *rows]))


def sibling_catalogues(
    full: Index, labelled: Labelled, sizes: list[int], rng: random.Random
) -> list[tuple[Index, Labelled]]:
    """Catalogues of well-known entities, where half the mentions find only a sibling."""
    known = well_known(full, labelled)
    found = []
    for number, size in enumerate(sizes):
        chosen = rng.sample(known, size)
        source = write_siblings(full, f"siblings-{number}", sorted({g for _, g in chosen}), rng)
        found.append((small_index(source), chosen + stray_cells(size // 4, rng)))
    return found


def _new_folder() -> Path:
    return Path(tempfile.mkdtemp(dir=_scratch().name))


@cache
def _scratch() -> tempfile.TemporaryDirectory:
    """Lasts as long as the process."""
    return tempfile.TemporaryDirectory()
