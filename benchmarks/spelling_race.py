"""Races designs of the spelling network on the names dev files."""

import tempfile
from pathlib import Path

import click
from report import data_argument, print_header, print_row

from training.scores import recall_by_spelling
from training.spelling_examples import balanced, mined
from training.spelling_networks import train_spelling

# Every language written in the Telugu, Bengali, Hebrew or Lao script.
UNSEEN = {"te", "bn", "he", "yi", "lo"}
RUNS = {
    "BiLSTM, max-margin (the paper)": ("bilstm", "max-margin", set()),
    "BiLSTM, contrastive": ("bilstm", "contrastive", set()),
    "Bag of trigrams, contrastive": ("trigrams", "contrastive", set()),
    "Convolution, contrastive": ("convolution", "contrastive", set()),
    "The same, four scripts left out": ("convolution", "contrastive", UNSEEN),
}


@click.command(help=__doc__)
@data_argument
@click.option("--steps", default=400, help="Batches of 1,024 examples.")
def main(data: Path, steps: int) -> None:
    by_language = mined(data)
    for number, (name, (design, loss, left_out)) in enumerate(RUNS.items()):
        examples = balanced({key: rows for key, rows in by_language.items() if key not in left_out})
        with tempfile.TemporaryDirectory() as scratch:
            train_spelling(examples, design, loss, steps, network := Path(scratch, "raced.onnx"))
            recall = recall_by_spelling(network, data)
        if number == 0:
            print_header(["Network, loss", *recall])
        print_row([name, *recall.values()])


if __name__ == "__main__":
    main()
