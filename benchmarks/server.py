"""A server against a folder, each with the same catalogue: download, recall and speed.

Without --server, the download and recall are worked out from the folder, with a client's limits.
"""

import json
import shutil
import socket
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import Mock, patch

import click
import faiss
from report import (
    data_argument,
    index_option,
    names_files,
    print_header,
    print_row,
    qald_files,
    records,
)

from pivotlink import Linker
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.retriever.index.defaults import ALL
from pivotlink.retriever.index.publishing import limits_for, write_for_clients

PARTS = ("download", "recall", "speed")
CUTOFFS = [1, 10, 1000]
_ROUNDS, _BATCH = 4, 400


def download(server: str) -> None:
    received, read = [], socket.SocketIO.readinto

    def counting(stream: socket.SocketIO, buffer: Any) -> int | None:
        received.append(count := read(stream, buffer))
        return count

    with (
        TemporaryDirectory() as cache,
        patch.dict("os.environ", PIVOTLINK_CACHE=cache),
        patch("socket.SocketIO.readinto", counting),
    ):
        files = open_store(server).open().record["files"]
        kept = sum(file.stat().st_size for file in Path(cache).rglob("*") if file.is_file())
    whole = sum(file["bytes"] for file in files.values())
    print_header(["Received, MB", "Kept, MB", "A whole copy, MB"])
    print_row([round(size / 1e6) for size in (sum(received), kept, whole)])


def download_from_folder(index: str) -> None:
    snapshot = open_store(index).open()
    with TemporaryDirectory() as folder:
        remote = Mock(kept=Path(folder, "kept"))  # it drops what a server would hold
        draft = Mock(folder=snapshot.folder, remote=remote)
        # A link would have the index checked again.
        with patch("pivotlink.retriever.index.publishing.link", shutil.copyfile):
            write_for_clients(draft, snapshot.manifest["budgets"], None)
        kept = sum(file.stat().st_size for file in remote.kept.iterdir())
    print_header(["Kept, MB", "The index's files, MB"])
    whole = sum(file.stat().st_size for file in snapshot.folder.iterdir())
    print_row([round(size / 1e6) for size in (kept, whole)])


def as_a_client(index: str) -> Linker:
    """Open a folder with its searches cut short, which is all that sets a client apart."""
    linker = Linker.open(index)
    vectors = linker._session.retriever.index.vectors
    searches = vectors.words_by_spelling, vectors.names_by_spelling, vectors.names_by_terms
    reach = limits_for(linker.info["names"], linker.info["budgets"]).reach
    for search, count in zip(searches, reach, strict=True):
        search._index.remove_ids(faiss.IDSelectorRange(count, ALL))
    return linker


def recall(data: Path, linkers: dict[str, Linker], every: int) -> None:
    print_header(["Set", "Questions", "Engine", *(f"R@{n}" for n in CUTOFFS)])
    for name, files in (("Titles, dev", names_files(data)), ("QALD", qald_files(data))):
        rows = records(files)[::every]
        with TemporaryDirectory() as folder:
            # As one language, since some have too few rows for a mean of their own.
            lines = (json.dumps(row | {"lang": None}) + "\n" for row in rows)
            (file := Path(folder, "gold.jsonl")).write_text("".join(lines))
            for engine, linker in linkers.items():
                mean = linker.evaluate(file, cutoffs=CUTOFFS)["mean"]
                print_row([name, len(rows), engine, *(f"{one:.4f}" for one in mean.values())])


def speed(data: Path, linkers: dict[str, Linker], server: str) -> None:
    """Each gets the same new names, in rounds, so that a slow spell hits them alike."""
    connection = Connection(server)

    def clocks() -> list[float]:
        nodes = connection.call(lambda es: es.nodes.stats(metric="process"))["nodes"].values()
        remote = sum(node["process"]["cpu"]["total_in_millis"] for node in nodes) / 1000
        return [time.perf_counter(), time.process_time(), remote]

    names = [row["mention"] for row in records(names_files(data))][1::2]
    spent = {engine: [0.0] * 3 for engine in linkers}
    for round_ in range(-2, _ROUNDS):  # the first two warm the caches and Java's compiler
        batch = names[round_ + 2 :: len(names) // _BATCH][:_BATCH]
        for engine, linker in linkers.items():
            before = clocks()
            linker.retrieve_batch(batch)
            parts = zip(spent[engine], before, clocks(), strict=True)
            spent[engine] = [total + (end - start) * (round_ >= 0) for total, start, end in parts]
    print_header(["Engine", "New mentions a second", "Client's CPU, ms", "Server's CPU, ms"])
    for engine, (wall, *cpu) in spent.items():
        count = _ROUNDS * _BATCH
        print_row([engine, round(count / wall), *(f"{1000 * one / count:.1f}" for one in cpu)])


@click.command(help=__doc__)
@data_argument
@index_option
@click.option("--server", help="The same catalogue's index on a server.")
@click.option("--every", default=6, help="Use one question in this many.")
@click.option("--only", type=click.Choice(PARTS), multiple=True, default=PARTS)
def main(data: Path, index: str, server: str | None, every: int, only: tuple[str, ...]) -> None:
    if "download" in only:
        download(server) if server else download_from_folder(index)
    if only == ("download",):
        return
    linkers = {
        "folder": Linker.open(index),
        "server": Linker.open(server) if server else as_a_client(index),
    }
    if server and "speed" in only:
        with patch.dict("os.environ", PIVOTLINK_WHOLE_COPY="1"):
            speed(data, linkers | {"server, whole copy": Linker.open(server)}, server)
    if "recall" in only:
        recall(data, linkers, every)


if __name__ == "__main__":
    main()
