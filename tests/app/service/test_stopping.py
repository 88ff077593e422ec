"""Stopping `pivotlink serve` in the middle of a request."""

import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

pytest.importorskip("fastapi")

SERVE = """
from pivotlink.cli import main
from pivotlink.service import server
server.SECONDS_TO_FINISH = 0.01
main(["serve", "--port", "0"])
"""


@pytest.mark.skipif(sys.platform == "win32", reason="signals")
@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGINT])
def test_a_long_request_gets_503_and_the_log_no_traceback(sample, stop):
    texts = [f"Am Tag {number} fahren wir nach Köln. " * 40 for number in range(600)]
    command = [sys.executable, "-c", SERVE]
    with (
        subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server,
        ThreadPoolExecutor(1) as thread,
    ):
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http\S+", line)))
            patient = {"trust_env": False, "timeout": 60}
            body = {"documents": texts}
            answer = thread.submit(httpx.post, f"{url}api/link/batch", json=body, **patient)
            while not (answer.done() or httpx.get(f"{url}api/health", **patient).json()["queue"]):
                time.sleep(0.01)
            server.send_signal(stop)
            log = server.communicate(timeout=60)[1]
        finally:
            server.kill()
    response = answer.result()
    assert (response.status_code, response.headers["retry-after"]) == (503, "2")
    assert "stopping" in response.json()["error"]
    assert "Traceback" not in log
