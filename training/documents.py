"""The openly licensed documents that shipped weights are fitted on."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pivotlink.textio.files import read_json_lines, read_lines

OWN = Path(__file__).parent / "data" / "documents"
PRODUCTS = Path(__file__).parent / "data" / "products-train"
# Assamese is in no training set at all, to show how a new language fares.
INDICLINK = ["hi", "ta", "te", "ur"]

_MARKUP = re.compile(r"\[\[(.+?)\|([^|]+?)\|([A-Z]+)\]\]")

Record = dict[str, Any]


def records(files: Iterable[Path]) -> list[Record]:
    return [record for file in files for _, record in read_json_lines(file)]


def own_documents(most_of_each: int | None = None) -> list[Record]:
    names = ("eastern", "western", "asian")
    return [row for name in names for row in _marked_up(name, "dbr:")[:most_of_each]]


def product_documents() -> list[Record]:
    return _marked_up("products", "")


def indiclink_documents(data: Path) -> list[Record]:
    return records(data / "documents" / f"indiclink.{lang}.train.jsonl" for lang in INDICLINK)


def mintaka_documents(data: Path, language: str = "en") -> list[Record]:
    return records([data / "documents" / f"mintaka.{language}.train.jsonl"])


def _marked_up(name: str, prefix: str) -> list[Record]:
    documents = []
    for line in read_lines(OWN / f"{name}.train.tsv"):
        language, marked = line.rstrip("\n").split("\t")
        text, *pieces = _MARKUP.split(marked)
        mentions = []
        for start in range(0, len(pieces), 4):
            surface, entity, kind, following = pieces[start : start + 4]
            mention = {"start": len(text), "end": len(text) + len(surface), "type": kind}
            if entity != "?":
                mention["gold"] = None if entity == "NIL" else prefix + entity
            mentions.append(mention)
            text += surface + following
        documents.append({"lang": language, "text": text, "mentions": mentions})
    return documents
