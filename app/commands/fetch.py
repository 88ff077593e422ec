"""`pivotlink fetch`: download public data."""

import re
import shlex
from collections.abc import Sequence
from pathlib import Path

import click

from pivotlink import public_files
from pivotlink.textio.errors import PivotlinkError


def _check_mirror(_context: click.Context, _option: click.Parameter, url: str | None) -> str | None:
    if url is not None and not re.fullmatch(r"https?://[^/\s?#]+[^\s?#]*", url):
        raise click.BadParameter("expected http(s)://host[:port][/path]")
    return url


_FOLDER = click.Path(file_okay=False, path_type=Path)
_mirror_option = click.option(
    "--mirror",
    metavar="URL",
    callback=_check_mirror,
    help="A server with the same paths, used in place of the public host.",
)


@click.group()
def fetch() -> None:
    """Download public data. An interrupted download resumes."""


@fetch.command()
@click.option(
    "--release",
    default=public_files.PAPER_RELEASE,
    show_default=True,
    help="The paper's release, or a dated one such as 2022.12.01.",
)
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    type=click.Choice(public_files.DBPEDIA_DATASETS),
    help="Fetch only this dataset; may be repeated.",
)
@click.option("--output", type=_FOLDER, help="Folder to fill.  [default: dbpedia-RELEASE]")
@_mirror_option
def dbpedia(
    release: str, datasets: tuple[str, ...], output: Path | None, mirror: str | None
) -> None:
    """Download the English DBpedia dumps that `pivotlink index` reads."""
    wanted = dict.fromkeys(datasets or public_files.DBPEDIA_DATASETS)
    paths = _fetch_all(
        [public_files.dbpedia_file(release, dataset) for dataset in wanted],
        mirror or public_files.DBPEDIA_HOST,
        output or Path(f"dbpedia-{release}"),
        advice="Check --release, or name the datasets that it has with --dataset.",
    )
    _suggest("index", *paths, "--index", "dbpedia")


@fetch.command()
@click.argument("languages", metavar="LANG...", nargs=-1, required=True)
@click.option(
    "--output", type=_FOLDER, default="vectors", show_default=True, help="Folder to fill."
)
@_mirror_option
def vectors(languages: tuple[str, ...], output: Path, mirror: str | None) -> None:
    """Download fastText's aligned word vectors for each LANG, and for English."""
    codes = [code for code in dict.fromkeys(map(str.lower, languages)) if code != "en"]
    *paths, english = _fetch_all(
        [public_files.aligned_vectors_file(code) for code in (*codes, "en")],
        mirror or public_files.FASTTEXT_HOST,
        output,
        advice="Only some languages have aligned vectors; `pivotlink align` can align others.",
    )
    for code, path in zip(codes, paths, strict=True):
        _suggest("align", path, english, "--output", f"space-{code}")


def _fetch_all(
    files: Sequence[public_files.PublicFile], host: str, folder: Path, advice: str
) -> list[Path]:
    """Download and print each file. One that the server lacks does not hold up the others."""
    from pivotlink.downloads import NotFoundError, download

    missing = []
    for file in files:
        try:
            download([f"{host.rstrip('/')}/{path}" for path in file.paths], folder / file.name)
            click.echo(folder / file.name)
        except NotFoundError as error:
            missing.append(str(error))
    if missing:
        raise PivotlinkError("\n".join([*missing, advice]))
    return [folder / file.name for file in files]


def _suggest(*arguments: str | Path) -> None:
    from pivotlink.textio.progress import log

    log.info("Next: %s", shlex.join(["pivotlink", *map(str, arguments)]))
