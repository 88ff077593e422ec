"""Links the dev mentions of real catalogues with default settings, by the public API.

The measures are those of `pivotlink evaluate` on a table, as docs/evaluating.md defines them.
"""

import json
import os
import random
import tempfile
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import click
import numpy as np
import xxhash
from report import data_argument, print_header, print_row

from pivotlink import Linker
from pivotlink.evaluation.measures import Answer, Scored, best_answers
from pivotlink.textio.files import cache_folder
from training.splits import CONCEPT_CATALOGUES, kept_from_all, read_rows

MOST_ASKED = 1000
MEASURES = ["Top-1", "Precision", "Recall", "F1", "Sure precision", "Sure recall", "Calibration"]

Row = dict[str, str]


class Task(NamedTuple):
    """A catalogue file, and the rows asked of it under each heading."""

    source: Path
    asked: dict[str, list[Row]]


def english_task(folder: Path) -> Task:
    return Task(folder / "catalogue.tsv.gz", {"": read_rows(folder / "dev.tsv")})


def translated_task(folder: Path, language: str, scratch: Path) -> Task | None:
    """Label the entities in `language`, and ask for the concepts that no model was fitted on."""
    rows = read_rows(folder / "train.tsv.gz")
    labels = {row["gold"]: row["mention"] for row in reversed(rows) if row["lang"] == language}
    unseen = {
        row["id"]: row["label"]
        for row in read_rows(folder / "catalogue.tsv.gz")
        if row["id"] in labels and kept_from_all(row["label"])
    }
    if not unseen:
        return None
    source = scratch / "catalogue.tsv"
    lines = [("id", "label"), *sorted(labels.items())]
    source.write_text("".join("\t".join(line) + "\n" for line in lines), encoding="utf-8")
    english = [{"mention": label, "lang": "en", "gold": id_} for id_, label in unseen.items()]
    others = [row for row in rows if row["gold"] in unseen and row["lang"] != language]
    others = random.Random(0).sample(others, min(len(others), MOST_ASKED))
    return Task(source, {f"-{language}-in-english": english, f"-{language}-in-others": others})


def our_answers(linker: Linker, rows: list[Row]) -> list[Answer]:
    links = linker.link_names([row["mention"] for row in rows], runners_up=1)
    return best_answers(links, partial(linker.retrieve_batch, top=1))


def rival_answers(entities: list[Row], rows: list[Row]) -> list[Answer]:
    """LaBSE's nearest label, linked above the cosine that gives the best F1 in hindsight."""
    labels = rival_vectors([entity["label"] for entity in entities])
    cosines = rival_vectors([row["mention"] for row in rows]) @ labels.T
    ids, best = [entities[column]["id"] for column in cosines.argmax(axis=1)], cosines.max(axis=1)
    right = np.array([id_ == row["gold"] for id_, row in zip(ids, rows, strict=True)])
    listed = sum(bool(row["gold"]) for row in rows)
    least = max(best, key=lambda cut: right[best >= cut].sum() / ((best >= cut).sum() + listed))
    return list(map(Answer, ids, best.tolist(), (best >= least).tolist()))


def rival_vectors(texts: list[str]) -> np.ndarray:
    key = xxhash.xxh3_128_hexdigest(json.dumps(texts).encode())
    path = cache_folder("benchmarks") / f"labse-bfloat16-{key}.npy"
    if not path.exists():
        draft = path.with_suffix(f".{os.getpid()}.npy")
        np.save(draft, rival_model().encode(texts, batch_size=128))
        draft.replace(path)
    return np.load(path)


@cache
def rival_model() -> Any:
    from rival import rival_encoder

    return rival_encoder("bfloat16")


def measure(rows: list[Row], answers: list[Answer]) -> list[float]:
    measures = Scored([row["gold"] for row in rows], answers).measures()
    return [np.nan if value is None else value for value in measures.values()]


def misses(entities: list[Row], rows: list[Row], answers: list[Answer]) -> Iterator[str]:
    labels: dict[str | None, str] = {entity["id"]: entity["label"] for entity in entities}
    yield "kind\tlang\tmention\tgold\tbest\tconfidence\n"
    for row, (best, confidence, linked) in zip(rows, answers, strict=True):
        if not row["gold"]:
            kind = "unlisted but linked" if linked else None
        elif best == row["gold"]:
            kind = None if linked else "withheld"
        else:
            kind = "wrong link" if linked else "not found"
        if kind:
            named = labels.get(row["gold"], ""), labels.get(best, "")
            yield "\t".join([kind, row["lang"], row["mention"], *named, f"{confidence:.3f}\n"])


@click.command(help=__doc__)
@data_argument
@click.argument("names", nargs=-1)
@click.option("--rival", is_flag=True, help="Add LaBSE's nearest label.")
@click.option("--labels", metavar="LANG", help="Label the concepts in this language instead.")
@click.option("--misses", "folder", type=click.Path(path_type=Path), help="Write the misses here.")
def main(
    data: Path, names: tuple[str, ...], rival: bool, labels: str | None, folder: Path | None
) -> None:
    every = sorted(file.parent.name for file in data.glob("catalogues/*/dev.tsv"))
    known = list(CONCEPT_CATALOGUES) if labels else every
    if not known or set(names) - set(known):
        raise click.UsageError(f"the catalogues are: {', '.join(known) or 'none'}")
    concepts: dict[str, list[list[float]]] = {}
    print_header(["Catalogue", "Rows", *MEASURES])
    for name in names or known:
        with tempfile.TemporaryDirectory() as scratch:
            own = data / "catalogues" / name
            task = translated_task(own, labels, Path(scratch)) if labels else english_task(own)
            if task is None:
                continue
            linker = Linker.build(task.source, Path(scratch, "index"))
            entities = read_rows(task.source)
            for heading, rows in task.asked.items():
                answers = our_answers(linker, rows)
                scores = {heading: measure(rows, answers)}
                if rival:  # a cosine is no confidence, so only the first four measures apply
                    scores[f"{heading}, LaBSE"] = measure(rows, rival_answers(entities, rows))[:4]
                for suffix, values in scores.items():
                    print_row([name + suffix, len(rows), *values])
                    if name in CONCEPT_CATALOGUES:
                        concepts.setdefault(suffix, []).append(values)
                if folder:
                    folder.mkdir(parents=True, exist_ok=True)
                    text = "".join(misses(entities, rows, answers))
                    (folder / f"{name}{heading}.tsv").write_text(text, encoding="utf-8")
    for suffix, table in concepts.items():
        if len(table) > 1:
            print_row([f"mean of {len(table)} of concepts{suffix}", "", *np.mean(table, axis=0)])


if __name__ == "__main__":
    main()
