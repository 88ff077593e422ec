"""Derives LaBSE's student. It keeps the shipped basis, in which every index stores its vectors."""

import random
from pathlib import Path

from safetensors.numpy import save_file
from sentence_transformers import SentenceTransformer

from pivotlink.alignment.encoder.conversion import teacher_fingerprint
from pivotlink.alignment.encoder.student import Student, student_file
from pivotlink.alignment.hub import REVISIONS
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.retriever.index.defaults import MODEL
from pivotlink.textio.tokens import split_words
from training.documents import records
from training.splits import train_titles
from training.step import SEED, Job
from training.student import derive_student

_PRICE = 1.1e-5  # the error that a neuron must save, to be kept


def written_words(title: str) -> list[str]:
    return [title[word.start : word.end].capitalize() for word in split_words(title)]


def examples(data: Path, vocabulary: list[str], count: int) -> list[str]:
    """Titles, their words and common words, of every language alike, and a few sentences."""
    rng = random.Random(SEED)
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


def run(job: Job) -> None:
    shipped = student_file(teacher_fingerprint(MODEL))
    teacher = SentenceTransformer(MODEL, device="cpu", revision=REVISIONS[MODEL])
    texts = examples(job.data, sorted(teacher.tokenizer.get_vocab()), job.either(20_000, 60))
    derived = derive_student(teacher, texts, job.either(_PRICE, 0))
    parts = {name: part.copy() for name, part in derived.items()}
    output = job.output(f"alignment/encoder/data/{shipped.name}")
    save_file(parts | {"basis": Student(shipped).basis}, output)
