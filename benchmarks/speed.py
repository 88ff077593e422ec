"""Speed beside the rival, and of every feature through every interface. Run it on a quiet machine.

Names are titles of 30 languages and texts are Russian news, none of them used twice.
"""

import json
import shutil
import statistics
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import click
from processes import empty_cache, run_pivotlink, run_python, write_lines
from report import data_argument, index_option, print_header, print_row, records
from rival import PRECISIONS, rival_encoder
from serving import Post, new_names, reconciliation, send, serving

from pivotlink import Linker
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines import open_store
from pivotlink.retriever.index.opening import shared_encoder
from pivotlink.textio.files import cache_folder
from training.catalogues import write_subset

PARTS = ("mentions", "start", "fresh", "features")
_ROUNDS, _BATCH, _SINGLES = 3, 600, 40
_NAMES, _WORDS = 400, 800


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def mentions(names: Iterator[str], index: str) -> None:
    """Every contestant gets the same names, in rounds, so that a slow spell hits them alike."""
    contestants = {"pivotlink": Linker.open(index).retrieve_batch}
    shared_encoder.cache_clear()
    with patch("pivotlink.alignment.encoder.model._int8_overflows", return_value=True):
        contestants["pivotlink, without VNNI"] = Linker.open(index).retrieve_batch
    contestants |= {f"Rival's encoder, {kind}": rival_encoder(kind).encode for kind in PRECISIONS}
    batches, singles = dict.fromkeys(contestants, 0.0), {name: [] for name in contestants}
    warm_up = list(islice(names, 100))
    for answer in contestants.values():
        answer(warm_up)
    for _ in range(_ROUNDS):
        batch, alone = list(islice(names, _BATCH)), list(islice(names, _SINGLES))
        for name, answer in contestants.items():
            batches[name] += seconds(partial(answer, batch))
            singles[name] += [seconds(partial(answer, [one])) for one in alone]
    print_header(["", "New mentions a second", "One new mention, ms"])
    for name in contestants:
        median = statistics.median(singles[name])
        print_row([name, round(_ROUNDS * _BATCH / batches[name]), f"{1000 * median:.1f}"])


def start(names: Iterator[str], index: str) -> None:
    print_header(["Command", "Median of 5, s", "Peak memory, GB"])
    for shown, arguments in (
        ("--help", lambda: ["--help"]),
        ("info", lambda: ["info", "--index", index]),
        ("retrieve MENTION", lambda: ["retrieve", "--index", index, "--", next(names)]),
    ):
        usages = sorted(run_pivotlink(*arguments()) for _ in range(5))
        print_row([f"`{shown}`", f"{usages[2].seconds:.2f}", f"{usages[2].gigabytes:.2f}"])
    many = write_lines(cache_folder("benchmarks") / "speed.txt", list(islice(names, 10_000)))
    usage = run_pivotlink("retrieve", "--input", many, "--index", index)
    print_row(
        ["`retrieve --input`, 10,000 names, once", round(usage.seconds), f"{usage.gigabytes:.2f}"]
    )


def fresh(names: Iterator[str], source: Path) -> None:
    print_header(["From 50,000 labels to the first answer", "Seconds"])
    mention = next(names)
    with empty_cache() as cache:
        steps = [("index", source), ("retrieve", mention)]
        usages = [run_pivotlink(*step, "--index", cache / "index", cache=cache) for step in steps]
    print_row(["pivotlink", round(sum(usage.seconds for usage in usages))])
    for kind in PRECISIONS:
        usage = run_python(
            Path(__file__).with_name("rival.py"), source, mention, "--precision", kind
        )
        print_row([f"Rival, {kind}", round(usage.seconds)])


def features(names: Iterator[str], words: Iterator[str], title: str, index: str) -> None:
    """Names or words a second. The command line's figures include its start."""
    file = cache_folder("benchmarks") / "speed.txt"

    def some_names() -> list[str]:
        return list(islice(names, _NAMES))

    def text() -> str:
        return " ".join(islice(words, _WORDS))

    def command(lines: list[str], *arguments: str) -> None:
        run_pivotlink(*arguments, "--input", write_lines(file, lines), "--index", index)

    def report(interface: str, *works: Callable[[], object]) -> None:
        amounts = [_NAMES, _NAMES, _NAMES, _WORDS]
        rates = [round(amount / seconds(work)) for amount, work in zip(amounts, works, strict=True)]
        print_row([title, interface, *rates])

    linker = Linker.open(index)
    linker.link(next(names))
    report(
        "Python",
        lambda: linker.retrieve_batch(some_names()),
        lambda: linker.retrieve_batch(some_names(), method="paper"),
        lambda: linker.link_names(some_names()),
        lambda: linker.link(text()),
    )
    report(
        "CLI",
        lambda: command(some_names(), "retrieve"),
        lambda: command(some_names(), "retrieve", "--method", "paper"),
        lambda: command(
            ["name\tnote", *(f"{n}\t" for n in some_names())], "link", "--column", "name"
        ),
        lambda: command([text()], "link"),
    )
    with serving(index) as server:

        def post(request: Post) -> None:
            status, answer = send(server.connect(), request)
            if status != 200:
                raise click.ClickException(f"{request.path}: {status} {answer.decode()}")

        def batch(**options: str) -> Post:
            return Post("/api/retrieve/batch", json.dumps({"mentions": some_names(), **options}))

        report(
            "HTTP",
            lambda: post(batch()),
            lambda: post(batch(method="paper")),
            lambda: post(reconciliation(some_names())),
            lambda: post(Post("/api/link", json.dumps({"text": text()}))),
        )


def changes(names: Iterator[str], index: str) -> float:
    """Time 1,000 changes until a new process finds them: 400 new, 400 renamed and 200 removed."""
    folder, catalogue = cache_folder("benchmarks"), CatalogueFiles(open_store(index).open().folder)
    count = len(catalogue.entities)
    ids = catalogue.entities["id"].take([count * n // 600 for n in range(600)]).to_pylist()
    rows = [f"{id_}\t{next(names)}" for id_ in ids[:400] + [f"new:{n}" for n in range(400)]]
    source = write_lines(folder / "changes.tsv", ["id\tlabel", *rows])
    gone = write_lines(folder / "gone.txt", ids[400:])
    update = run_pivotlink("update", source, "--remove", gone, "--index", index)
    return update.seconds + run_pivotlink("retrieve", "--index", index, "--", next(names)).seconds


@click.command(help=__doc__)
@data_argument
@index_option
@click.option("--server", help="The knowledge base's index on a server, which this run changes.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, default=PARTS)
def main(data: Path, index: str, server: str | None, only: tuple[str, ...]) -> None:
    names, catalogue = new_names(data), CatalogueFiles(open_store(index).open().folder)
    sources = {size: write_subset(catalogue, [], size) for size in (1000, 50_000)}
    if "mentions" in only:
        mentions(names, index)
    if "start" in only:
        start(names, index)
    if "fresh" in only:
        fresh(names, sources[50_000])
    if "features" not in only:
        return
    news = records([data / "documents" / "nerel.ru.train.jsonl.gz"])
    words = (word for article in news for word in article["text"].split())
    copy = cache_folder("benchmarks") / "speed-index"
    shutil.rmtree(copy, ignore_errors=True)
    shutil.copytree(index, copy)
    print_header(["Entities, engine", "Interface", "Retrieve", "Paper", "Link names", "Link words"])
    stored = []
    for engine, full in [("folder", str(copy)), *([("server", server)] if server else [])]:
        for size in (*sources, len(catalogue.entities)):
            title, where, built = f"{size:,}, {engine}", full, ""
            if size in sources:
                where = f"{full}-{size}"
                built = round(run_pivotlink("index", sources[size], "--index", where).seconds)
            features(names, words, title, where)
            stored.append([title, built, round(changes(names, where))])
    print_header(["Entities, engine", "Build, s", "1,000 changes, until answered, s"])
    for row in stored:
        print_row(row)
    shutil.rmtree(copy)


if __name__ == "__main__":
    main()
