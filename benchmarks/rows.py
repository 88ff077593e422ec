"""Whole rows under default settings, beside a rapidfuzz search that is filtered by country.

The rival reads countries as we do, romanises both sides, and gets its best threshold in
hindsight. Indexes are built in FOLDER unless they are there.
"""

import csv
import gzip
import json
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
from anyascii import anyascii
from rapidfuzz import fuzz, process, utils
from report import data_argument, print_header, print_row

from pivotlink import Linker
from pivotlink.batch.tables.linking import link_table
from pivotlink.linker.fields.countries import countries_in

CATALOGUES = ("places", "organisations", "affiliations")
SURE = 0.9

Row = dict[str, str]


class Answer(NamedTuple):
    best: str | None
    score: float
    is_linked: bool


def read(path: Path) -> list[Row]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


def measures(rows: Sequence[Row], answers: Sequence[Answer]) -> list[float]:
    """Top-1, precision, recall, F1, sure precision and sure recall."""
    right = np.array(
        [one.best in row["gold"].split() for row, one in zip(rows, answers, strict=True)]
    )
    linked = np.array([one.is_linked for one in answers])
    sure = linked & np.array([one.score >= SURE for one in answers])
    listed = sum(bool(row["gold"]) for row in rows)
    found, surely = (right & linked).sum(), (right & sure).sum()
    precisions = found / max(linked.sum(), 1), surely / max(sure.sum(), 1)
    f1 = 2 * found / (linked.sum() + listed)
    return [right.sum() / listed, precisions[0], found / listed, f1, precisions[1], surely / listed]


def ours(linker: Linker, rows: Sequence[Row], folder: Path, **options: Any) -> list[Answer]:
    """Link a table without its gold, as `pivotlink link --column` does."""
    columns = [name for name in rows[0] if name != "gold"]
    with (file := folder / "rows.csv").open("w", encoding="utf-8", newline="") as stream:
        csv.writer(stream).writerows([columns, *([row[name] for name in columns] for row in rows)])
    options |= {"lang_column": "lang" if "lang" in columns else None, "output_format": "jsonl"}
    with redirect_stdout(StringIO()) as printed:
        link_table(lambda: linker, file, column="mention", **options)
    answers = []
    for record in map(json.loads, printed.getvalue().rstrip("\n").split("\n")):
        others = [one["id"] for one in record["pivotlink_runners_up"] if one["score"]]
        id_, score = record["pivotlink_id"], record["pivotlink_confidence"] or 0
        answers.append(Answer(id_ or next(iter(others), None), score, id_ is not None))
    return answers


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
    return max(by_threshold, key=lambda answers: measures(rows, answers)[3])


def _plain(text: str) -> str:
    return utils.default_process(anyascii(text))


def rows_a_second(index: Path, catalogue: list[Row], rows: list[Row], folder: Path) -> None:
    """Each run opens the index anew, so its time includes studying the fields."""
    where = {entity["id"]: entity for entity in catalogue}
    names = ("country", "latitude", "longitude")
    full = [
        row | {name: where[row["gold"]][name] for name in names[1:]} for row in rows if row["gold"]
    ]
    print_header(["places", "Rows a second of processor time", "F1"])
    for title, alone in (("Names alone", True), (", ".join(names), False)):
        linker = Linker.open(index)
        linker.link_names(["Köln"])
        started = time.process_time()
        answers = ours(linker, full, folder, no_match=alone)
        speed = round(len(full) / (time.process_time() - started))
        print_row([title, speed, measures(full, answers)[3]])


@click.command(help=__doc__)
@data_argument
@click.argument("folder", type=click.Path(path_type=Path))
@click.option("--index", help="The full knowledge base's index, for the tables.")
@click.option("--only", multiple=True, type=click.Choice([*CATALOGUES, "tables", "speed"]))
def main(data: Path, folder: Path, index: str | None, only: tuple[str, ...]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    chosen, sources = set(only or [*CATALOGUES, "tables", "speed"]), data / "catalogues"

    def built(name: str) -> Path:
        if not (folder / name).exists():
            Linker.build(sources / name / "catalogue.tsv.gz", folder / name)
        return folder / name

    print_header(["", "", "Top-1", "Precision", "Recall", "F1", "Sure precision", "Sure recall"])
    for name in filter(chosen.__contains__, CATALOGUES):
        rows, linker = read(sources / name / "dev.tsv"), Linker.open(built(name))
        if "country" in rows[0]:
            alone = ours(linker, rows, folder, no_match=True)
            print_row([name, "names alone", *measures(rows, alone)])
        print_row([name, "pivotlink", *measures(rows, ours(linker, rows, folder))])
        guesses = rival(read(sources / name / "catalogue.tsv.gz"), rows)
        print_row([name, "rapidfuzz", *measures(rows, guesses)[:4], "", ""])
    if index and "tables" in chosen:
        linker, tables = Linker.open(index), list(map(read, sorted(data.glob("tables/*.tsv"))))
        for title, alone in (("names alone", True), ("pivotlink", False)):
            answers = [one for rows in tables for one in ours(linker, rows, folder, no_infer=alone)]
            print_row(["tables", title, *measures([r for rows in tables for r in rows], answers)])
    if "speed" in chosen:
        files = (sources / "places" / name for name in ("catalogue.tsv.gz", "dev.tsv"))
        rows_a_second(built("places"), *map(read, files), folder)


if __name__ == "__main__":
    main()
