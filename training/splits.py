"""Which titles and concepts go to which model. QALD's entities go to none."""

import os
import zlib
from pathlib import Path

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.textio.files import read_json_lines, read_lines

CONCEPT_CATALOGUES = ("procurement", "eurovoc", "shop", "map-features", "unicode-names")
NAME_CATALOGUES = ("places", "organisations")
# Catalogues named here, with commas between, go to no model: they then show how a new one fares.
LEFT_OUT = "PIVOTLINK_LEFT_OUT"


def taught_catalogues() -> list[str]:
    left_out = os.getenv(LEFT_OUT, "").split(",")
    return [name for name in (*CONCEPT_CATALOGUES, *NAME_CATALOGUES) if name not in left_out]


def catalogue_pairs(data: Path, name: str) -> list[tuple[str, str]]:
    """Return a real catalogue's train mentions, each with its entity's label."""
    folder = data / "catalogues" / name
    labels = {row["id"]: row["label"] for row in read_rows(folder / "catalogue.tsv.gz")}
    rows = read_rows(folder / "train.tsv.gz")
    return [(row["mention"], labels[row["gold"]]) for row in rows if row["gold"] in labels]


def kept_from_rehearsal(english: str) -> bool:
    """One concept in 10 is new to the term model that the decider is fitted with."""
    return _label_hash(english) % 10 == 0


def kept_from_all(english: str) -> bool:
    """A quarter of those go to no model at all, and serve for measuring."""
    return _label_hash(english) % 40 == 0


def _label_hash(english: str) -> int:
    return zlib.crc32(english.casefold().encode())


def read_rows(path: Path) -> list[dict[str, str]]:
    """Read one of the data's tab-separated files, in which nothing is quoted."""
    header, *rows = (line.rstrip("\n").split("\t") for line in read_lines(path))
    return [dict(zip(header, row, strict=True)) for row in rows]


def qald_entities(data: Path) -> set[str]:
    files = (data / "qald").glob("*.jsonl")
    return {gold for file in files for _, row in read_json_lines(file) for gold in row["entities"]}


def train_titles(data: Path, held_out: bool = False) -> dict[str, list[tuple[str, str]]]:
    """Return each language's (title, entity) pairs.

    One entity in 16 is kept from the spelling and term models, so that the decider is fitted on
    names that are as new to them as a user's will be.
    """
    excluded = qald_entities(data)
    return {
        file.name.split(".")[0]: [
            (title, gold)
            for title, gold in read_pairs(file)
            if gold not in excluded and (zlib.crc32(gold.encode()) % 16 == 0) == held_out
        ]
        for file in sorted((data / "names").glob("*.train.tsv.gz"))
    }
