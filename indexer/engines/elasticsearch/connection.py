"""Talking to Elasticsearch or OpenSearch: the URL, credentials, retries and plain errors."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, cast
from urllib.parse import unquote, urlsplit

from elastic_transport import NodeConfig, Transport, TransportError, Urllib3HttpNode
from elasticsearch import (
    ApiError,
    ConnectionTimeout,
    Elasticsearch,
    SerializationError,
    SSLError,
)
from elasticsearch.helpers import streaming_bulk
from elasticsearch.serializer import OrjsonSerializer

from pivotlink.indexer.engines.elasticsearch.credentials import (
    HOW_TO_SIGN_IN,
    authority,
    credentials_for,
    why_not_signed_in,
    without_secrets,
)
from pivotlink.textio.certificates import accept_own_authority, certificate_failure
from pivotlink.textio.errors import EngineError, PivotlinkError
from pivotlink.textio.retries import Passing, retried

# Joins a user's name for an index to ours for its parts: `kb.pivotlink-names-...`.
INFIX = ".pivotlink-"

RETRY_PAUSES: tuple[float, ...] = (0.25, 0.5, 1, 2, 4, 8, 15, 30)
# How long each try at loading waits for a shard whose node has gone.
SHARD_WAIT = "15s"

NO_INDEX = "index_not_found_exception"
_EXISTS = "resource_already_exists_exception"
_BULK_BYTES = 6 << 20
_BUSY_STATUSES = (429, 502, 503, 504)
# A request caught by a node's death fails with a 500, before the cluster has routed around it.
_NODE_LOST = frozenset(
    f"{name}_exception"
    for name in (
        "connect_transport",
        "no_such_node",
        "node_closed",
        "node_disconnected",
        "node_not_connected",
    )
)
_FIRST_TIMEOUT = 15
_TIMEOUT = 300
_NAME = re.compile(r'[^-_+.\\/*?"<>|,#:\s][^\\/*?"<>|,#:\s]*')
# Servers allow 255 bytes, and our suffixes take up to 49.
_MAX_NAME_BYTES = 200
_MAX_SHARDS = 1024
_URL_FORM = "write it as http(s)://host:port/name"

_Request = Callable[[Elasticsearch], Any]


class Refused(EngineError):
    """The server answered with an error, of the type `kind`."""

    def __init__(self, message: str, status: int, kind: str) -> None:
        super().__init__(message)
        self.status, self.kind = status, kind


class _Busy(Refused, Passing):
    """The server is overloaded, or has just lost a node."""


class _Away(EngineError, Passing):
    """A server that has answered before cannot be reached."""


class Connection:
    """A client for the server in `url`, which ends with the index's `name` and `shards`."""

    def __init__(self, url: str, instead: str = "") -> None:
        """`instead` ends the message about a server that cannot be reached."""
        self._instead = instead
        url, self.shards = _split_shards(url)
        nodes = list(map(_split_url, _for_each_node(url)))
        self.server, self.name = nodes[0]
        self.url = f"{self.server}/{self.name}"
        self._has_answered = False
        trust: dict[str, Any] = {}
        if self.server.startswith("https:") and (file := authority()):
            trust = {"ca_certs": file, "node_class": _OwnAuthority}
        self._new_client = partial(
            Elasticsearch,
            [_with_port(server) for server, _ in nodes],
            transport_class=_EitherProduct,
            serializer=OrjsonSerializer(),
            max_retries=len(nodes) - 1,  # the client's own do not pause: they only try each node
            retry_on_status=(),
            request_timeout=_TIMEOUT,
            **credentials_for(self.server),
            **trust,
        )
        self._clients: dict[int, Elasticsearch] = {}

    @property
    def _client(self) -> Elasticsearch:
        """A forked process gets its own. Its parent's sockets and their locks are never touched."""
        if (process := os.getpid()) not in self._clients:
            self._clients[process] = self._new_client()
        return self._clients[process]

    @property
    def product(self) -> str:
        """Which server this is, once it has answered."""
        transport = cast(_EitherProduct, self._client.transport)
        return "elasticsearch" if transport.is_elasticsearch else "opensearch"

    def call(self, request: _Request, patient: bool = True, unless: int | str = "") -> Any:
        """Return the body of a request that is safe to repeat while the server is busy.

        A refusal with the status or the type `unless` gives None.
        """
        try:
            return retried(partial(self._try, request), RETRY_PAUSES if patient else ())
        except Refused as error:
            if unless and unless in (error.status, error.kind):
                return None
            raise

    def mappings(self, patient: bool = True) -> dict[str, Any] | None:
        """Describe each index that the name stands for, or return None if the name is free."""
        found = self.call(lambda es: es.indices.get_mapping(index=self.name), patient, NO_INDEX)
        if found and not all(isinstance(one, dict) and "mappings" in one for one in found.values()):
            raise self._not_a_search_server()
        return found

    def parts(self) -> list[str]:
        """Return the indices whose names are ours."""
        return list(self.call(lambda es: es.indices.get_alias(index=f"{self.name}{INFIX}*")))

    def create_index(self, index: str, settings: dict[str, Any], mappings: dict[str, Any]) -> None:
        """Create one of our indices unless it exists."""
        settings = {"number_of_shards": 1, "number_of_replicas": 0} | settings
        self.call(
            lambda es: es.indices.create(index=index, settings=settings, mappings=mappings),
            unless=_EXISTS,
        )

    def clone_index(self, source: str, target: str) -> None:
        """Make a writable copy of a read-only index. The server links its files."""
        # A clone starts from the last commit, which would not have the merges since.
        self.call(lambda es: es.indices.flush(index=source))
        writable = {"blocks.write": False, "auto_expand_replicas": "false", "number_of_replicas": 0}
        clone: dict[str, Any] = {"index": source, "target": target, "settings": {"index": writable}}
        self.call(lambda es: es.indices.clone(**clone, timeout="4m"), unless=_EXISTS)

    def delete_indices(self, indices: list[str], patient: bool = True) -> None:
        self.call(lambda es: es.indices.delete(index=indices, ignore_unavailable=True), patient)

    def count(self, index: str) -> int:
        return self.call(lambda es: self.whole(es.count(index=index).body))["count"]

    def hits(self, index: str, body: dict[str, Any], part: str) -> list[dict[str, Any]]:
        """Search, and return the hits with just one of their parts."""
        body = body | {"track_total_hits": False}
        shown = ["timed_out", "_shards", f"hits.hits.{part}"]
        reply = self.call(
            lambda es: self.whole(es.search(index=index, body=body, filter_path=shown).body)
        )
        return reply["hits"]["hits"] if "hits" in reply else []

    def load(
        self, index: str, documents: Iterable[tuple[str, bytes]], overwrite: bool = False
    ) -> None:
        """Add (id, JSON) documents in bulk."""
        # `create` makes a repeat harmless. An overwritten document would skew the scores.
        action = "index" if overwrite else "create"
        self._bulk(index, [({action: {"_id": key}}, body) for key, body in documents], 409)

    def load_batches(
        self, index: str, batches: Iterable[list[tuple[str, bytes]]], overwrite: bool = False
    ) -> None:
        """The server indexes one batch while the next is being written."""
        with ThreadPoolExecutor(1) as sender:
            sending = sender.submit(lambda: None)
            for documents in batches:
                sending.result()
                sending = sender.submit(self.load, index, documents, overwrite)
            sending.result()

    def delete(self, index: str, keys: list[str]) -> None:
        self._bulk(index, [({"delete": {"_id": key}}, None) for key in keys], 404)

    def whole(self, reply: dict[str, Any]) -> dict[str, Any]:
        """Return a search's reply, unless the search has failed in whole or in part."""
        if "error" in reply:
            raise self._refusal(reply["status"], reply)
        shards = reply["_shards"]
        for shard in shards.get("failures", ()):
            if isinstance(failure := self._refusal(500, {"error": shard["reason"]}), Passing):
                raise failure
        if reply.get("timed_out"):
            raise self.partial_answer("it timed out")
        # A shard that no node holds is not always counted as failed.
        if shards["failed"] or shards["successful"] < shards["total"]:
            raise self.partial_answer("a shard failed")
        return reply

    def partial_answer(self, cause: str) -> EngineError:
        return EngineError(
            f"{self.server} gave a partial answer ({cause}); "
            "check the cluster's health and try again"
        )

    def _try(self, request: _Request) -> dict[str, Any]:
        # A wrong address should fail soon; a server known to be there is waited for.
        client = self._client
        if not self._has_answered:
            client = client.options(request_timeout=_FIRST_TIMEOUT)
        try:
            reply = request(client)
        except ApiError as error:
            raise self._refusal(error.status_code, error.body) from None
        except TransportError as error:
            raise self._unreachable(error) from None
        if not isinstance(body := getattr(reply, "body", reply), dict):
            raise self._not_a_search_server()
        self._has_answered = True
        return body

    def _bulk(self, index: str, actions: list[Any], already_done: int) -> None:
        """Send actions, and again those that found the server busy."""

        def send(client: Elasticsearch) -> dict[str, Any]:
            sending = streaming_bulk(
                client,
                actions,
                chunk_size=len(actions),
                max_chunk_bytes=_BULK_BYTES,
                raise_on_error=False,
                expand_action_callback=tuple,  # type: ignore[arg-type]
                index=index,
                timeout=SHARD_WAIT,
                filter_path="items.*.status,items.*.error",
            )
            failed = [
                (action, self._refusal(item["status"], item))
                for action, (is_done, result) in zip(actions, list(sending), strict=False)
                for item in result.values()
                if not is_done and item["status"] != already_done
            ]
            actions[:] = [action for action, _ in failed]
            if failed:
                raise failed[0][1]
            return {}

        self.call(send)

    def _refusal(self, status: int, body: object) -> Refused:
        """Explain an error response, or one failed item of a bulk request or a batch."""
        error = body.get("error") if isinstance(body, dict) else None
        details = error if isinstance(error, dict) else {}
        kind = details.get("type", "")
        cause = (details.get("root_cause") or [details])[0].get("reason") or kind
        cause = without_secrets(f"HTTP {status}: {cause}" if cause else f"HTTP {status}")
        if status == 401:
            message = f"{self.server} {why_not_signed_in()}"
        elif status == 403:
            message = (
                f"{self.server} denied access ({cause}); on the indices {self.name} and "
                f"{self.name}{INFIX}*, searching needs the privileges read and "
                "view_index_metadata, and building needs all"
            )
        elif status == 429 and kind == "cluster_block_exception":
            message = f"{self.server} has stopped taking writes ({cause}); free some of its disk"
        elif status in _BUSY_STATUSES or not _NODE_LOST.isdisjoint(_kinds(details)):
            message = f"{self.server} is overloaded or not ready ({cause}); try again later"
            return _Busy(message, status, kind)
        elif not kind and status < 500:
            message = str(self._not_a_search_server(f" ({cause})"))
        else:
            message = f"{self.server} refused a request ({cause})"
        return Refused(message, status, kind)

    def _not_a_search_server(self, detail: str = "") -> EngineError:
        return EngineError(
            f"{self.server} does not answer like Elasticsearch or OpenSearch{detail}; "
            "check the host, the port (usually 9200) and the path"
        )

    def _unreachable(self, error: TransportError) -> EngineError:
        if isinstance(error, SerializationError):
            return self._not_a_search_server()
        if isinstance(error, ConnectionTimeout):
            return EngineError(f"{self.server} did not answer in time; check the address and load")
        if not isinstance(error, SSLError):
            hint = ", and whether it expects https" if self.server.startswith("http:") else ""
            return (_Away if self._has_answered else EngineError)(
                f"cannot reach {self.server}; check that the server is running at that "
                f"address{hint}{self._instead}"
            )
        if reason := certificate_failure(error):
            return EngineError(
                f"the certificate of {self.server} is not trusted ({reason}); use a host name "
                "that it lists, and set PIVOTLINK_ES_CA_CERT to its authority's certificate "
                "(Elasticsearch writes config/certs/http_ca.crt)"
            )
        return EngineError(f"cannot set up TLS with {self.server}; check whether it expects http")


def _kinds(error: dict[str, Any]) -> Iterator[str]:
    """Yield the type of an error, and those of the errors behind it."""
    yield error.get("type", "")
    for cause in (*(error.get("root_cause") or ()), error.get("caused_by")):
        if cause:
            yield from _kinds(cause)


class _OwnAuthority(Urllib3HttpNode):
    """Given a context of ours, the client would add the public authorities to it."""

    def __init__(self, config: NodeConfig) -> None:
        super().__init__(config)
        accept_own_authority(self.pool.conn_kw["ssl_context"])


class _EitherProduct(Transport):
    """Lets the official client talk to OpenSearch, which rejects Elastic's media types.

    Once a server has named itself as Elasticsearch it gets them, since they are what makes
    server 9 answer as server 8 would.
    """

    is_elasticsearch = False

    def perform_request(self, method: str, target: str, **options: Any) -> Any:
        if not self.is_elasticsearch:
            options["headers"] = {
                name: re.sub(r"vnd\.elasticsearch\+|;\s*compatible-with=\d+", "", value)
                if name.lower() in ("accept", "content-type")
                else value
                for name, value in options["headers"].items()
            }
        reply = super().perform_request(method, target, **options)
        if "x-elastic-product" in reply.meta.headers:
            self.is_elasticsearch = True
        reply.meta.headers["x-elastic-product"] = "Elasticsearch"
        return reply


def _split_shards(url: str) -> tuple[str, int | None]:
    rest, mark, count = url.strip().partition("?shards=")
    if not mark:
        return url, None
    if not re.fullmatch(r"[1-9][0-9]{0,3}", count) or int(count) > _MAX_SHARDS:
        raise PivotlinkError(f"?shards= must end the URL, with a number from 1 to {_MAX_SHARDS:,}")
    return rest, int(count)


def _for_each_node(url: str) -> list[str]:
    """`http://a:9200,b:9200/kb` names two nodes of one cluster."""
    if "@" in url or not (found := re.fullmatch(r"(\w+://)([^/]*)(.*)", url.strip())):
        return [url]
    return [f"{found[1]}{node}{found[3]}" for node in found[2].split(",")]


def _with_port(server: str) -> str:
    parts = urlsplit(server)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    host = f"[{parts.hostname}]" if ":" in str(parts.hostname) else parts.hostname
    return f"{parts.scheme}://{host}:{port}{parts.path}"


def _split_url(url: str) -> tuple[str, str]:
    # No message repeats a URL that failed to parse: any part of it could be a password.
    if "@" in url or "?" in url:
        raise PivotlinkError(
            "the index's URL cannot hold credentials, or parameters other than ?shards=N; "
            f"{_URL_FORM} and {HOW_TO_SIGN_IN}"
        )
    try:
        parts = urlsplit(url.strip(), allow_fragments=False)
        is_valid = parts.scheme in ("http", "https") and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not re.fullmatch(r"[\w.:-]+", parts.hostname or ""):
        raise PivotlinkError(f"the index's URL is not valid; {_URL_FORM}")
    path, _, name = parts.path.rstrip("/").rpartition("/")
    server, name = f"{parts.scheme}://{parts.netloc}{path}", unquote(name)
    if not name:
        raise PivotlinkError(f"the URL must end with a name for the index, as in {server}/kb")
    if (
        not (_NAME.fullmatch(name) and name.isprintable())
        or name != name.lower()
        or len(name.encode()) > _MAX_NAME_BYTES
        or INFIX in name
    ):
        raise PivotlinkError(
            f"{name!r} cannot name an index; use up to {_MAX_NAME_BYTES} lowercase letters, "
            "digits, hyphens and underscores, starting with a letter or digit"
        )
    return server, name


def be_impatient() -> None:
    """A build does well to wait minutes for a server; a service's client is better told soon."""
    global RETRY_PAUSES, _TIMEOUT
    RETRY_PAUSES, _TIMEOUT = RETRY_PAUSES[:3], 20
