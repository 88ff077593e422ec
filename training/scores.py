"""Dev scores for the manifest. Each is taken with the step's new models in the product."""

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from pivotlink import Linker
from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.spelling.model import DEFAULT_NETWORK, PAPER_NETWORK, SpellingModel
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.alignment.terms.model import term_model
from pivotlink.alignment.unit_vectors import unit
from pivotlink.retriever.index.defaults import MODEL
from training.documents import records
from training.splits import train_titles
from training.step import Job
from training.terms import split_texts

Embed = Callable[[Sequence[str]], np.ndarray]
_DOCUMENTS = ("indiclink.as", "indiclink.hi", "mintaka.en", "news100.de")


def meanings(job: Job) -> dict[str, float]:
    encode = Encoder(MODEL).encode
    return _recall_at_10(job.data, encode, encode, [])


def terms(job: Job) -> dict[str, float]:
    def embed(names: Sequence[str]) -> np.ndarray:
        words, starts, flat = split_texts(list(names))
        return unit(np.add.reduceat(term_model().embed(words)[flat], starts[:-1]))

    return _recall_at_10(job.data, embed, embed, [])


def spellings(job: Job) -> dict[str, float]:
    return recall_by_spelling(DEFAULT_NETWORK, job.data)


def paper_spellings(job: Job) -> dict[str, float]:
    return recall_by_spelling(PAPER_NETWORK, job.data)


def titles(job: Job) -> dict[str, float]:
    files = sorted(job.data.glob("names/*.dev.jsonl"))
    return _rounded(Linker.open(job.index).evaluate(files, cutoffs=[1, 30])["mean"])


def documents(job: Job) -> dict[str, float]:
    files = [job.data / "documents" / f"{name}.dev.jsonl" for name in _DOCUMENTS]
    chosen = job.either(files, files[:3])
    return _rounded(Linker.open(job.index).evaluate(chosen)["linking_all"])


def recall_by_spelling(network: Path, data: Path) -> dict[str, float]:
    """R@10 by this network alone, among the dev entities and 100,000 other titles."""
    embed, others = SpellingModel(network).embed_names, train_titles(data)["de"]
    return _recall_at_10(data, embed, lambda names: embed(names, True), [g for _, g in others])


def _recall_at_10(
    data: Path, foreign: Embed, english: Embed, others: list[str]
) -> dict[str, float]:
    dev = {f.name.split(".")[0]: records([f]) for f in sorted(data.glob("names/*.dev.jsonl"))}
    pool = sorted({*others, *(row["gold"] for rows in dev.values() for row in rows)})
    place = {gold: number for number, gold in enumerate(pool)}
    labels = english([english_title(gold) for gold in pool])
    recall = {}
    for language, rows in dev.items():
        cosines = foreign([row["mention"] for row in rows]) @ labels.T
        right = cosines[np.arange(len(rows)), [place[row["gold"]] for row in rows]]
        recall[f"R@10 {language}"] = float(np.mean((cosines >= right[:, None]).sum(1) <= 10))
    return _rounded(recall)


def _rounded(scores: dict[str, float]) -> dict[str, float]:
    return {name: round(value, 3) for name, value in scores.items()}
