"""An address that names several nodes."""

import socket

import pytest

from pivotlink import Linker, PivotlinkError
from pivotlink.indexer.engines import open_store


def test_any_named_node_may_be_away(build, server_index):
    build("1\tPlum", "2\tPear", where=server_index)
    scheme, _, node, name = server_index.split("/", 3)
    with socket.socket() as held:  # bound and not listening, it refuses
        held.bind(("127.0.0.1", 0))
        away = f"127.0.0.1:{held.getsockname()[1]}"
        for nodes in (f"{away},{node}", f"{node},{away}"):
            assert Linker.open(f"{scheme}//{nodes}/{name}").retrieve("Birne")[0].id == "2"
        with pytest.raises(PivotlinkError, match="cannot reach"):
            open_store(f"http://{away},localhost:{held.getsockname()[1]}/kb").manifest()


@pytest.mark.parametrize(
    "nodes", ["localhost:1,", "localhost:1,localhost:x", "a:1,secret@localhost"]
)
def test_every_node_is_checked_and_none_repeated_in_the_message(nodes):
    with pytest.raises(PivotlinkError, match="the index's URL") as refusal:
        open_store(f"http://{nodes}/kb")
    assert "secret" not in str(refusal.value)
