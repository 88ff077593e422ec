"""One generation of an index, with the parts that work on it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial

from pivotlink.linker.bert.reranking import Reranker
from pivotlink.linker.documents import check_document, in_context
from pivotlink.linker.pipeline import CANDIDATES, DocumentLinker, Settings
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.linking import WikiMELinker
from pivotlink.linker.wikime.model import WikiME
from pivotlink.retriever.methods import MethodChoice
from pivotlink.retriever.results import Ranking, Request
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.errors import PivotlinkError

AnyMethod = MethodChoice | WikiME


def uses_context(method: AnyMethod) -> bool:
    return method == "default" or isinstance(method, WikiME)


class Session:
    def __init__(self, retriever: Retriever, ranker: Ranker, reranker: Reranker | None) -> None:
        self.retriever, self.catalogue = retriever, retriever.index.catalogue
        self._ranker, self._reranker = ranker, reranker
        self._wikime_linker = lru_cache(maxsize=8)(partial(WikiMELinker, self.catalogue))

    @cached_property
    def linker(self) -> DocumentLinker:
        return DocumentLinker(self.retriever, self._ranker, self._reranker)

    def linker_for(self, method: AnyMethod) -> DocumentLinker | WikiMELinker:
        if isinstance(method, WikiME):
            if self._reranker is not None:
                raise PivotlinkError("WikiME has no use for a reranker; leave it out")
            return self._wikime_linker(method)
        if method != "default":
            raise PivotlinkError(
                "documents are linked by the default method only, or by WikiME "
                "(--method wikime, or method=WikiME(folder) in Python)"
            )
        return self.linker

    def rank(
        self,
        requests: Sequence[Request],
        contexts: Sequence[str | None],
        top: int,
        method: AnyMethod,
        types: Sequence[str] = (),
        explain: bool = False,
    ) -> list[Ranking]:
        """Retrieve; a mention that has a context goes through the linker's ranker as well."""
        documents = {
            row: in_context(request.mention, context, request.lang)
            for row, (request, context) in enumerate(zip(requests, contexts, strict=True))
            if isinstance(method, WikiME) or (context and context.strip())
        }
        if documents and not uses_context(method):
            raise PivotlinkError("a context can be used by the default method only, or by WikiME")
        plain = [request for row, request in enumerate(requests) if row not in documents]
        # WikiME leaves no mention plain; the retriever still checks `top`.
        retrieval = "default" if isinstance(method, WikiME) else method
        alone = iter(self.retriever.rank(plain, top, retrieval, types, explain))
        in_text = {}
        if documents:
            for document in documents.values():
                check_document(document)
            settings = Settings(True, types, max(top, CANDIDATES), explain)
            links = self.linker_for(method).link(list(documents.values()), settings)
            in_text = {
                row: link.ranking.first(top) for row, (link,) in zip(documents, links, strict=True)
            }
        return [in_text[row] if row in in_text else next(alone) for row in range(len(requests))]
