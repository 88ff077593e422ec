"""The names in an index on a server: loading and searching them."""

import math
from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
from elasticsearch import Elasticsearch

from pivotlink.indexer.engines.elasticsearch.connection import Connection
from pivotlink.indexer.engines.elasticsearch.mapping import without_blanks
from pivotlink.indexer.engines.query import MAX_TOP, Max, Query, Sum, Term
from pivotlink.indexer.engines.ranking import Ranked
from pivotlink.textio.errors import EngineError

# Elasticsearch and OpenSearch 2 multiply BM25 by k1 + 1, as tantivy does. OpenSearch 3 does not.
# One known document shows which; asking for the version would take a cluster-wide privilege.
PROBE_FIELDS = {"probe": {"type": "text"}}
PROBE_DOCUMENT = ("probe", b'{"probe":"probe"}')
_PROBE_IDF = math.log(1 + 0.5 / 1.5)
_K1_PLUS_1 = 2.2

_QUERIES_PER_REQUEST = 64
_HITS_PER_REQUEST = 50_000
# With `status`, a response without hits keeps its place in the list.
_ANSWER = [
    f"responses.{path}" for path in ("status", "error", "timed_out", "_shards", "hits.hits.sort")
]
# Several shards first pool their term statistics. With one, the server skips that step.
_HEADER = b'{"search_type":"dfs_query_then_fetch"}'

_Hit = dict[str, Any]


def load_names(connection: Connection, index: str, batches: Iterable[pa.RecordBatch]) -> None:
    rows = (map(without_blanks, batch.to_pylist()) for batch in batches)
    documents = ([(str(row["name"]), orjson.dumps(row)) for row in own] for own in rows)
    connection.load_batches(index, documents)


def score_factor(connection: Connection, probed_index: str) -> float:
    """Return what brings this server's scores to tantivy's scale."""
    probe = {"term": {"probe": "probe"}}
    reply = connection.call(lambda es: es.search(index=probed_index, query=probe, source=False))
    score = reply["hits"]["max_score"]
    for factor in (1.0, _K1_PLUS_1):
        if score and math.isclose(score * factor, _PROBE_IDF, rel_tol=1e-3):
            return factor
    raise EngineError(
        f"{connection.server} does not score with standard BM25; "
        f"remove the similarity that an index template sets for {probed_index}, and build again"
    )


class NameSearcher:
    def __init__(self, connection: Connection, index: str, factor: float) -> None:
        self._connection, self._index, self._factor = connection, index, factor

    def search(self, queries: Sequence[Query], limit: int, types: Sequence[str]) -> list[Ranked]:
        if limit > MAX_TOP:
            return [self._in_pages(query, limit, types) for query in queries]
        step = min(_QUERIES_PER_REQUEST, _HITS_PER_REQUEST // limit)
        results: list[Ranked] = []
        for start in range(0, len(queries), step):
            searches = [_search(query, limit, types) for query in queries[start : start + step]]
            results += map(self._unpack, self._answers(searches))
        return results

    def _in_pages(self, query: Query, limit: int, types: Sequence[str]) -> Ranked:
        hits: list[_Hit] = []
        for start in range(0, limit, MAX_TOP):
            if len(hits) < start:
                break
            after = {"search_after": hits[-1]["sort"]} if hits else {}
            hits += self._answers([_search(query, min(limit - start, MAX_TOP), types, **after)])[0]
        return self._unpack(hits)

    def _answers(self, searches: list[bytes]) -> list[list[_Hit]]:
        answers: dict[int, list[_Hit]] = {}

        def send_unanswered(client: Elasticsearch) -> dict[int, list[_Hit]]:
            lines: Any = b"".join(searches[len(answers) :])
            reply = client.msearch(index=self._index, searches=lines, filter_path=_ANSWER)
            replies, asked = reply.get("responses", []), len(searches) - len(answers)
            if len(replies) != asked:
                raise self._connection.partial_answer(f"{len(replies)} of {asked} were answered")
            for answer in map(self._connection.whole, replies):
                answers[len(answers)] = answer["hits"]["hits"] if "hits" in answer else []
            return answers

        return list(self._connection.call(send_unanswered).values())

    def _unpack(self, hits: list[_Hit]) -> Ranked:
        keys = chain.from_iterable(map(itemgetter("sort"), hits))
        scores, names = np.fromiter(keys, np.float64, 2 * len(hits)).reshape(-1, 2).T
        return names.astype(np.int64), (scores * self._factor).astype(np.float32)


def _search(query: Query, limit: int, types: Sequence[str], **paging: object) -> bytes:
    native = _translate(query)
    if types:
        native = {"bool": {"must": native, "filter": {"terms": {"types": list(types)}}}}
    body = {
        "query": native,
        "size": limit,
        # The sort keys are all that a hit needs, so no document is fetched.
        "sort": ["_score", {"name": "asc"}],
        "stored_fields": "_none_",
        # Counting turns off the skipping of weak hits, which in a lattice costs more than it saves.
        "track_total_hits": isinstance(query, Sum) and Max in map(type, query.clauses),
    }
    return b"%b\n%b\n" % (_HEADER, orjson.dumps(body | paging, option=orjson.OPT_SERIALIZE_NUMPY))


def _translate(query: Query) -> dict[str, Any]:
    if isinstance(query, Term):
        return {"term": {"words": {"value": query.word, "boost": query.boost}}}
    if not query.clauses:  # an empty `bool` would match everything
        return {"match_none": {}}
    clauses = [_translate(clause) for clause in query.clauses]
    if isinstance(query, Max):
        return {"dis_max": {"queries": clauses, "boost": query.boost}}
    return {"bool": {"should": clauses, "boost": query.boost}}
