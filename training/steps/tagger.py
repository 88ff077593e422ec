"""Fits the name tagger and the entity type classifier."""

from pathlib import Path

import numpy as np
import torch

from pivotlink.linker.documents import Document
from pivotlink.linker.profiles import Profiles
from pivotlink.linker.reading import Reader
from pivotlink.retriever.retriever import Retriever
from training.documents import (
    Record,
    indiclink_documents,
)
from training.linker_material import Material, lowercased
from training.step import Job
from training.tagger import Tagged, train_entity_types, train_tagger, word_labels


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


def fit_tagger(material: Material, output: Path) -> None:
    rows = material.rows(held_out=False)
    full, own = material.full, rows["own"]
    passages = 2 * tagged(full, own) + tagged(full, lowercased(own))
    passages += tagged(material.small, own[::2] + lowercased(own[1::2]))
    passages += 3 * tagged(material.products, rows["products"] + lowercased(rows["products"]))
    passages += tagged(full, rows["questions"] + lowercased(rows["questions"][::4]))
    passages += tagged(full, indiclink_documents(material.data)[::3], complete=False)
    train_tagger(passages, 8, output)


def fit_entity_types(material: Material, output: Path) -> None:
    index = material.full.index
    kinds = {m["gold"]: m["type"] for row in material.own for m in row["mentions"] if m.get("gold")}
    numbers = index.catalogue.find_entities(list(kinds))
    profiles = Profiles(index, infer_types=False).of(numbers.values())
    described = np.array(
        [[*profiles[n].name_vector, *profiles[n].about_vector] for n in numbers.values()]
    )
    bare = described * (np.arange(described.shape[1]) < described.shape[1] // 2)
    train_entity_types(
        np.concatenate([described, bare]), 2 * [kinds[id_] for id_ in numbers], output
    )


def run(job: Job) -> None:
    torch.set_num_threads(1)
    material = Material(job)
    fit_entity_types(material, job.output("linker/data/entity-types.safetensors"))
    with material.full.single_threaded():
        fit_tagger(material, job.output("linker/data/tagger.onnx"))
