"""`pivotlink train-reranker`: train the paper's BERT disambiguator on labelled documents."""

import shlex
from typing import Any

import click

from pivotlink.commands.options import encoding_option, index_option, moved_model_option
from pivotlink.options import RerankerPlan

_PLAN = RerankerPlan()
_POSITIVE = click.IntRange(1)


@click.command("train-reranker")
@click.argument("files", nargs=-1, required=True)
@click.option("--output", metavar="DIR", required=True, help="Where to write the classifier.")
@index_option
@click.option(
    "--model",
    default=_PLAN.model,
    help="The pretrained model: a folder or a Hugging Face name.",
)
@click.option("--mentions", type=click.IntRange(20), help="Train on a sample.  [default: all]")
@click.option(
    "--negatives",
    type=click.IntRange(1, 9),
    default=_PLAN.negatives,
    help="Wrong candidates for each mention.",
)
@click.option("--epochs", type=_POSITIVE, default=_PLAN.epochs, help="Passes over the mentions.")
@click.option(
    "--layers", type=_POSITIVE, default=_PLAN.layers, help="How many top layers to train."
)
@click.option(
    "--learning-rate",
    type=click.FloatRange(0, 1, min_open=True),
    default=_PLAN.learning_rate,
    help="AdamW's highest rate.",
)
@click.option(
    "--entity-tokens",
    type=click.IntRange(1, 256),
    default=_PLAN.entity_tokens,
    help="How much of an entity's label and description to read.",
)
@click.option(
    "--seed", type=click.IntRange(0, 2**32), default=_PLAN.seed, help="For all that is random."
)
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
    from pivotlink.textio.progress import log

    outcome = Linker.open(index, model=index_model).train_reranker(
        files, output, encoding=encoding, **plan
    )
    if outcome.held_out:
        click.echo(
            f"Of {outcome.held_out} held-out mentions, the reranker gets {outcome.reranker_right} "
            f"right and the retriever's first candidate {outcome.retriever_right}."
        )
    log.info(
        f"Trained on {outcome.trained:,} mentions. Use it with --reranker {shlex.quote(output)}"
    )
