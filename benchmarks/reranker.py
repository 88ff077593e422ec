"""The BERT reranker beside the default ranker, on a sample of QALD."""

import json
import random
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from report import data_argument, index_option, print_header, print_row, qald_files, records

from pivotlink import Linker

CUTOFFS = [1, 5, 10]


@click.command(help=__doc__)
@data_argument
@index_option
@click.option("--reranker", required=True, help="A folder made by `pivotlink train-reranker`.")
@click.option("--questions", type=click.IntRange(1), default=25, help="How many in each language.")
@click.option("--seed", default=0)
def main(data: Path, index: str, reranker: str, questions: int, seed: int) -> None:
    chance, sample = random.Random(seed), []
    for file in qald_files(data):
        rows = records([file])
        sample += chance.sample(rows, min(questions, len(rows)))
    print(f"{len(sample)} questions, {sum(len(row['entities']) for row in sample)} gold entities")
    print_header(["Ranking", *(f"R@{n}" for n in CUTOFFS), "Seconds"])
    with TemporaryDirectory() as scratch:
        file = Path(scratch, "sample.jsonl")
        file.write_text("".join(json.dumps(row) + "\n" for row in sample))
        for name, disambiguate, folder in (
            ("First candidate, no context", False, None),
            ("Default ranker", True, None),
            ("Default ranker, then BERT", True, reranker),
        ):
            # Opened anew, so that no row is timed on the caches of the one before.
            linker = Linker.open(index, reranker=folder)
            started = time.perf_counter()
            report = linker.evaluate(file, cutoffs=CUTOFFS, disambiguate=disambiguate)
            print_row([name, *report["mean"].values(), round(time.perf_counter() - started)])
            del linker


if __name__ == "__main__":
    main()
