"""Trains the spelling network of Liu et al., for the method `paper`."""

from training.spelling_examples import balanced, mined
from training.spelling_networks import train_spelling
from training.step import Job


def run(job: Job) -> None:
    output = job.output("alignment/spelling/data/bilstm.onnx")
    train_spelling(balanced(mined(job.data)), "bilstm", "max-margin", job.either(1000, 2), output)
