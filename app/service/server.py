"""Runs the application on a port."""

import socket
from collections.abc import Callable
from contextlib import suppress

from pivotlink.api import Linker
from pivotlink.indexer.engines.elasticsearch import connection
from pivotlink.service.settings import Settings
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log

try:
    import fastapi_swagger  # noqa: F401 (only its files are used)
    import uvicorn

    from pivotlink.service.app import create_app
except ImportError as error:
    raise PivotlinkError(
        f'the server needs the extra named "serve" ({error}); '
        "in pivotlink's folder, run: pip install '.[serve]'"
    ) from None

SECONDS_TO_FINISH = 5  # Docker kills after ten


def run(open_linker: Callable[[], Linker], settings: Settings, port: int) -> None:
    """Serve until interrupted. The port is taken first, since opening an index takes a while."""
    with _listen(settings.host, port) as listener:
        connection.be_impatient()
        server = make_server(open_linker(), settings)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        log.info(f"Serving at http://{host}:{listener.getsockname()[1]}/ (Ctrl+C stops it)")
        with suppress(KeyboardInterrupt):
            server.run([listener])


def make_server(linker: Linker, settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(linker, settings),
        log_level="warning",
        access_log=False,  # addresses hold users' text, and may hold the token
        server_header=False,
        ws="none",
        timeout_keep_alive=75,  # longer than clients and proxies keep an idle connection
        timeout_graceful_shutdown=SECONDS_TO_FINISH,
    )
    return uvicorn.Server(config)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise PivotlinkError(
            f"cannot listen on {host}, port {port}: {error.strerror}; try another --port or --host"
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # connections inherit it
    return listener
