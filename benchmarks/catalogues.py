"""Smaller catalogues cut from the knowledge base, with labels alone: no popularity, no aliases."""

import random
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from pivotlink.indexer.catalogue import Catalogue, take


def write_subset(catalogue: Catalogue, ids: Iterable[str], size: int, path: Path) -> Path:
    """Write the entities `ids`, filled up to `size` with others, nine in ten of them popular."""
    rng = random.Random(0)
    rows = set(catalogue.find_entities(list(ids)).values())
    popular = max(int(np.count_nonzero(catalogue.fame)), size)
    while len(rows) < size:
        rows.add(rng.randrange(popular if rng.random() < 0.9 else len(catalogue.entities)))
    columns = (
        take(catalogue.entities[name], np.array(sorted(rows))).to_pylist()
        for name in ("id", "label")
    )
    lines = (f"{id_}\t{label}\n" for id_, label in zip(*columns, strict=True))
    path.write_text("id\tlabel\n" + "".join(lines), encoding="utf-8")
    return path
