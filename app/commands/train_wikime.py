"""`pivotlink train-wikime`: Tsai and Roth's wikifier, from two Wikipedias."""

from functools import partial
from typing import Any

import click

from pivotlink.commands.options import plan_option, say_how_to_use
from pivotlink.commands.wikime_options import foreign_options
from pivotlink.linker.wikime.plan import Plan
from pivotlink.textio.printing import print_table

_option = partial(plan_option, Plan)


@click.command("train-wikime")
@click.option(
    "--english",
    metavar="DUMP",
    multiple=True,
    required=True,
    help="English Wikipedia's XML dump. May be repeated for its parts.",
)
@foreign_options
@_option("--dimensions", "Of the skip-gram vectors.")
@_option("--ratio", "The share of them that CCA keeps.")
@_option("--epochs", "Skip-gram's passes over each Wikipedia.")
@_option("--min-count", "Rarer words and titles get no vector.")
@_option("--vocabulary", "The most vectors for a language, beside those of paired titles.")
@_option("--train-pages", "Pages to fit the ranker on.")
@_option("--test-pages", "Pages on which to compare it with the baselines.")
@click.option("--word-pairs", metavar="FILE", help="A dictionary, for the WordAlign baseline.")
@_option("--hold-out/--no-hold-out", "Judge those pages without their own links, unlike the paper.")
@_option("--threads", "For skip-gram; 1 makes runs repeatable.")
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
    say_how_to_use("Trained", "--method wikime --wikime", output)
