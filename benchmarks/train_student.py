"""Derives the student of LaBSE that ships, from train titles and the model's own vocabulary."""

import logging
import random
from pathlib import Path

import click
from report import data_argument, records
from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer
from splits import train_titles

from pivotlink.alignment.encoder_files import teacher_fingerprint
from pivotlink.alignment.student import student_file
from pivotlink.alignment.student_training import derive_student
from pivotlink.alignment.word_links import english_title
from pivotlink.defaults import MODEL
from pivotlink.textio.tokens import split_words


def examples(data: Path, vocabulary: list[str], count: int) -> list[str]:
    """Titles, their words and common words, of every language alike, and a few sentences."""
    rng = random.Random(0)
    languages = list(train_titles(data).values())
    pairs = [rng.choice(rng.choice(languages)) for _ in range(count // 2)]
    titles = [english_title(gold) if rng.random() < 0.3 else title for title, gold in pairs]
    words = [
        title[word.start : word.end]
        for title in titles[::2]
        if (split := split_words(title))
        for word in [rng.choice(split)]
    ]
    common = [token for token in vocabulary if token.isalpha()]
    words += rng.sample(common, count * 3 // 10)
    phrases = [" ".join(rng.sample(common, 2)) for _ in range(count // 20)]
    sentences = [row["text"] for row in records(sorted(data.glob("documents/mintaka.*.train*")))]
    capitalised = [text.capitalize() for text in words + phrases]
    return titles[1::2] + titles[::4] + capitalised + rng.sample(sentences, count // 100)


@click.command(help=__doc__)
@data_argument
@click.option("--texts", default=20_000, help="About how many examples to fit on.")
@click.option("--price", default=1.1e-5, help="The error that a neuron must save, to be kept.")
def main(data: Path, texts: int, price: float) -> None:
    logging.basicConfig(format="%(message)s")
    logging.getLogger("pivotlink").setLevel(logging.INFO)
    teacher = SentenceTransformer(MODEL, device="cpu")
    chosen = examples(data, sorted(teacher.tokenizer.get_vocab()), texts)
    parts = derive_student(teacher, chosen, price)
    save_file({k: v.copy() for k, v in parts.items()}, student_file(teacher_fingerprint(MODEL)))


if __name__ == "__main__":
    main()
