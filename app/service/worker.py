"""The other end of a `ProcessWorker`. Its arguments are its cores, and how far it stands back."""

import logging
import os
import signal
import sys
from collections.abc import Sequence
from typing import Any

from pivotlink.alignment.runtime import limit_cores
from pivotlink.indexer.engines.elasticsearch import connection
from pivotlink.textio.processes import answer_parent
from pivotlink.textio.progress import log


def _run(call: Any, linker: Any, items: Sequence[Any]) -> Any:
    return call.run(linker, items)


def main(cores: int, niceness: int) -> None:
    # A service manager signals the whole group, while the server may still finish its requests.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if hasattr(os, "nice"):
        os.nice(niceness)
    limit_cores(cores)
    connection.be_impatient()
    log.addHandler(logging.NullHandler())  # the server has said the same on opening the index
    answer_parent(_run)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
