"""Train the spelling networks that ship, or race the designs on the names dev files."""

import json
import logging
import random
import time
from pathlib import Path

import click
import numpy as np
import report  # noqa: F401

from pivotlink.alignment.spelling.examples import Example
from pivotlink.alignment.spelling.model import DEFAULT_NETWORK, PAPER_NETWORK, SpellingModel
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.textio.files import cache_folder, read_json_lines
from training.spelling_examples import mine_examples, respelled
from training.spelling_networks import train_spelling
from training.splits import train_titles

# Large languages are cut and small ones repeated, so that no script drowns the others.
MOST_LATIN, MOST, FEWEST = 15_000, 110_000, 40_000
LATIN = {"de", "es", "fr", "it", "nl", "pt", "ro", "tl"}
DEV_LANGUAGES = ["te", "hi", "bn", "ta", "mn", "mr", "lo", "yue", "yi", "ps"]
# Every language written in the Telugu, Bengali, Hebrew or Lao script.
UNSEEN = {"te", "bn", "he", "yi", "lo"}


def mined(data: Path) -> dict[str, list[Example]]:
    saved = cache_folder("benchmarks") / "spelling-examples.json"
    if not saved.exists():
        found = {
            language: mine_examples((title, english_title(gold)) for title, gold in titles)
            for language, titles in train_titles(data).items()
        }
        saved.write_text(json.dumps(found))
    return {
        language: [Example(tuple(source), tuple(english)) for source, english in rows]
        for language, rows in json.loads(saved.read_text()).items()
    }


def balanced(by_language: dict[str, list[Example]]) -> list[Example]:
    rng = random.Random(0)
    examples = []
    for language, rows in by_language.items():
        if language in LATIN:
            examples += rng.sample(rows, min(len(rows), MOST_LATIN))
        else:
            examples += rng.sample(rows, min(len(rows), MOST)) * min(4, FEWEST // len(rows) + 1)
    return examples + respelled(examples, len(examples) // 15, rng)


def recall_by_spelling(path: Path, data: Path) -> dict[str, float]:
    """R@10 by this network alone, among the dev entities and 100,000 other titles."""
    dev = {
        language: [row for _, row in read_json_lines(data / "names" / f"{language}.dev.jsonl")]
        for language in DEV_LANGUAGES
    }
    golds = [row["gold"] for rows in dev.values() for row in rows]
    pool = sorted({*golds, *(gold for _, gold in train_titles(data)["de"])})
    place = {gold: number for number, gold in enumerate(pool)}
    model = SpellingModel(path)
    titles = model.embed_names([english_title(gold) for gold in pool], english=True)
    recall = {}
    for language, rows in dev.items():
        cosines = model.embed_names([row["mention"] for row in rows], english=False) @ titles.T
        right = cosines[np.arange(len(rows)), [place[row["gold"]] for row in rows]]
        recall[language] = round(float(np.mean((cosines >= right[:, None]).sum(1) <= 10)), 3)
    return recall


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("job", type=click.Choice(["default", "paper", "race"]))
@click.option("--steps", type=int, help="Batches of 1,024 examples.")
def main(data: Path, job: str, steps: int | None) -> None:
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    by_language = mined(data)
    scratch = cache_folder("benchmarks") / "raced.onnx"
    runs = {
        "default": [("convolution", "contrastive", set(), 5000, DEFAULT_NETWORK)],
        "paper": [("bilstm", "max-margin", set(), 1000, PAPER_NETWORK)],
        "race": [
            ("bilstm", "max-margin", set(), 400, scratch),
            ("bilstm", "contrastive", set(), 400, scratch),
            ("trigrams", "contrastive", set(), 400, scratch),
            ("convolution", "contrastive", set(), 400, scratch),
            ("convolution", "contrastive", UNSEEN, 400, scratch),
        ],
    }
    for design, loss, left_out, usual_steps, output in runs[job]:
        examples = balanced({key: rows for key, rows in by_language.items() if key not in left_out})
        started = time.process_time()
        train_spelling(examples, design, loss, steps or usual_steps, output)
        row = {"design": design, "loss": loss, "left out": sorted(left_out)}
        cost = {"examples": len(examples), "CPU seconds": round(time.process_time() - started)}
        print(json.dumps(row | cost | recall_by_spelling(output, data)), flush=True)


if __name__ == "__main__":
    main()
