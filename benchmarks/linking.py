"""Linking on the full knowledge base and the dev files."""

import csv
import random
import subprocess
import sys
import time
from pathlib import Path

import click
import numpy as np
from report import (
    data_argument,
    index_option,
    names_files,
    print_header,
    print_row,
    qald_files,
    records,
)

from pivotlink import Linker
from pivotlink.textio.files import cache_folder, read_lines

MEASURES = [
    "first candidate",
    "accuracy",
    "NIL F1",
    "type accuracy",
    "calibration error",
    "precision",
    "recall",
    "F1",
]


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@index_option
def documents(data: Path, index: str) -> None:
    """Spans given, and from raw text where all names are marked."""
    folder, linker = data / "documents", Linker.open(index)
    sets = {
        "NEREL": ("nerel.ru", True),
        "News-100": ("news100.de", True),
        "IndicLink": ("indiclink.*", False),
        "Mintaka, English": ("mintaka.en", True),
        "Mintaka, eight others": ("mintaka.?[!n]", True),
    }
    print_header(["Set", "Gold", *MEASURES])
    for name, (pattern, end_to_end) in sets.items():
        files = sorted(folder.glob(f"{pattern}.dev.jsonl"))
        report = linker.evaluate(files, end_to_end=end_to_end)
        parts = report["linking"] if len(files) > 1 else {}
        for label, scores in ({name: report["linking_all"]} | parts).items():
            print_row([label, scores["gold"], *(scores.get(measure, "") for measure in MEASURES)])


@main.command()
@data_argument
@index_option
def questions(data: Path, index: str) -> None:
    """QALD's keywords, without and with their question as context."""
    linker = Linker.open(index)
    print_header(["Ranking", "R@1", "R@5", "R@10"])
    for name, disambiguate in (("First candidate, no context", False), ("Default ranker", True)):
        report = linker.evaluate(qald_files(data), cutoffs=[1, 5, 10], disambiguate=disambiguate)
        print_row([name, *report["mean"].values()])


@main.command()
@data_argument
def table(data: Path) -> None:
    """The names dev files as one table, on an index built without a fifth of their entities."""
    rows, work = records(names_files(data)), cache_folder("benchmarks", "table")
    golds = sorted({row["gold"] for row in rows})
    removed = set(random.Random(0).sample(golds, len(golds) // 5))
    if not (work / "index").exists():
        sources = [work / source.stem for source in sorted((data / "kb").glob("*.tsv.xz"))]
        for source in sources:
            lines = read_lines(data / "kb" / f"{source.name}.xz", newline="\n")
            with source.open("w", encoding="utf-8", newline="") as file:
                file.writelines(line for line in lines if removed.isdisjoint(line[:-1].split("\t")))
        Linker.build(sources, work / "index")
    with (work / "names.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([["name"], *([row["mention"]] for row in rows)])
    arguments = ["--input", work / "names.csv", "--column", "name", "--output", work / "linked.csv"]
    started = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "pivotlink", "link", "--index", work / "index", *arguments],
        check=True,
    )
    print(f"{len(rows) / (time.perf_counter() - started):.0f} rows a second")
    linked = list(csv.DictReader(read_lines(work / "linked.csv")))
    confidence = np.array([float(row["pivotlink_confidence"] or 0) for row in linked])
    right = np.array(
        [ours["pivotlink_id"] == row["gold"] for ours, row in zip(linked, rows, strict=True)]
    )
    print_header(["Confidence at least", "Share of rows", "Precision"])
    for least in (0.5, 0.8, 0.9, 0.95):
        print_row(
            [least, float(np.mean(confidence >= least)), float(right[confidence >= least].mean())]
        )


@main.command()
@data_argument
@index_option
def speed(data: Path, index: str) -> None:
    """Words a second on raw news, each length in a linker that has seen none of it."""
    words = " ".join(
        row["text"] for row in records([data / "documents" / "nerel.ru.dev.jsonl"])
    ).split(" ")
    print_header(["Words", "Seconds", "Words a second"])
    for part in (words[:1000], words[1000:11000]):
        linker = Linker.open(index)
        linker.link("Köln liegt am Rhein.")
        started = time.perf_counter()
        linker.link(" ".join(part))
        seconds = time.perf_counter() - started
        print_row([len(part), f"{seconds:.1f}", round(len(part) / seconds)])


if __name__ == "__main__":
    main()
