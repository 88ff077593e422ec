"""WikiME on a synthetic corpus and on small real dumps, and anchors in the default method."""

import json
import random
from pathlib import Path
from typing import Any

import click
import numpy as np
from report import data_argument, index_option, print_header, print_row
from wikime_corpus import write_world

from pivotlink import Linker, train_wikime
from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.sources.iris import page_iri
from pivotlink.linker.wikime import dataset, title_pairs
from pivotlink.linker.wikime.anchor_counts import count_anchors
from pivotlink.linker.wikime.model import ANCHORS_FOLDER
from pivotlink.linker.wikime.plan import Plan
from pivotlink.linker.wikime.scratch import open_scratch
from pivotlink.linker.wikime.sources import Sources
from pivotlink.linker.wikime.training import Training, read_foreign
from pivotlink.textio.files import cache_folder

FOREIGN = {"it": "itwiki-small-dump.xml.gz", "ja": "jawiki-sample.xml.bz2"}
ENGLISH = [
    "enwiki-sample.xml.bz2",
    "enwiki-latest-pages-articles1.xml-p000000010p000030302-shortened.bz2",
    "enwiki-table-markup.xml.bz2",
    "minidumps/en.xml.bz2",
]
MENTIONS = 1000

language_argument = click.argument("language", type=click.Choice(list(FOREIGN)))


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@click.option("--dimensions", default=16, help="CCA keeps half; the hidden world has 8.")
def synthetic(dimensions: int) -> None:
    """How well CCA recovers a known alignment, and the paper's comparison."""
    folder = cache_folder("benchmarks", "wikime", f"synthetic-{dimensions}")
    world = write_world(folder, entities=1500, words=1000, articles=6000)
    sources = Sources([world.foreign], [world.english], world.langlinks)
    with open_scratch(folder) as scratch:
        plan = Plan(dimensions, test_pages=500, train_pages=500, threads=1)
        training = Training(scratch, sources, plan, cache_folder(str(folder), "model"))
        embeddings = training.embeddings
        aligned = embeddings.align(embeddings.title_pairs)
        rows = embeddings.word_pairs(world.words)
        source, english = embeddings.source[rows[:, 0]], embeddings.english[rows[:, 1]]
        print_header([f"Translating {len(rows):,} words", "P@1", "P@10"])
        print_row(["Before CCA", *_recall(unit(source), unit(english))])
        projected = aligned.source.project(source), aligned.english.project(english)
        print_row(["After CCA", *_recall(*projected)])
        _print_report(training.finish("it", world.words))


@main.command()
@data_argument
@language_argument
@click.option("--hold-out/--no-hold-out", default=True)
def samples(data: Path, language: str, hold_out: bool) -> None:
    """The whole pipeline on one of the real dumps."""
    dumps, words = data / "formats" / "mediawiki", data / "dictionaries" / f"{language}-en.txt.gz"
    report = train_wikime(
        dumps / FOREIGN[language],
        [dumps / name for name in ENGLISH],
        cache_folder("benchmarks", "wikime", f"{language}-{'held-out' if hold_out else 'paper'}"),
        title_pairs=data / "names" / f"{language}.train.tsv.gz",
        word_pairs=words if words.exists() else None,
        keep_partial=True,
        dimensions=32,
        min_count=2,
        test_pages=1000,
        hold_out=hold_out,
        threads=1,
    )
    _print_report(report)


@main.command()
@data_argument
@language_argument
@index_option
def anchors(data: Path, language: str, index: str) -> None:
    """The default method on the anchors of pages that the dictionary has not seen."""
    pairs = data / "names" / f"{language}.train.tsv.gz"
    dump = data / "formats" / "mediawiki" / FOREIGN[language]
    folder = cache_folder("benchmarks", "wikime", f"{language}-anchors")
    files = _held_out(Sources([dump], title_pairs=pairs, keep_partial=True), language, folder)
    print_header(["Dictionaries", "R@1", "R@10", *(f"R@1, {kind}" for kind in files)])
    for name, dictionaries in (
        ("none", []),
        ("anchors", [folder]),
        ("title pairs", [pairs]),
        ("title pairs, anchors", [pairs, folder]),
    ):
        linker = Linker.open(index, dictionaries=dictionaries)
        rows = [
            linker.evaluate(file, cutoffs=[1, 10])["languages"][language] for file in files.values()
        ]
        sizes = [row["gold"] for row in rows]
        pooled = (np.average([row[at] for row in rows], weights=sizes) for at in ("R@1", "R@10"))
        print_row([name, *map(float, pooled), *(row["R@1"] for row in rows)])
        del linker
    print_row(["mentions", sum(sizes), sum(sizes), *sizes])


def _held_out(sources: Sources, language: str, folder: Path) -> dict[str, Path]:
    """Count three pages in four, and write a sample of the others' anchors as mentions."""
    with (
        ANCHORS_FOLDER.writing(folder, language=language) as new,
        open_scratch(new.parent) as scratch,
    ):
        read_foreign(scratch, sources, words=False)
        title_pairs.pair_links(scratch, sources)
        _, pages = dataset.split_pages(scratch, Plan(test_pages=1000))
        counted = count_anchors(scratch, new, pages)
        articles = dataset.read_articles(scratch, pages)
    links = [
        (article.text[slice(*article.spans[row])], form, *counted.titles([gold]))
        for article in articles
        for row, (form, gold) in article.pairs().items()
    ]
    # The pairs' foreign titles have lost their brackets, so such a gold may be another page's.
    links = [link for link in links if not link[2].endswith(")")]
    files = {kind: folder.with_name(f"{language}-{kind}.jsonl") for kind in ("seen", "unseen")}
    lines: dict[str, list[str]] = {kind: [] for kind in files}
    for mention, form, title in random.Random(0).sample(links, MENTIONS):
        record = {"mention": mention, "lang": language, "gold": page_iri(title)}
        lines["seen" if counted.of_mention(form).links else "unseen"].append(json.dumps(record))
    for kind, file in files.items():
        file.write_text("\n".join(lines[kind]))
    return files


def _recall(source: np.ndarray, english: np.ndarray) -> list[float]:
    cosines = source @ english.T
    ranks = (cosines > cosines.diagonal()[:, None]).sum(axis=1)
    return [float(np.mean(ranks < depth)) for depth in (1, 10)]


def _print_report(report: dict[str, Any]) -> None:
    print_header(["Method", "Hard", "Easy", "All"])
    for name, row in report.pop("P@1").items():
        print_row([name, *row.values()])
    print(f"\n{report}")


if __name__ == "__main__":
    main()
