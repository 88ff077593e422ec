"""`link --scheduler` on two local Dask workers: against one process, and with faults.

The rows are distinct titles of 30 languages, so no cache answers for the linker.
"""

import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import httpx
import pandas as pd
import psutil
from distributed import Client, LocalCluster
from processes import Usage, run_pivotlink
from report import data_argument, index_option, print_header, print_row
from serving import new_names

OPENSEARCH = Path(__file__).parents[1] / ".ci" / "opensearch"
WORKERS, PARTITIONS = 2, 12
COMPARISON = "Rows lost, doubled, different"
FAULT_HEADER = ["Killed", "Partitions done by then", "Runs", COMPARISON]

rows_option = click.option("--rows", default=60_000)


@click.group(help=__doc__)
def main() -> None:
    pass


@main.command()
@data_argument
@index_option
@rows_option
@click.option("--faults/--no-faults", default=True, help="Then kill a worker, and the command.")
def workers(data: Path, index: str, rows: int, faults: bool) -> None:
    """Times run from the command's start, and include opening the index in every process."""
    with job_folder(data, rows) as folder, cluster() as client:
        alone, before = link_alone(folder, index), cpu_of_cluster()
        shared = run_pivotlink(*job(folder, index, rows, client, "shared"))
        shared = shared._replace(cpu_seconds=shared.cpu_seconds + cpu_of_cluster() - before)
        print_header(["", "Rows a second", "Rows a CPU second", COMPARISON])
        print_row(["One process", *rates(rows, alone), ""])
        print_row([f"{WORKERS} Dask workers", *rates(rows, shared), compare(folder, "shared")])
        shares = alone.seconds / shared.seconds, alone.cpu_seconds / shared.cpu_seconds
        print_row(["Share", *(f"{share:.0%}" for share in shares), ""])
        if not faults:
            return
        print_header(FAULT_HEADER)
        victims = {"A worker": min(client.run(os.getpid).values()), "The command": None}
        for name, victim in victims.items():
            with_fault(folder, job(folder, index, rows, client, name), name, victim)


@main.command()
@data_argument
@click.argument("catalogue", nargs=-1, required=True)
@rows_option
def lost_node(data: Path, catalogue: tuple[str, ...], rows: int) -> None:
    """Index CATALOGUE on two OpenSearch nodes, and kill the one that is named first."""
    with job_folder(data, rows) as folder, two_nodes() as (nodes, second_node), cluster() as client:
        index = f"http://{nodes[1]},{nodes[0]}/jobs"
        run_pivotlink("index", *catalogue, "--index", f"{index}?shards=2")
        green = {"wait_for_status": "green", "timeout": "30m"}
        health = f"http://{nodes[0]}/_cluster/health"
        httpx.get(health, params=green, trust_env=False, timeout=None).raise_for_status()
        link_alone(folder, index)
        print_header(FAULT_HEADER)
        with_fault(folder, job(folder, index, rows, client, "A node"), "A node", second_node)


def with_fault(folder: Path, arguments: list[object], name: str, victim: int | None) -> None:
    """Kill a process, or else the command, a quarter into the job. Run it again if it failed."""
    command = [sys.executable, "-m", "pivotlink", "--quiet", *map(str, arguments)]
    with subprocess.Popen(command) as running:
        while (done := len(list((folder / name).glob("*.parquet")))) < PARTITIONS // 4:
            if running.poll() is not None:
                raise click.ClickException("the job ended before the fault")
            time.sleep(0.05)
        os.kill(victim or running.pid, signal.SIGKILL)
    if running.returncode:
        subprocess.run(command, check=True)
    runs = 2 if running.returncode else 1
    print_row([name, f"{done} of {PARTITIONS}", runs, compare(folder, name)])


@contextmanager
def job_folder(data: Path, rows: int) -> Iterator[Path]:
    with TemporaryDirectory() as name:
        table = pd.DataFrame({"row": range(rows), "name": list(islice(new_names(data), rows))})
        table.to_parquet(Path(name, "whole.parquet"))
        Path(name, "in").mkdir()
        for number, half in enumerate((table[: rows // 2], table[rows // 2 :])):
            half.to_parquet(Path(name, "in", f"{number}.parquet"))
        yield Path(name)


def link_alone(folder: Path, index: str) -> Usage:
    places = "--input", folder / "whole.parquet", "--output", folder / "alone.parquet"
    return run_pivotlink("link", "--column", "name", "--index", index, *places)


def job(folder: Path, index: str, rows: int, client: Client, output: str) -> list[object]:
    places = "--input", folder / "in", "--output", folder / output, "--index", index
    sharing = "--scheduler", client.scheduler.address, "--partition-rows", -(-rows // PARTITIONS)
    return ["link", "--column", "name", *places, *sharing]


def rates(rows: int, used: Usage) -> list[int]:
    return [round(rows / used.seconds), round(rows / used.cpu_seconds)]


def compare(folder: Path, output: str) -> str:
    alone, shared = (pd.read_parquet(folder / name) for name in ("alone.parquet", output))
    lost, doubled = (~alone["row"].isin(shared["row"])).sum(), shared["row"].duplicated().sum()
    different = len(shared) - len(shared.merge(alone))
    return f"{lost}, {doubled}, {different}"


@contextmanager
def cluster() -> Iterator[Client]:
    local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with (
        LocalCluster(n_workers=WORKERS, threads_per_worker=1, **local) as own,
        Client(own) as client,
    ):
        yield client


def cpu_of_cluster() -> float:
    """The scheduler is in this process."""
    own = psutil.Process()
    return sum(sum(process.cpu_times()[:2]) for process in (own, *own.children(recursive=True)))


@contextmanager
def two_nodes() -> Iterator[tuple[list[str], int]]:
    """Yield both nodes' addresses, and the second's pid. The first manages the cluster."""
    with TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)  # under root, the nodes run as nobody
        with socket.create_server(("127.0.0.1", 0)) as free:
            seed, nodes = free.getsockname()[1], []
        for node, roles in enumerate(["cluster_manager,data", "data"]):
            settings = {
                "node.name": f"node{node}",
                "node.roles": roles,
                "transport.port": 0 if node else seed,
                "discovery.seed_hosts": f"127.0.0.1:{seed}",
                "cluster.initial_cluster_manager_nodes": "node0",
            }
            stack.callback(subprocess.run, [OPENSEARCH, "stop", f"{folder}/{node}"])
            command = [OPENSEARCH, "start", f"{folder}/{node}", "0"]
            command += (f"-E{name}={value}" for name, value in settings.items())
            nodes.append(
                subprocess.check_output(command, text=True).strip().removeprefix("http://")
            )
        yield nodes, int(Path(folder, "1", "pid").read_text())


if __name__ == "__main__":
    main()
