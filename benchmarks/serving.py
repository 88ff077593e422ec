"""`pivotlink serve` under load, from clients on the same machine."""

import json
import random
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import chain, islice, takewhile
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

import click
import psutil
from report import data_argument, index_option, names_files, print_header, print_row, records

from pivotlink import Linker
from pivotlink.alignment.lexicon.dictionaries import read_pairs

CLIENTS = 32
PRODUCTS = Path(__file__).parent / "data" / "products"


class Post(NamedTuple):
    path: str
    body: str
    content_type: str = "application/json"


class Server(NamedTuple):
    port: int
    process: psutil.Process

    def connect(self) -> HTTPConnection:
        """The plainest client, since the clients share the server's cores."""
        return HTTPConnection("127.0.0.1", self.port, timeout=120)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@index_option
@click.option("--singles", default=500, help="Mentions sent one at a time.")
@click.option("--names", "count", default=2000, help="Mentions in each round.")
@click.option("--rounds", default=4)
def speed(data: Path, index: str, singles: int, count: int, rounds: int) -> None:
    """A new mention's latency, and 32 clients' throughput against `Linker.retrieve_batch`."""
    names, linker = new_names(data), Linker.open(index)
    with serving(index) as server:
        first = list(islice(names, singles))
        linker.retrieve_batch(first)  # so that both processes have seen the same words
        print_header(["One client", "Median, ms", "95th percentile, ms", "Failed"])
        seconds, statuses = load(server, map(retrieval, first), clients=1)
        print_row(["New mentions", *percentiles(seconds), failures(statuses)])

        batch_seconds, served_seconds, seconds, statuses = 0.0, 0.0, [], Counter()
        for number in range(rounds):
            own = list(islice(names, count))
            # Both get the same names. The second finds the index's pages read, so they alternate.
            for is_batch in (True, False) if number % 2 else (False, True):
                start = time.perf_counter()
                if is_batch:
                    linker.retrieve_batch(own)
                    batch_seconds += time.perf_counter() - start
                else:
                    more_seconds, more_statuses = load(server, map(retrieval, own))
                    served_seconds += time.perf_counter() - start
                    seconds, statuses = seconds + more_seconds, statuses + more_statuses
    total = count * rounds
    print_header(
        ["Mentions a second", "Batch", f"{CLIENTS} clients", "Share", "Median, ms", "Failed"]
    )
    rates = [round(total / batch_seconds), round(total / served_seconds)]
    share = f"{batch_seconds / served_seconds:.0%}"
    print_row([f"{total:,} names", *rates, share, percentiles(seconds)[0], failures(statuses)])


@main.command()
@data_argument
@index_option
@click.option("--names", "count", default=4000, help="Mentions sent by 32 clients.")
@click.option("--singles", default=200, help="Mentions sent one at a time.")
@click.option("--workers", "counts", multiple=True, default=["1", "2"])
def workers(data: Path, index: str, count: int, singles: int, counts: tuple[str, ...]) -> None:
    """Throughput by `--workers`, and a mention's latency alone and beside a very long text."""
    news = records([data / "documents" / "nerel.ru.train.jsonl.gz"])
    long = json.dumps({"text": "\n\n".join(one["text"] for one in news)[:1_000_000]}).encode()
    latencies = [f"{case}: {cut}" for case in ("Alone", "Beside it") for cut in ("median", "95th")]
    print_header(["Workers", "Mentions a second", "A CPU second", *latencies, "Own MB", "Failed"])
    for number in counts:
        posts = map(retrieval, new_names(data))
        with serving(index, "--workers", number) as server, closing(server.connect()) as patient:
            processes = [server.process, *server.process.children()]
            start, used = time.perf_counter(), cpu_seconds(processes)
            statuses = load(server, islice(posts, count))[1]
            spent = time.perf_counter() - start, cpu_seconds(processes) - used
            own = sum(one.rss - one.shared for one in map(psutil.Process.memory_info, processes))
            alone, first = load(server, islice(posts, singles), clients=1)
            patient.request("POST", "/api/link", long, {"Content-Type": "application/json"})
            while cpu_seconds(set(server.process.children()) - set(processes)) < 8:
                time.sleep(0.5)  # until its process has started, and is at work
            beside, second = load(server, islice(posts, singles), clients=1)
        rates, failed = [round(count / one) for one in spent], failures(statuses + first + second)
        print_row([number, *rates, *percentiles(alone), *percentiles(beside), own >> 20, failed])


@main.command()
@data_argument
@index_option
@click.option("--minutes", default=10.0)
def soak(data: Path, index: str, minutes: float) -> None:
    """32 clients of every protocol. Own memory leaves out the mapped pages of the index."""
    posts = mixed_posts(new_names(data))
    with serving(index) as server:
        print_header(["Minute", "Requests", "Failed", "Median, ms", "Own MB", "Resident MB"])
        for step in range(1, 11):
            seconds, statuses = load(server, takewhile(for_seconds(minutes * 6), posts))
            memory = server.process.memory_info()
            sizes = [(memory.rss - memory.shared) >> 20, memory.rss >> 20]
            counts = [len(seconds), failures(statuses), percentiles(seconds)[0]]
            print_row([f"{step * minutes / 10:g}", *counts, *sizes])


@main.command()
@data_argument
@index_option
@click.option("--products", required=True, help="An index of benchmarks/data/products.")
@click.option("--names", "count", default=1000, help="A sample of the dev titles.")
def matches(data: Path, index: str, products: str, count: int) -> None:
    """How often OpenRefine is told to accept an answer, and how often that answer is right."""
    print_header(["Names", "Count", "Matched", "Right among those"])
    for title, where, rows in (
        ("Dev titles", index, random.Random(0).sample(records(names_files(data)), count)),
        ("Dev products", products, records([PRODUCTS / "mentions.dev.jsonl"])),
    ):
        right = []
        with serving(where) as server:
            for start in range(0, len(rows), 500):
                batch = rows[start : start + 500]
                answer = send(server.connect(), reconciliation(row["mention"] for row in batch))[1]
                for row, found in zip(batch, json.loads(answer).values(), strict=True):
                    right += [one["id"] == row["gold"] for one in found["result"] if one["match"]]
        print_row([title, len(rows), len(right) / len(rows), statistics.fmean(right)])


def new_names(data: Path) -> Iterator[str]:
    """Distinct titles of every language, each given out once, so that no cache holds them."""
    files = sorted((data / "names").glob("*.train.tsv.gz"))
    names = list(dict.fromkeys(title for file in files for title, _ in read_pairs(file)))
    random.Random(0).shuffle(names)
    return iter(names)


def retrieval(name: str) -> Post:
    return Post("/api/retrieve", json.dumps({"mention": name}))


def form(path: str, **fields: str) -> Post:
    return Post(path, urlencode(fields), "application/x-www-form-urlencoded")


def reconciliation(names: Iterable[str]) -> Post:
    queries = {f"q{number}": {"query": name} for number, name in enumerate(names)}
    return form("/reconcile", queries=json.dumps(queries))


def mixed_posts(names: Iterator[str]) -> Iterator[Post]:
    def text() -> str:
        return ", ".join(islice(names, 3)) + "."

    is_string = "<http://persistence.uni-leipzig.org/nlp2rdf/ontologies/nif-core#isString>"
    for name in names:
        yield from map(retrieval, chain([name], islice(names, 44)))
        yield Post("/api/link", json.dumps({"text": text()}))
        yield Post("/api/link/names", json.dumps({"names": list(islice(names, 10))}))
        yield reconciliation(islice(names, 10))
        yield form("/rest/annotate", text=text())
        literal = json.dumps(text(), ensure_ascii=False)
        yield Post("/nif", f"<urn:document:1> {is_string} {literal} .", "text/turtle")


@contextmanager
def serving(index: str, *options: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "pivotlink", "serve", "--index", index, "--port", "0"]
    command += options
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as child:
        assert child.stderr
        try:
            for line in child.stderr:
                if line.startswith("Serving at"):
                    break
                sys.stderr.write(line)
            else:
                raise click.ClickException("the server did not start")
            threading.Thread(target=sys.stderr.writelines, args=[child.stderr], daemon=True).start()
            yield Server(int(line.rpartition(":")[2].partition("/")[0]), psutil.Process(child.pid))
        finally:
            child.terminate()
            child.wait()


def send(connection: HTTPConnection, post: Post) -> tuple[int, bytes]:
    connection.request("POST", post.path, post.body.encode(), {"Content-Type": post.content_type})
    response = connection.getresponse()
    return response.status, response.read()


def load(
    server: Server, posts: Iterator[Post], clients: int = CLIENTS
) -> tuple[list[float], Counter[str]]:
    """Return each request's seconds, and the statuses. A client asks again once answered."""
    seconds, statuses, lock = [], [], threading.Lock()

    def next_post() -> Post | None:
        with lock:
            return next(posts, None)

    def client(_: int) -> None:
        connection = server.connect()
        while post := next_post():
            start = time.perf_counter()
            try:
                statuses.append(str(send(connection, post)[0]))
            except (OSError, HTTPException) as error:
                statuses.append(type(error).__name__)
                connection.close()
            seconds.append(time.perf_counter() - start)
        connection.close()

    with ThreadPoolExecutor(clients) as pool:
        list(pool.map(client, range(clients)))
    return seconds, Counter(statuses)


def cpu_seconds(processes: Iterable[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def for_seconds(seconds: float) -> Callable[[object], bool]:
    end = time.monotonic() + seconds
    return lambda _: time.monotonic() < end


def percentiles(seconds: list[float]) -> list[str]:
    cuts = statistics.quantiles(seconds, n=20)
    return [f"{1000 * cuts[9]:.1f}", f"{1000 * cuts[18]:.1f}"]


def failures(statuses: Counter[str]) -> str:
    return ", ".join(f"{n} × {status}" for status, n in statuses.items() if status != "200") or "0"


if __name__ == "__main__":
    main()
