"""`pivotlink train-wikime`: Tsai and Roth's wikifier, from two Wikipedias."""

import shlex
from typing import Any

import click

from pivotlink.commands.wikime_options import foreign_options
from pivotlink.linker.wikime.plan import Plan
from pivotlink.textio.printing import print_table


@click.command("train-wikime")
@click.option(
    "--english",
    metavar="DUMP",
    multiple=True,
    required=True,
    help="English Wikipedia's XML dump. May be repeated for its parts.",
)
@foreign_options
@click.option("--dimensions", default=Plan.dimensions, help="Of the skip-gram vectors.")
@click.option("--ratio", default=Plan.ratio, help="The share of them that CCA keeps.")
@click.option("--epochs", default=Plan.epochs, help="Skip-gram's passes over each Wikipedia.")
@click.option("--min-count", default=Plan.min_count, help="Rarer words and titles get no vector.")
@click.option(
    "--vocabulary",
    default=Plan.vocabulary,
    help="The most vectors for a language, beside those of paired titles.",
)
@click.option("--train-pages", default=Plan.train_pages, help="Pages to fit the ranker on.")
@click.option(
    "--test-pages", default=Plan.test_pages, help="Pages on which to compare it with the baselines."
)
@click.option("--word-pairs", metavar="FILE", help="A dictionary, for the WordAlign baseline.")
@click.option(
    "--hold-out/--no-hold-out",
    default=Plan.hold_out,
    help="Judge those pages without their own links. The paper counts all links.",
)
@click.option("--threads", default=Plan.threads, help="For skip-gram; 1 makes runs repeatable.")
def train_wikime(output: str, **settings: Any) -> None:
    """Train WikiME for one language, from its Wikipedia and the English one."""
    from pivotlink.fitting import wikime
    from pivotlink.textio.progress import log

    report = wikime.train_wikime(output=output, **settings)
    methods = report.pop("P@1", {})
    print_table([[name, f"{count:,}"] for name, count in report.items()])
    if methods:
        print()
        rows = (
            [name, *(f"{share:.3f}" for share in row.values())] for name, row in methods.items()
        )
        print_table([["P@1", "hard", "easy", "all"], *rows])
    elif settings["test_pages"]:
        log.warning("The test pages have too few mentions to compare on")
    log.info(f"Use it with --method wikime --wikime {shlex.quote(output)}")
