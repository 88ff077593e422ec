"""`pivotlink train-reranker`: train the paper's BERT disambiguator on labelled documents."""

from functools import partial
from typing import Any

import click

from pivotlink.commands.options import (
    encoding_option,
    index_option,
    moved_model_option,
    plan_option,
    say_how_to_use,
)
from pivotlink.options import RerankerPlan

_option = partial(plan_option, RerankerPlan())
_POSITIVE = click.IntRange(1)


@click.command("train-reranker")
@click.argument("files", nargs=-1, required=True)
@click.option("--output", metavar="DIR", required=True, help="Where to write the classifier.")
@index_option
@_option("--model", "The pretrained model: a folder or a Hugging Face name.")
@_option("--mentions", "Train on a sample.  [default: all]", click.IntRange(20))
@_option("--negatives", "Wrong candidates for each mention.", click.IntRange(1, 9))
@_option("--epochs", "Passes over the mentions.", _POSITIVE)
@_option("--layers", "How many top layers to train.", _POSITIVE)
@_option("--learning-rate", "AdamW's highest rate.", click.FloatRange(0, 1, min_open=True))
@_option("--entity-tokens", "How much of a label and description to read.", click.IntRange(1, 256))
@_option("--seed", "For all that is random.", click.IntRange(0, 2**32))
@moved_model_option("--index-model")
@encoding_option
def train_reranker(
    files: tuple[str, ...],
    output: str,
    index: str | None,
    index_model: str | None,
    encoding: str | None,
    **plan: Any,
) -> None:
    """Train a BERT classifier that reorders each mention's ten best candidates.

    Needs the extra named "rerank". A GPU is used if there is one.
    """
    from pivotlink.api import Linker

    outcome = Linker.open(index, model=index_model).train_reranker(
        files, output, encoding=encoding, **plan
    )
    if outcome.held_out:
        click.echo(
            f"Of {outcome.held_out} held-out mentions, the reranker gets {outcome.reranker_right} "
            f"right and the retriever's first candidate {outcome.retriever_right}."
        )
    say_how_to_use(f"Trained on {outcome.trained:,} mentions", "--reranker", output)
