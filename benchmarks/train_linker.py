"""Fit what the linker ships: the tagger, the entity type classifier and the ranker."""

import json
import logging
import random
from pathlib import Path

import click
import numpy as np
import torch
from report import data_argument, index_option, records
from train_fusion import PRODUCTS, sibling_jobs

from pivotlink.evaluation.labelled import parse_labelled
from pivotlink.fitting.ranker import numbered
from pivotlink.indexer.engines import open_store
from pivotlink.linker.documents import Document
from pivotlink.linker.features import ENTITY_FEATURES, NONE_FEATURES
from pivotlink.linker.pipeline import DocumentLinker
from pivotlink.linker.profiles import ENTITY_TYPES, Profiles
from pivotlink.linker.ranker import DEFAULT_RANKER, Ranker
from pivotlink.linker.ranker_training import (
    NIL,
    Labelled,
    choices,
    fit_choices,
    fit_spans,
    span_examples,
)
from pivotlink.linker.reading import TAGGER, Reader
from pivotlink.linker.spotting import SPAN_FEATURES
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.files import cache_folder
from training.catalogues import lookalikes, small_index, write_subset
from training.documents import (
    Record,
    indiclink_documents,
    mintaka_documents,
    own_documents,
    product_documents,
)
from training.projection import projected_documents
from training.splits import train_titles
from training.tagger import Tagged, train_entity_types, train_tagger, word_labels

# Sets that have no NIL get some by hiding this share of their entities from the retriever.
HIDDEN_IN_DOCUMENTS, HIDDEN_IN_NAMES = 0.05, 0.2


class Material:
    """The three catalogues, and the documents for each."""

    def __init__(self, data: Path, index: str) -> None:
        self.data, self.rng = data, random.Random(0)
        self.full = Retriever(Index(open_store(index)))
        self.own, self.product_rows = own_documents(), product_documents()
        # A user's catalogue lacks most of what a text names.
        golds = sorted({m["gold"] for row in self.own for m in row["mentions"] if m.get("gold")})
        self.small, self.small_rows = self._cut(golds[::2], 3000, ["id", "label"])
        famous = [m["gold"] for row in self.own[1::5] for m in row["mentions"] if m.get("gold")]
        kept = self.rng.sample(famous, 2 * len(famous) // 3)
        self.tiny, self.tiny_rows = self._cut(
            kept, 500, ["id", "label", "popularity", "description"]
        )
        self.products = Retriever(small_index(PRODUCTS / "catalogue.tsv"))
        saved = cache_folder("benchmarks") / "mintaka-projected.json"
        if not saved.exists():
            saved.write_text(json.dumps(projected_documents(Reader(self.full), data)))
        self.questions = mintaka_documents(data) + json.loads(saved.read_text())
        self.rng.shuffle(self.questions)

    def _cut(self, ids: list[str], size: int, columns: list[str]) -> tuple[Retriever, list[Record]]:
        """Return a small catalogue, and the documents with what it lacks as NIL."""
        ids = ids + lookalikes(self.full.index, ids[::2])
        index = small_index(write_subset(self.full.index.catalogue, ids, size, columns))
        kept = set(index.catalogue.entities["id"].to_pylist())
        rows = [
            row
            | {
                "mentions": [
                    m if m.get("gold") in kept else m | {"gold": None} for m in row["mentions"]
                ]
            }
            for row in self.own
        ]
        return Retriever(index), rows

    def labelled(
        self, retriever: Retriever, rows: list[Record], hidden: float = 0
    ) -> list[Labelled]:
        result = []
        for document, golds in numbered(retriever.index.catalogue, list(map(parse_labelled, rows))):
            without = [gold if gold >= 0 and self.rng.random() < hidden else -1 for gold in golds]
            answers = [
                NIL if gone >= 0 else gold for gold, gone in zip(golds, without, strict=True)
            ]
            result.append(Labelled(document._replace(without=without), answers))
        return result


def lowercased(rows: list[Record]) -> list[Record]:
    lowered = (
        row | {"text": row["text"].lower()} for row in rows if row["text"] != row["text"].lower()
    )
    return [row for row in lowered if "i̇" not in row["text"]]  # İ would shift the offsets


def tagged(retriever: Retriever, rows: list[Record], complete: bool = True) -> list[Tagged]:
    reader = Reader(retriever)
    read = reader.prepare([Document(row["text"]) for row in rows])
    labels = {
        id(one): word_labels(
            len(one.words),
            [(one.words_in((m["start"], m["end"])), m.get("type")) for m in row["mentions"]],
            complete,
        )
        for one, row in zip(read, rows, strict=True)
    }
    return [
        Tagged(inputs.astype(np.float16), *(own[passage.words] for own in labels[id(one)]))
        for one, passage, inputs in reader.tagger_inputs(read)
    ]


def fit_tagger(material: Material, rows: dict[str, list[Record]]) -> None:
    full, own = material.full, rows["own"]
    passages = 2 * tagged(full, own) + tagged(full, lowercased(own))
    passages += tagged(material.small, own[::2] + lowercased(own[1::2]))
    passages += 3 * tagged(material.products, rows["products"] + lowercased(rows["products"]))
    passages += tagged(full, rows["questions"] + lowercased(rows["questions"][::4]))
    passages += tagged(full, indiclink_documents(material.data)[::3], complete=False)
    train_tagger(passages, 8, TAGGER)


def fit_entity_types(material: Material) -> None:
    index = material.full.index
    kinds = {m["gold"]: m["type"] for row in material.own for m in row["mentions"] if m.get("gold")}
    numbers = index.catalogue.find_entities(list(kinds))
    profiles = Profiles(index, infer_types=False).of(numbers.values())
    described = np.array(
        [[*profiles[n].name_vector, *profiles[n].about_vector] for n in numbers.values()]
    )
    bare = described * (np.arange(described.shape[1]) < described.shape[1] // 2)
    train_entity_types(
        np.concatenate([described, bare]), 2 * [kinds[id_] for id_ in numbers], ENTITY_TYPES
    )


def as_document(mention: str, gold: str | None) -> Record:
    return {"text": mention, "mentions": [{"start": 0, "end": len(mention), "gold": gold}]}


def fit_ranker(material: Material, held_out: dict[str, list[Record]]) -> None:
    start = Ranker(
        *(np.zeros(len(names)) for names in (ENTITY_FEATURES, NONE_FEATURES, SPAN_FEATURES))
    )
    start.entity[0] = 1
    full, small, tiny, products = (
        DocumentLinker(retriever, start)
        for retriever in (material.full, material.small, material.tiny, material.products)
    )
    titles = train_titles(material.data, for_fusion=True)
    names = [
        as_document(*pair)
        for pairs in titles.values()
        for pair in material.rng.sample(pairs, min(len(pairs), 50))
    ]
    product_names = [
        as_document(row["mention"], row["gold"])
        for row in records([PRODUCTS / "mentions.train.jsonl"])
    ]
    sets = [
        (full, material.own, 0.0),
        (full, indiclink_documents(material.data), HIDDEN_IN_DOCUMENTS),
        (full, material.questions[:700] + mintaka_documents(material.data), HIDDEN_IN_DOCUMENTS),
        (full, names, HIDDEN_IN_NAMES),
        (small, material.small_rows[::3], 0.0),
        (tiny, material.tiny_rows[1::5], 0.0),
        (
            tiny,
            [
                as_document(row["text"][m["start"] : m["end"]], m["gold"])
                for row in material.tiny_rows[1::10]
                for m in row["mentions"]
            ],
            0.0,
        ),
        (products, material.product_rows, 0.0),
        (products, product_names, HIDDEN_IN_NAMES),
    ]
    every_title = [pair for pairs in titles.values() for pair in pairs]
    for index, _, pairs in sibling_jobs(
        material.full.index, every_title, [30, 70, 300], material.rng
    ):
        listed = index.catalogue.find_entities([gold for _, gold in pairs])
        rows = [as_document(title, gold if gold in listed else None) for title, gold in pairs]
        sets.append((DocumentLinker(Retriever(index), start), rows, 0.0))
    examples = []
    for linker, rows, hidden in sets:
        with linker.retriever.single_threaded():
            examples += choices(linker, material.labelled(linker.retriever, rows, hidden))
    ranker = fit_choices(examples, start, pull=2)

    spotted = [
        (full, held_out["own"] + lowercased(held_out["own"][::3]) + held_out["questions"]),
        (
            small,
            [
                row
                for row in material.small_rows
                if row["text"] in {one["text"] for one in held_out["own"]}
            ],
        ),
        (products, held_out["products"] + lowercased(held_out["products"])),
    ]
    parts = [
        span_examples(linker, material.labelled(linker.retriever, rows)) for linker, rows in spotted
    ]
    features, right = (np.concatenate(part) for part in zip(*parts, strict=True))
    fit_spans(features, right, ranker, pull=0.5).save(DEFAULT_RANKER)
    print(f"Fitted on {len(examples):,} mentions and {len(right):,} proposed spans")


@click.command(help=__doc__)
@data_argument
@index_option
@click.option("--ranker-only", is_flag=True, help="Keep the tagger and the type classifier.")
def main(data: Path, index: str, ranker_only: bool) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pivotlink").setLevel(logging.INFO)
    torch.set_num_threads(1)
    material = Material(data, index)
    rows = {"own": material.own, "products": material.product_rows, "questions": material.questions}
    # The choice among spans is fitted on text that the tagger has not seen, as a user's will be.
    shares = {"own": 5, "products": 3, "questions": 8}
    held_out = {name: own[:: shares[name]] for name, own in rows.items()}
    if not ranker_only:
        fit_entity_types(material)
        seen = {
            name: [row for n, row in enumerate(own) if n % shares[name]]
            for name, own in rows.items()
        }
        with material.full.single_threaded():
            fit_tagger(material, seen)
    fit_ranker(material, held_out)


if __name__ == "__main__":
    main()
