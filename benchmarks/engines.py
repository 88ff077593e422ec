"""The speed of the two engines: searching, building and updating."""

import os
import random
import resource
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from operator import methodcaller
from pathlib import Path
from unittest import mock

import click
import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
from report import data_argument, index_option, names_files, print_header, print_row, records

from pivotlink import Linker
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.elasticsearch.store import ServerStore
from pivotlink.indexer.engines.generation import Generation
from pivotlink.indexer.engines.query import Max, Query, Sum, Term
from pivotlink.indexer.engines.store import Store
from pivotlink.textio.errors import PivotlinkError

ROUNDS = 3
SIDE_FILES = 30
VOCABULARY = 10_000_000
# Mentions in one request. The rival's answers are too large for many more.
BATCH = 10


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@index_option
@click.option("--mentions", default=200, show_default=True)
def search(data: Path, index: str, mentions: int) -> None:
    """One search on a server, against a plain `bool` search for each of the paper's pivots."""
    texts = [
        row["mention"] for row in random.Random(0).sample(records(names_files(data)), mentions)
    ]
    linker = Linker.open(index)
    compare(index, queries_of(linker, texts, "paper"), queries_of(linker, texts, "default"))


def queries_of(linker: Linker, mentions: list[str], method: str) -> list[Query]:
    real = Generation.search
    with mock.patch.object(Generation, "search", autospec=True, side_effect=real) as spy:
        linker.retrieve_batch(mentions, method=method)
    return [query for call in spy.call_args_list for query in call.args[1]]


def compare(index: str, paper: list[Query], lattices: list[Query]) -> None:
    snapshot, connection = ServerStore(index).open(), Connection(index)
    print_header(["Requests", "Depth", "Plain, ms", "Paper, ms", "Gain", "Lattice, ms", "Gain"])
    for requests, batch, is_packed in (
        ("one for each search", 1, False),
        ("one for each mention", 1, True),
        (f"one for {BATCH} mentions", BATCH, True),
    ):
        for depth in (1000, 30):
            ours = partial(snapshot.search, top=depth)
            # Not the alias, whose filter for removed names would slow the rival down.
            rival = partial(plain_searches, connection, snapshot.indices[0], depth, is_packed)
            runs = [(rival, paper), (ours, paper), (ours, lattices)]
            # In turns, after a round that warms the server up.
            rounds = [[ms_each(*run, batch) for run in runs] for _ in range(1 + ROUNDS)][1:]
            plain, *own = np.median(rounds, axis=0)
            gains = [cell for ms in own for cell in (f"{ms:.1f}", f"{plain / ms:.1f}×")]
            print_row([requests, depth, f"{plain:.1f}", *gains])


def plain_searches(
    connection: Connection, index: str, depth: int, is_packed: bool, queries: Sequence[Query]
) -> None:
    """The rival, through the same client and JSON library. It may pack searches in `_msearch`."""
    bodies = [
        {"query": {"bool": {"should": terms}}, "size": depth}
        for query in queries
        for pivot in query.clauses
        if (terms := [{"term": {"words": term.word}} for term in pivot.clauses])
    ]
    if is_packed and bodies:
        lines = b"".join(b"{}\n%b\n" % orjson.dumps(body) for body in bodies)
        replies = connection.call(lambda es: es.msearch(index=index, searches=lines))["responses"]
    else:
        replies = [connection.call(methodcaller("search", index=index, **body)) for body in bodies]
    assert all("_source" in hit for reply in replies for hit in reply["hits"]["hits"][:1])


def ms_each(run: Callable[[Sequence[Query]], object], queries: list[Query], batch: int) -> float:
    started = time.perf_counter()
    for start in range(0, len(queries), batch):
        run(queries[start : start + batch])
    return 1000 * (time.perf_counter() - started) / len(queries)


@main.command()
@click.argument("where")
@click.option("--names", default=6_300_000, show_default=True)
@click.option("--side-mb", default=1500, show_default=True, help="Files that each update extends.")
@click.option("--updates", default=1, show_default=True, help="Each replaces 1,000 names.")
def scale(where: str, names: int, side_mb: int, updates: int) -> None:
    """Build an index of generated names at WHERE, which must be free, and update it."""
    store = open_store(where)
    with suppress(PivotlinkError):
        store.manifest()
        raise click.UsageError(f"there is already an index at {where}")
    print_header(["Step", "Seconds", "CPU seconds, client", "Peak MB, client", "Search, ms"])
    with store.building() as draft:
        for number in range(SIDE_FILES):
            (draft.folder / str(number)).write_bytes(os.urandom(side_mb * 10**6 // SIDE_FILES))
        with timed(f"Build {names:,} names", store):
            draft.add_names(generated_names(0, names), names)
            draft.publish({})
    with timed("Open", store):
        store.open()
    with timed("Verify", store):
        store.verify()
    rng = np.random.default_rng(0)
    for number in range(1, updates + 1):
        is_shown = number in (1, updates)
        with (
            timed(f"Update {number}", store) if is_shown else nullcontext(np.zeros(2)) as excluded,
            store.updating() as update,
        ):
            excluded -= clocks()
            for file in update.base.folder.iterdir():
                with Path(shutil.copy(file, update.folder)).open("r+b") as stream:
                    stream.write(rng.bytes(128))
                    stream.seek(0, os.SEEK_END)
                    stream.write(rng.bytes(side_mb * 200))
            excluded += clocks()
            update.remove_names(rng.integers(update.base.name_count, size=1000))
            update.add_names(generated_names(update.base.name_count, 1000), 1000)
            update.publish({})


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


@contextmanager
def timed(step: str, store: Store) -> Iterator[np.ndarray]:
    """Print what a step took, less the time that it excludes, and then the time of a search."""
    started, excluded = clocks(), np.zeros(2)
    yield excluded
    seconds, cpu = clocks() - started - excluded
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    rng = np.random.default_rng(0)
    slots = [[Term(w, 0.5) for w in words(rng, 35, 2000).to_pylist()] for _ in range(400)]
    queries: list[Query] = [Sum(tuple(Max(tuple(s)) for s in slots[n::100])) for n in range(100)]
    run = partial(store.open().search, top=400)
    ms = min(ms_each(run, queries, BATCH) for _ in range(ROUNDS))
    print_row([step, f"{seconds:.2f}", f"{cpu:.2f}", peak, f"{ms:.1f}"])


def words(rng: np.random.Generator, count: int, commonest: int = 1) -> pa.Array:
    """Draw words by Zipf's law."""
    ranks = np.exp(rng.uniform(np.log(commonest), np.log(VOCABULARY), count))
    return pa.array(ranks.astype(np.int64)).cast(pa.string())


def generated_names(first: int, total: int) -> Iterator[pa.RecordBatch]:
    rng = np.random.default_rng(first)
    for start in range(first, first + total, 100_000):
        numbers = pa.array(np.arange(start, min(start + 100_000, first + total)))
        ends = np.cumsum([0, *rng.integers(1, 5, len(numbers))]).astype(np.int32)
        texts = pc.binary_join(pa.ListArray.from_arrays(ends, words(rng, ends[-1])), " ")
        types = pa.repeat(pa.scalar(["Thing"]), len(numbers))
        ids = numbers.cast(pa.string())
        yield pa.record_batch(
            {"name": numbers, "words": texts, "id": ids, "text": texts, "types": types}
        )


if __name__ == "__main__":
    main()
