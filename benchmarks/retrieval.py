"""Recall of candidate retrieval on the full knowledge base."""

import resource
import time
from pathlib import Path

import click
import numpy as np
from report import (
    QALD_LANGUAGES,
    data_argument,
    index_option,
    names_files,
    print_header,
    print_row,
    qald_files,
    records,
)

from pivotlink import Linker
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines import open_store

CUTOFFS = [1, 10, 50, 1000]


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@index_option
def qald(data: Path, index: str) -> None:
    """Both methods, and the default with MUSE dictionaries."""
    muse = [data / "dictionaries" / f"{language}-en.txt.gz" for language in QALD_LANGUAGES]
    print_header(["Method", *(f"R@{n}" for n in CUTOFFS), *QALD_LANGUAGES])
    for name, method, dictionaries in (
        ("paper", "paper", []),
        ("default", "default", []),
        ("default, MUSE", "default", muse),
    ):
        linker = Linker.open(index, dictionaries=dictionaries)
        report = linker.evaluate(qald_files(data), method=method, cutoffs=CUTOFFS)
        deepest = [report["languages"][language]["R@1000"] for language in QALD_LANGUAGES]
        print_row([name, *report["mean"].values(), *deepest])
        del linker


@main.command()
@data_argument
@index_option
@click.option("--titles", is_flag=True, help="Give each language's train titles as a dictionary.")
def names(data: Path, index: str, titles: bool) -> None:
    """The names dev files, with entities that have a popularity apart from the others."""
    files = names_files(data)
    pairs = [file.with_name(file.name.replace("dev.jsonl", "train.tsv.gz")) for file in files]
    catalogue = CatalogueFiles(open_store(index).open().folder)
    numbers = catalogue.find_entities([row["gold"] for row in records(files)])
    has_popularity = {gold: catalogue.prominence[number] > 0 for gold, number in numbers.items()}
    del catalogue
    linker = Linker.open(index, dictionaries=pairs if titles else [])
    print_header(["Language", "R@1", "R@30", "R@30, popular", "R@30, others", "Share of others"])
    started = time.perf_counter()
    for file in files:
        rows = records([file])
        report = linker.evaluate(file, cutoffs=[1, 30])
        missed = {miss["id"] for miss in report["misses"] if miss["rank"] is None}
        found = np.array([row["id"] not in missed for row in rows])
        popular = np.array([has_popularity[row["gold"]] for row in rows])
        parts = [float(found[part].mean()) if part.any() else "" for part in (popular, ~popular)]
        print_row([rows[0]["lang"], *report["mean"].values(), *parts, float(np.mean(~popular))])
    rate = len(records(files)) / (time.perf_counter() - started)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"\n{rate:.0f} names a second; {peak:.2f} GB at the peak")


if __name__ == "__main__":
    main()
