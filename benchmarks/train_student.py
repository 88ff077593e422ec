"""Derives the student of LaBSE that ships, and then fits its basis on title pairs."""

import logging
import os
import random
import tempfile
from collections import Counter
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from report import data_argument, records
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer

from pivotlink.alignment.encoder.conversion import teacher_fingerprint
from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.encoder.student import student_file
from pivotlink.alignment.spelling.word_links import english_title, link_words
from pivotlink.retriever.index.defaults import MODEL
from pivotlink.textio.tokens import capitalised, split_words
from training.basis import fit_basis
from training.splits import train_titles
from training.student import derive_student

Pairs = list[tuple[str, str]]


def written_words(title: str) -> list[str]:
    return [title[word.start : word.end].capitalize() for word in split_words(title)]


def examples(data: Path, vocabulary: list[str], count: int) -> list[str]:
    """Titles, their words and common words, of every language alike, and a few sentences."""
    rng = random.Random(0)
    languages = list(train_titles(data).values())
    pairs = [rng.choice(rng.choice(languages)) for _ in range(count // 2)]
    titles = [english_title(gold) if rng.random() < 0.3 else title for title, gold in pairs]
    words = [rng.choice(split) for title in titles[::2] if (split := written_words(title))]
    common = [token for token in vocabulary if token.isalpha()]
    words += rng.sample(common, count * 3 // 10)
    phrases = [" ".join(rng.sample(common, 2)) for _ in range(count // 20)]
    sentences = [row["text"] for row in records(sorted(data.glob("documents/mintaka.*.train*")))]
    short = [text.capitalize() for text in words + phrases]
    return titles[1::2] + titles[::4] + short + rng.sample(sentences, count // 100)


def translations(data: Path) -> tuple[Pairs, Pairs]:
    """Pairs of titles and of their commonest words, cased as pivotlink encodes them."""
    rng, titles, words = random.Random(0), [], []
    for pairs in train_titles(data).values():
        differing = [(own, en) for own, gold in pairs if own != (en := english_title(gold))]
        rng.shuffle(differing)
        titles += [(own, capitalised(english)) for own, english in differing[:2000]]
        linked = Counter(link_words([tuple(map(written_words, p)) for p in differing[:30_000]]))
        words += [
            (own, english)
            for (own, english), count in linked.most_common()
            if count > 1 and own != english and english.isalpha()
        ][:1500]
    return titles, words


def with_fitted_basis(parts: dict[str, np.ndarray], data: Path, path: Path) -> dict:
    titles, words = translations(data)
    rows = {text: row for row, text in enumerate({t: None for p in titles + words for t in p})}
    save_file(parts, path)
    # In a cache of its own, so that no user of the real one meets this unfinished student.
    with tempfile.TemporaryDirectory() as cache, patch.dict(os.environ, PIVOTLINK_CACHE=cache):
        vectors = Encoder(MODEL).encode(list(rows))
    kinds = [
        (np.array([[rows[text] for text in pair] for pair in pairs]), count)
        for pairs, count in ((titles, 768), (words, 256))
    ]
    return parts | {"basis": parts["basis"] @ fit_basis(vectors, kinds)}


@click.command(help=__doc__)
@data_argument
@click.option("--texts", default=20_000, help="About how many examples to fit on.")
@click.option("--price", default=1.1e-5, help="The error that a neuron must save, to be kept.")
def main(data: Path, texts: int, price: float) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pivotlink").setLevel(logging.INFO)
    teacher = SentenceTransformer(MODEL, device="cpu")
    chosen = examples(data, sorted(teacher.tokenizer.get_vocab()), texts)
    parts = {name: part.copy() for name, part in derive_student(teacher, chosen, price).items()}
    path = student_file(teacher_fingerprint(MODEL))
    save_file(with_fitted_basis(parts, data, path), path)


if __name__ == "__main__":
    main()
