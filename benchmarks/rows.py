"""Whole rows under default settings, beside a rapidfuzz search that is filtered by country.

The rival reads countries as we do, romanises both sides, and gets its best threshold in
hindsight. Indexes are built in FOLDER unless they are there.
"""

import random
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click
import numpy as np
import pyarrow as pa
from anyascii import anyascii
from rapidfuzz import fuzz, process, utils
from report import data_argument, print_header, print_row

from pivotlink import Linker
from pivotlink.batch.tables.linking import TableRun
from pivotlink.batch.tables.source import SourceTable
from pivotlink.evaluation.measures import Answer, Scored, best_answers
from pivotlink.linker.fields.countries import countries_in
from pivotlink.textio.tables.frames import as_files
from training.splits import read_rows

CATALOGUES = ("places", "organisations", "affiliations")
MEASURES = ("top-1", "precision", "recall", "F1", "sure precision", "sure recall")
TAUGHT_ROWS, SCREENED_SHARE = 200, 0.05

Row = dict[str, str]

folder_argument = click.argument("folder", type=click.Path(path_type=Path))


@click.group(help=__doc__)
def main() -> None: ...


def opened(data: Path, folder: Path, name: str) -> tuple[Linker, list[Row]]:
    source = data / "catalogues" / name
    if not (folder / name).exists():
        folder.mkdir(parents=True, exist_ok=True)
        Linker.build(source / "catalogue.tsv.gz", folder / name)
    return Linker.open(folder / name), read_rows(source / "dev.tsv")


def scored(rows: Sequence[Row], answers: Sequence[Answer]) -> Scored:
    """A table's row may have several right ids."""
    pairs = zip(rows, answers, strict=True)
    return Scored([a.id if a.id in r["gold"].split() else r["gold"] for r, a in pairs], answers)


def measures(rows: Sequence[Row], answers: Sequence[Answer]) -> list[Any]:
    return [scored(rows, answers).measures()[name] or "" for name in MEASURES]


def ours(linker: Linker, rows: Sequence[Row], **options: Any) -> list[Answer]:
    """Link a table without its gold, as `pivotlink link --column` does."""
    with as_files(pa.Table.from_pylist(rows).drop_columns("gold")) as (path,):
        source = SourceTable(path, ["mention"], None, None)
        options["lang_column"] = "lang" if "lang" in rows[0] else None
        run = TableRun(source, column="mention", **options)
        links = [link for _, link in run.rows(lambda: linker) if link]
    return best_answers(links, partial(linker.retrieve_batch, top=1))


def rival(catalogue: Iterable[Row], rows: Sequence[Row]) -> list[Answer]:
    names: dict[str | None, list[tuple[str, str]]] = defaultdict(list)
    for entity in catalogue:
        for name in filter(None, [entity["label"], *entity.get("alias", "").split("|")]):
            for country in (None, *countries_in(entity["country"])):
                names[country].append((_plain(name), entity["id"]))
    texts = {country: [text for text, _ in own] for country, own in names.items()}
    found = []
    for row in rows:
        parts = row["mention"].split(",")
        country = min(countries_in(row.get("country", parts[-1])) & names.keys(), default=None)
        # An affiliation's longest part that matches well is its best guess.
        tried = [row["mention"]] if "country" in row else sorted(parts, key=len, reverse=True)
        hits = [process.extractOne(_plain(one), texts[country], scorer=fuzz.ratio) for one in tried]
        _, score, place = max(hits, key=lambda hit: hit[1])
        found.append((names[country][place][1], score))
    by_threshold = (
        [Answer(id_, 0, score >= least) for id_, score in found] for least in range(101)
    )
    return max(by_threshold, key=lambda answers: scored(rows, answers).measures()["F1"] or 0)


def _plain(text: str) -> str:
    return utils.default_process(anyascii(text))


@main.command(help="Rows with a country, and affiliations with an address.")
@data_argument
@folder_argument
def catalogues(data: Path, folder: Path) -> None:
    print_header(["", "", *MEASURES])
    for name in CATALOGUES:
        linker, rows = opened(data, folder, name)
        print_row([name, "pivotlink", *measures(rows, ours(linker, rows))])
        print_row(["", "names alone", *measures(rows, ours(linker.with_fields([]), rows))])
        guesses = rival(read_rows(data / "catalogues" / name / "catalogue.tsv.gz"), rows)
        print_row(["", "rapidfuzz", *measures(rows, guesses)])


@main.command(help="Tough Tables, on the full knowledge base's index.")
@data_argument
@click.argument("index")
def tables(data: Path, index: str) -> None:
    print_header(["", *MEASURES])
    linker, each = Linker.open(index), list(map(read_rows, sorted(data.glob("tables/*.tsv"))))
    for title, alone in (("pivotlink", False), ("names alone", True)):
        answers = [answer for rows in each for answer in ours(linker, rows, no_infer=alone)]
        print_row([title, *measures([row for rows in each for row in rows], answers)])


@main.command(help="Confidence against precision, with listed rows weighted down to one in 20.")
@data_argument
@folder_argument
def screening(data: Path, folder: Path) -> None:
    print_header(["", "--match-share", "Mean confidence", "precision", "recall"])
    for name in CATALOGUES[:2]:
        linker, rows = opened(data, folder, name)
        listed = np.array([bool(row["gold"]) for row in rows])
        weights = np.where(
            listed, SCREENED_SHARE / listed.sum(), (1 - SCREENED_SHARE) / (~listed).sum()
        )
        for share in (None, SCREENED_SHARE):
            ids, confidences, linked = map(
                np.array, zip(*ours(linker, rows, match_share=share), strict=True)
            )
            right = linked & (ids == [row["gold"] for row in rows])
            means = (np.average(one, weights=weights * linked) for one in (confidences, right))
            print_row([name, share or "", *means, right.sum() / listed.sum()])


@main.command(help="Train on 200 dev rows, and link the others.")
@data_argument
@folder_argument
@click.argument("names", nargs=-1, required=True)
def training(data: Path, folder: Path, names: tuple[str, ...]) -> None:
    print_header(["", "", "rows", "wrong links", *MEASURES])
    for name in names:
        linker, rows = opened(data, folder, name)
        random.Random(0).shuffle(rows)
        taught, others = rows[:TAUGHT_ROWS], rows[TAUGHT_ROWS:]
        with TemporaryDirectory() as scratch:
            linker.train(pa.Table.from_pylist(taught), ranker := Path(scratch, "ranker.json"))
            trained = Linker.open(folder / name, ranker=ranker)
        for title, own in (("shipped", linker), ("trained", trained)):
            answers = ours(own, others)
            wrong = scored(others, answers).counts()["wrong links"]
            print_row([name, title, len(others), wrong, *measures(others, answers)])


@main.command(help="The listed rows of `places`, with their entities' country and coordinates.")
@data_argument
@folder_argument
def speed(data: Path, folder: Path) -> None:
    where = {row["id"]: row for row in read_rows(data / "catalogues/places/catalogue.tsv.gz")}
    rows = [
        row | {axis: where[row["gold"]][axis] for axis in ("latitude", "longitude")}
        for row in opened(data, folder, "places")[1]
        if row["gold"]
    ]
    print_header(["", "Rows a second", "of processor time", "Seconds for the first 10", "F1"])
    for title, alone in (("Names alone", True), ("Three fields", False)):
        linker, times = Linker.open(folder / "places"), []
        for part in (rows[:10], rows[10:]):
            started = np.array([time.perf_counter(), time.process_time()])
            answers = ours(linker, part, no_match=alone)
            times.append([time.perf_counter(), time.process_time()] - started)
        rates = (round(len(part) / seconds) for seconds in times[1])
        print_row([title, *rates, f"{times[0][0]:.1f}", scored(part, answers).measures()["F1"]])


if __name__ == "__main__":
    main()
