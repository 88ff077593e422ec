"""`pivotlink train-pbel`: train the PBEL baseline's character encoder."""

from typing import Any

import click

from pivotlink.commands.options import encoding_option, say_how_to_use


@click.command("train-pbel")
@click.argument("files", nargs=-1, required=True)
@click.option("--output", metavar="DIR", required=True, help="Where to write the encoder.")
@click.option(
    "--design", type=click.Choice(["bilstm", "charcnn"]), default="bilstm", help="The network."
)
@click.option("--steps", type=click.IntRange(1), default=300, help="Batches of about 1,000 pairs.")
@encoding_option
def train_pbel(files: tuple[str, ...], output: str, **plan: Any) -> None:
    """Train an encoder for --method pbel on title pairs of a related language.

    A line has a title, then its English title or the entity's id. Needs the extra named "train".
    """
    from pivotlink.retriever.baselines import pbel_training

    count = pbel_training.train_pbel(files, output, **plan)
    say_how_to_use(f"Trained on {count:,} pairs", "--method pbel --pbel", output)
