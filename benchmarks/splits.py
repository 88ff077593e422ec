"""Which training titles go to which model. QALD's entities go to none."""

import zlib
from pathlib import Path

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.textio.files import read_json_lines


def qald_entities(data: Path) -> set[str]:
    files = (data / "qald").glob("*.jsonl")
    return {gold for file in files for _, row in read_json_lines(file) for gold in row["entities"]}


def train_titles(data: Path, for_fusion: bool = False) -> dict[str, list[tuple[str, str]]]:
    """Return each language's (title, entity) pairs.

    One entity in 16 is kept from the spelling network, so that fusion is fitted on names that
    are as new to the network as a user's will be.
    """
    excluded = qald_entities(data)
    return {
        file.name.split(".")[0]: [
            (title, gold)
            for title, gold in read_pairs(file)
            if gold not in excluded and (zlib.crc32(gold.encode()) % 16 == 0) == for_fusion
        ]
        for file in sorted((data / "names").glob("*.train.tsv.gz"))
    }
