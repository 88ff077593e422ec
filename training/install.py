"""Copy the models of an output FOLDER, or those of some of its STEPS, into the source tree."""

import shutil
from collections.abc import Collection
from pathlib import Path

import click

from pivotlink.textio.errors import PivotlinkError
from training.keys import file_hashes
from training.pipeline import INDEX, MANIFEST, read_manifest
from training.step import ROOT


def install(output: Path, names: Collection[str], tree: Path) -> list[str]:
    """Copy all of the models or, if any does not belong with the others, none."""
    if not (output / MANIFEST).exists():
        raise PivotlinkError(f"{output} has no {MANIFEST}")
    manifest = read_manifest(output)
    if unknown := set(names) - set(manifest):
        raise PivotlinkError(f"{output} has no finished step {min(unknown)}")
    records = {name: manifest[name] for name in names or manifest if name != INDEX}
    new = {path: digest for one in records.values() for path, digest in one["outputs"].items()}
    for name, record in records.items():
        if record["settings"]["tiny"]:
            raise PivotlinkError(f"{name} was fitted with --tiny")
        if file_hashes(output / name, record["outputs"]) != record["outputs"]:
            raise PivotlinkError(f"the files of {name} have changed since it was fitted")
        afterwards = file_hashes(tree, record["upstream"]) | new
        for path, digest in record["upstream"].items():
            if path != INDEX and afterwards.get(path) != digest:
                raise PivotlinkError(
                    f"{name} was fitted on another {path}; refit it, or leave it out"
                )
    for name, record in records.items():
        for path in record["outputs"]:
            (tree / path).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(output / name / path, tree / path)
    return list(new)


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(path_type=Path))
@click.argument("steps", nargs=-1)
def main(folder: Path, steps: tuple[str, ...]) -> None:
    try:
        click.echo("\n".join(install(folder, steps, ROOT)))
    except PivotlinkError as error:
        raise click.ClickException(str(error)) from None


if __name__ == "__main__":
    main()
