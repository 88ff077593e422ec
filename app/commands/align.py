"""`pivotlink align`: make a word space from two files of word vectors."""

import json
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from pivotlink.alignment.spaces.word_translation import Report

_VECTORS = click.Path(exists=True, dir_okay=False)
_MEASURE_NAMES = {"csls": "CSLS", "cosine": "cosine"}
_POOR_PRECISION = 0.05


@click.command()
@click.argument("source_vectors", type=_VECTORS)
@click.argument("english_vectors", type=_VECTORS)
@click.option(
    "--dictionary",
    metavar="FILE",
    help="Pairs of a source word and its English word. Without it the vectors must be aligned.",
)
@click.option("--output", metavar="DIR", required=True, help="Folder for the word space.")
@click.option(
    "--test",
    metavar="FILE",
    help="Pairs to measure on, kept out of the seed.  [default: held out from the dictionary]",
)
@click.option(
    "--words",
    type=click.IntRange(1),
    default=200_000,
    show_default=True,
    help="How many words to read from the top of each vector file.",
)
@click.option(
    "--seed-pairs",
    type=click.IntRange(1),
    default=5000,
    show_default=True,
    help="How many of the dictionary's words to fit on.",
)
@click.option("--plain", is_flag=True, help="Procrustes alone, with no whitening or refinement.")
@click.option("--encoding", help="Encoding of the dictionary and test files.  [default: UTF-8]")
@click.option(
    "--format",
    "output_format",
    type=click.Choice(["table", "json"]),
    default="table",
    show_default=True,
)
def align(
    source_vectors: str,
    english_vectors: str,
    dictionary: str | None,
    output: str,
    test: str | None,
    words: int,
    seed_pairs: int,
    plain: bool,
    encoding: str | None,
    output_format: str,
) -> None:
    """Align a language's fastText or word2vec vectors with English ones.

    Reports how well held-out words are translated, and saves a word space for --space.
    """
    from pivotlink.alignment.lexicon.dictionaries import read_pairs
    from pivotlink.alignment.spaces import word_translation
    from pivotlink.alignment.spaces.aligned_space import SPACE_FOLDER
    from pivotlink.alignment.spaces.word2vec_files import read_vectors
    from pivotlink.textio.progress import log

    # What is quick to check comes before the minutes of loading.
    SPACE_FOLDER.check_replaceable(output)
    seed_words, test_words = (
        None if path is None else word_translation.group_pairs(read_pairs(path, encoding))
        for path in (dictionary, test)
    )
    if dictionary is None:
        log.info("No --dictionary, so the vectors are taken as already aligned")
    source, english = read_vectors(source_vectors, words), read_vectors(english_vectors, words)
    space, report = word_translation.align(
        source, english, seed_words, test_words, seed_pairs, plain
    )
    space.save(output)
    if output_format == "json":
        sizes = {"source_words": len(source), "english_words": len(english)}
        click.echo(json.dumps(sizes | asdict(report)))
    else:
        click.echo(f"{len(source):,} source words, {len(english):,} English words")
        _print_precision(report)
    if report.precision and report.precision["csls"][10] < _POOR_PRECISION:
        advice = "check that English comes second" if dictionary else "give a --dictionary"
        log.warning("Hardly any word is translated correctly; %s", advice)
    log.info("Saved the word space in %s; give it to retrieve or evaluate with --space", output)


def _print_precision(report: "Report") -> None:
    if not report.precision:
        return
    click.echo(
        f"{report.seed_pairs:,} seed pairs; measured on the {report.measured_words:,} of "
        f"{report.held_out_words:,} held-out words that have vectors\n"
    )
    click.echo(" " * 6 + "".join(f"{f'P@{k}':>7}" for k in report.precision["csls"]))
    for measure, shares in report.precision.items():
        cells = "".join(f"{share:7.3f}" for share in shares.values())
        click.echo(f"{_MEASURE_NAMES[measure]:6}{cells}")
