"""The default method beside LaBSE with exact nearest labels, on catalogues without popularity."""

import random
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import click
import numpy as np
import torch
from report import (
    data_argument,
    index_option,
    names_files,
    print_header,
    print_row,
    qald_files,
    records,
)
from sentence_transformers import SentenceTransformer

from pivotlink import Linker
from pivotlink.alignment.spaces.csls import best_columns
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines import open_store
from pivotlink.linker.options import LinkOptions
from pivotlink.retriever.index.defaults import MODEL
from pivotlink.retriever.index.opening import Index
from pivotlink.textio.files import cache_folder, read_lines
from pivotlink.textio.tokens import spaced_out
from training.catalogues import well_known, write_siblings, write_subset

PRODUCTS = Path(__file__).parent / "data" / "products"


def rival_recall(source: Path, rows: list[dict[str, Any]]) -> dict[str, list[float]]:
    """LaBSE through sentence-transformers with exact search: R@1 and R@30."""
    cells = [line.rstrip("\n").split("\t") for line in read_lines(source)][1:]
    ids = np.array([row[0] for row in cells])
    model = SentenceTransformer(MODEL)
    if torch.cpu.get_capabilities().get("avx512_bf16"):
        model.bfloat16()
    labels = model.encode([spaced_out(row[1]) for row in cells], batch_size=128)
    mentions = sorted({text for row in rows for text in row.get("keywords", [row.get("mention")])})
    vectors = model.encode(mentions, batch_size=128)
    nearest = np.concatenate(
        [best_columns(part @ labels.T, 30)[0] for part in np.array_split(vectors, 50)]
    )
    found = dict(zip(mentions, ids[nearest].tolist(), strict=True))
    hits = defaultdict(list)
    for row in rows:
        lists = [found[text] for text in row.get("keywords", [row.get("mention")])]
        for gold in row.get("entities", [row.get("gold")]):
            hits[row["lang"]].append([any(gold in own[:n] for own in lists) for n in (1, 30)])
    return {language: np.mean(own, axis=0).tolist() for language, own in hits.items()}


def compare(source: Path, files: list[Path]) -> None:
    started = time.perf_counter()
    linker = Linker.build(source, cache_folder("benchmarks") / "small")
    print(f"{linker.info['entities']:,} entities, built in {time.perf_counter() - started:.0f} s")
    ours = linker.evaluate(files, cutoffs=[1, 30])["languages"]
    rival = rival_recall(source, records(files))
    print_header(["Language", "R@1", "LaBSE", "R@30", "LaBSE"])
    table = {
        lang: [own["R@1"], rival[lang][0], own["R@30"], rival[lang][1]]
        for lang, own in ours.items()
    }
    for language, row in table.items():
        print_row([language, *row])
    print_row(["mean", *np.mean(list(table.values()), axis=0).tolist()])
    sizes = [own["gold"] for own in ours.values()]
    misses = (1 - np.array(list(table.values()))[:, 2:]).T @ sizes
    print(f"\nMisses at 30: {misses[0]:.0f} against {misses[1]:.0f}")


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@index_option
def wikipedia(data: Path, index: str) -> None:
    """50,000 labels: the gold entities of QALD and the names dev files, and others."""
    files = qald_files(data) + names_files(data)
    golds = {gold for row in records(files) for gold in row.get("entities", [row.get("gold")])}
    catalogue = CatalogueFiles(open_store(index).open().folder)
    compare(write_subset(catalogue, golds, 50_000), files)


@main.command()
@click.argument("split", type=click.Choice(["dev", "test"]))
def products(split: str) -> None:
    """500 invented products, firms and people, with model-labelled mentions."""
    compare(PRODUCTS / "catalogue.tsv", [PRODUCTS / f"mentions.{split}.jsonl"])


@main.command()
@data_argument
@index_option
def siblings(data: Path, index: str) -> None:
    """Well-known dev titles, linked in a catalogue that has for half of them only a sibling."""
    full, rng = Index(open_store(index)), random.Random(0)
    pairs = well_known(full, [(row["mention"], row["gold"]) for row in records(names_files(data))])
    mentions, golds = zip(*rng.sample(pairs, 1000), strict=True)
    source = write_siblings(full, "siblings", sorted(set(golds)), rng)
    linker = Linker.build(source, cache_folder("benchmarks") / "siblings")
    links = linker.link_names(mentions, threshold=0)
    listed = np.array([entity is not None for entity in linker.entities(golds)])
    right = np.array([link.entity == gold for link, gold in zip(links, golds, strict=True)])
    print_header(
        ["Confidence at least", "Listed, linked rightly", "Not listed, linked", "Precision"]
    )
    for least in (LinkOptions.threshold, 0.8, 0.9):
        kept = np.array([link.entity is not None and link.score >= least for link in links])
        shares = (right & kept)[listed], kept[~listed], right[kept]
        print_row([least, *(float(share.mean()) for share in shares)])


if __name__ == "__main__":
    main()
