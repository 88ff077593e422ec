"""`pivotlink fetch`: download public data."""

import re
import shlex
from collections.abc import Callable, Sequence
from pathlib import Path

import click

from pivotlink.commands.options import Command
from pivotlink.fetch import public_files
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
_date_option = click.option(
    "--date",
    default=public_files.LATEST,
    help="The dump's date, such as 20260101.",
)
_DATE_ADVICE = "Wikimedia keeps only the dumps of the last few months."


def _output_option(default: str) -> Callable[[Command], Command]:
    return click.option("--output", type=_FOLDER, default=default, help="Folder to fill.")


@click.group()
def fetch() -> None:
    """Download public data. An interrupted download resumes."""


@fetch.command()
@click.option(
    "--release",
    default=public_files.PAPER_RELEASE,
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
    wanted = datasets or public_files.DBPEDIA_DATASETS
    paths = _fetch_all(
        [public_files.dbpedia_file(release, dataset) for dataset in wanted],
        mirror or public_files.DBPEDIA_HOST,
        output or Path(f"dbpedia-{release}"),
        advice="Check --release, or name the datasets that it has with --dataset.",
    )
    _suggest("index", *paths, "--index", "dbpedia")


@fetch.command()
@click.argument("languages", metavar="LANG...", nargs=-1, required=True)
@_output_option("vectors")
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


@fetch.command()
@click.argument("languages", metavar="LANG...", nargs=-1, required=True)
@_date_option
@click.option(
    "--dataset",
    "datasets",
    multiple=True,
    type=click.Choice(list(public_files.WIKIPEDIA_DATASETS)),
    help="May be repeated.  [default: articles, and langlinks unless LANG is en]",
)
@_output_option("wikipedia")
@_mirror_option
def wikipedia(
    languages: tuple[str, ...],
    date: str,
    datasets: tuple[str, ...],
    output: Path,
    mirror: str | None,
) -> None:
    """Download the dumps of each LANG's Wikipedia, such as en and de."""
    files = [
        public_files.wikipedia_file(code, date, dataset)
        for code in map(str.lower, languages)
        for dataset in datasets or (("articles",) if code == "en" else ("articles", "langlinks"))
    ]
    paths = _fetch_all(
        files,
        mirror or public_files.WIKIMEDIA_HOST,
        output,
        advice=f"Check the language codes and --date. {_DATE_ADVICE}",
    )
    _suggest("index", *paths, "--index", "wikipedia-index")


@fetch.command()
@_date_option
@_output_option("wikidata")
@_mirror_option
def wikidata(date: str, output: Path, mirror: str | None) -> None:
    """Download the JSON dump of all Wikidata, which is over 100 GB."""
    paths = _fetch_all(
        [public_files.wikidata_file(date)],
        mirror or public_files.WIKIMEDIA_HOST,
        output,
        advice=f"Check --date. {_DATE_ADVICE}",
    )
    _suggest("index", *paths, "--wikipedia-only", "--index", "wikidata-index")


def _fetch_all(
    files: Sequence[public_files.PublicFile], host: str, folder: Path, advice: str
) -> list[Path]:
    """Download and print each file. One that the server lacks does not hold up the others."""
    from pivotlink.fetch.downloads import NotFoundError, download

    missing, targets = [], {paths: folder / Path(paths[0]).name for paths in files}
    for paths, target in targets.items():
        try:
            download([f"{host.rstrip('/')}/{path}" for path in paths], target)
            click.echo(target)
        except NotFoundError as error:
            missing.append(str(error))
    if missing:
        raise PivotlinkError("\n".join([*missing, advice]))
    return list(targets.values())


def _suggest(*arguments: str | Path) -> None:
    from pivotlink.textio.progress import log

    log.info("Next: %s", shlex.join(["pivotlink", *map(str, arguments)]))
