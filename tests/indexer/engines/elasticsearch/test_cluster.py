"""Shards on two real OpenSearch nodes, one of which then dies."""

import os
import random
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack
from pathlib import Path
from subprocess import PIPE

import httpx
import numpy as np
import pyarrow as pa
import pytest

from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.elasticsearch import connection
from pivotlink.indexer.engines.query import Max, Sum, Term
from pivotlink.textio.errors import EngineError

SCRIPT = Path(__file__).resolve().parents[4] / ".ci" / "opensearch"
WORDS = [f"w{number}" for number in range(200)]


@pytest.fixture
def cluster(server_url):
    """A URL, a client and the second node's pid. It skips with the other server tests."""
    quick = {"OPENSEARCH_HEAP": "400m", "OPENSEARCH_JAVA_OPTS": "-XX:TieredStopAtLevel=1"}
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        Path(folder).chmod(0o755)  # under root, the nodes run as nobody
        # Held but not listening, the port is free for the first node and is given to nobody else.
        reserved = stack.enter_context(socket.socket())
        reserved.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        reserved.bind(("127.0.0.1", 0))
        seed, starting = reserved.getsockname()[1], []
        for node, roles in enumerate(["cluster_manager,data", "data"]):
            settings = [
                f"-Enode.name=node{node}",
                f"-Enode.roles={roles}",
                f"-Etransport.port={0 if node else seed}",
                f"-Ediscovery.seed_hosts=127.0.0.1:{seed}",
                "-Ecluster.initial_cluster_manager_nodes=node0",
            ]
            command = [SCRIPT, "start", f"{folder}/{node}", "0", *settings]
            stack.callback(subprocess.run, [SCRIPT, "stop", f"{folder}/{node}"])
            starting.append(subprocess.Popen(command, env=os.environ | quick, stdout=PIPE))
        url, _ = (process.communicate()[0].decode().strip() for process in starting)
        assert [process.returncode for process in starting] == [0, 0]
        with httpx.Client(base_url=url, trust_env=False, timeout=360) as client:
            settle(client, wait_for_nodes=2)
            yield url, client, int(Path(folder, "1", "pid").read_text())


def settle(client, **state):
    """Wait for a state in which no shard is on its way to another node."""
    until = {"wait_for_no_relocating_shards": True, "timeout": "5m"}
    client.get("/_cluster/health", params=until | state).raise_for_status()


def names(first, count):
    rng = random.Random(first)
    weights = [1 / rank for rank in range(1, 201)]
    labels = [" ".join(rng.choices(WORDS, weights, k=rng.randint(1, 4))) for _ in range(count)]
    columns = {"words": labels, "id": labels, "text": labels, "types": [["T"]] * count}
    return pa.record_batch({"name": range(first, first + count)} | columns)


def build(where):
    with open_store(where).building() as draft:
        draft.add_names([names(0, 3000)], 3000)
        draft.publish({})


def update(where):
    with open_store(where).updating() as draft:
        draft.remove_names(np.arange(0, 3000, 7))
        draft.add_names([names(3000, 300)], 300)
        draft.publish({})


def test_three_shards_answer_as_one_does_and_outlive_a_node(cluster, tmp_path, monkeypatch):
    url, client, second_node = cluster
    sharded, single, folder = f"{url}/sharded?shards=3", f"{url}/single", tmp_path / "index"
    rng = random.Random(0)
    queries = [
        Max(tuple(Sum(tuple(map(Term, rng.sample(WORDS, 2))), rng.random()) for _ in range(7)))
        for _ in range(40)
    ]
    for change in (build, update):
        for where in (sharded, single, folder):
            change(where)
        settle(client, wait_for_status="green")
        placed = client.get("/_cat/shards/sharded?format=json").json()
        nodes = [shard["node"] for shard in placed if shard["prirep"] == "p"]
        assert (len(nodes), set(nodes)) == (3, {"node0", "node1"})
        snapshot = open_store(sharded).open()
        for other in (single, folder):
            expected = open_store(other).open().search(queries, 100)
            for hits, same in zip(snapshot.search(queries, 100), expected, strict=True):
                assert hits.names.tolist() == same.names.tolist()
                np.testing.assert_allclose(hits.scores, same.scores, rtol=1e-5)

    def killing_a_node():
        yield names(0, 1000)
        settle(client, wait_for_status="green")
        os.kill(second_node, signal.SIGKILL)
        settle(client, wait_for_nodes=1)
        yield names(1000, 1000)

    fragile = f"{url}/fragile?shards=3"
    build(fragile)
    alone = {"blocks.write": False, "auto_expand_replicas": "0-0"}
    client.put("/fragile/_settings", json=alone).raise_for_status()
    unreplicated = open_store(fragile).open()
    with monkeypatch.context() as impatient:
        impatient.setattr(connection, "RETRY_PAUSES", (0.1,))
        impatient.setattr(connection, "SHARD_WAIT", "100ms")
        with pytest.raises(EngineError, match="not ready"), open_store(sharded).building() as draft:
            draft.add_names(killing_a_node(), 2000)
        with pytest.raises(EngineError, match=r"partial answer|not ready"):
            unreplicated.search(queries, 100)
    for hits, same in zip(open_store(sharded).open().search(queries, 100), expected, strict=True):
        assert hits.names.tolist() == same.names.tolist()
    build(sharded)
    assert open_store(sharded).open().name_count == 3000
