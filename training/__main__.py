"""Make the shipped models from DATA, in an output folder. Run it again to resume."""

from pathlib import Path

import click
from filelock import FileLock

from pivotlink.textio.errors import PivotlinkError
from training.pipeline import claim, run_steps
from training.steps import STEPS
from training.tiny import write_slice

NAMES = [step.name for step in STEPS]


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("steps", nargs=-1, type=click.Choice(NAMES))
@click.option("--output", required=True, type=click.Path(file_okay=False, path_type=Path))
@click.option("--only", is_flag=True, help="Refit the steps named next, on the shipped others.")
@click.option("--index", metavar="KB", help="Use this index of the knowledge base.")
@click.option("--tiny", is_flag=True, help="Try the recipes on a tiny slice of the data.")
def main(
    data: Path, steps: tuple[str, ...], output: Path, only: bool, index: str | None, tiny: bool
) -> None:
    if only != bool(steps):
        raise click.UsageError("name steps after --only, as in: --only tagger ranker")
    try:
        claim(output)
        with FileLock(output / "lock"):
            source = write_slice(data, output / "tiny-data") if tiny else data
            run_steps(STEPS, steps or NAMES, source, output.resolve(), index, tiny)
    except PivotlinkError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
