"""Trains the default method's spelling network."""

from training.spelling_examples import balanced, mined
from training.spelling_networks import train_spelling
from training.step import Job


def run(job: Job) -> None:
    output = job.output("alignment/spelling/data/convolution.onnx")
    train_spelling(
        balanced(mined(job.data)), "convolution", "contrastive", job.either(5000, 5), output
    )
