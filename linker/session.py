"""One generation of an index, with the parts that work on it."""

from collections.abc import Sequence
from functools import cached_property, lru_cache, partial
from itertools import compress

import numpy as np

from pivotlink.linker.bert.reranking import Reranker
from pivotlink.linker.documents import Name, in_context
from pivotlink.linker.fields.cells import CellReader
from pivotlink.linker.fields.columns import ColumnReader
from pivotlink.linker.fields.matching import Matcher
from pivotlink.linker.fields.namesakes import Namesakes
from pivotlink.linker.fields.rows import RowLinker
from pivotlink.linker.mentions import Link
from pivotlink.linker.names import NameLinker
from pivotlink.linker.options import CANDIDATES, ColumnKind, LinkOptions
from pivotlink.linker.pipeline import DocumentLinker
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.linking import WikiMELinker
from pivotlink.linker.wikime.model import WikiME
from pivotlink.retriever.methods import MethodChoice
from pivotlink.retriever.results import Ranking, Request, Selection
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.errors import PivotlinkError

AnyMethod = MethodChoice | WikiME


def uses_context(method: AnyMethod) -> bool:
    return method == "default" or isinstance(method, WikiME)


class Session:
    def __init__(self, retriever: Retriever, ranker: Ranker, reranker: Reranker | None) -> None:
        self.retriever, self.catalogue = retriever, retriever.index.catalogue
        self._ranker, self._reranker = ranker, reranker
        self._is_trained = reranker is not None or not all(
            map(np.array_equal, ranker, Ranker.load())
        )
        self._wikime_linker = lru_cache(maxsize=8)(partial(WikiMELinker, self.catalogue))
        encode = retriever.index.vectors.encoder.encode
        self.matcher = Matcher(self.catalogue.fields, encode)
        self._cells = CellReader(self.catalogue, self.matcher)
        self._namesakes = Namesakes(self.catalogue, encode)

    @cached_property
    def linker(self) -> DocumentLinker:
        return DocumentLinker(self.retriever, self._ranker, self._reranker)

    @cached_property
    def _name_linker(self) -> NameLinker:
        return NameLinker(self.retriever)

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

    def link_names(
        self,
        names: Sequence[Name],
        options: LinkOptions,
        method: AnyMethod,
        depth: int = CANDIDATES,
    ) -> list[Link]:
        """Link each name whole. Every door for names and for mentions with a context leads here."""
        is_shown = bool(options.runners_up or options.explain)
        reader = self._column_reader(options) if (kind := options.column_kind) else None
        links = self.row_linker(options, method, depth, reader).link(names, is_shown)
        if reader:
            reader.expect(names, [link.ranking for link in links], kind)
            links = [reader.linked(*pair, kind) for pair in zip(names, links, strict=True)]
        return [link.for_share(options.match_share) for link in links]

    def column_kind(self, names: Sequence[Name], options: LinkOptions) -> ColumnKind:
        return self._column_reader(options).kind(names, self.column_candidates(names, options))

    def column_candidates(self, names: Sequence[Name], options: LinkOptions) -> list[Ranking]:
        linker = self.row_linker(options, column=self._column_reader(options))
        return [link.ranking for link in linker.link(names, False)]

    def _column_reader(self, options: LinkOptions) -> ColumnReader:
        allowed = self.catalogue.of_types(options.types)[1] if options.types else None
        return ColumnReader(self.catalogue, allowed)

    def row_linker(
        self,
        options: LinkOptions,
        method: AnyMethod = "default",
        depth: int = CANDIDATES,
        column: ColumnReader | None = None,
    ) -> RowLinker:
        def search(names: Sequence[Name], selections: Sequence[Selection | None]) -> list[Link]:
            if column and not self._is_trained:
                names = list(map(column.as_searched, names))
            return self._search(names, selections, options, method, depth)

        def among_namesakes(
            names: Sequence[Name], selections: Sequence[Selection | None]
        ) -> list[Link]:
            links = search(names, selections)
            again = {
                row: shortlist
                for row, (name, link, limit) in enumerate(
                    zip(names, links, selections, strict=True)
                )
                if name.context
                and (shortlist := self._namesakes.shortlist(name.context, link.ranking, limit))
            }
            second = search([names[row] for row in again], list(again.values())) if again else []
            return list((dict(enumerate(links)) | dict(zip(again, second, strict=True))).values())

        return RowLinker(self.catalogue, self.matcher, self._cells, among_namesakes)

    def _search(
        self,
        names: Sequence[Name],
        selections: Sequence[Selection | None],
        options: LinkOptions,
        method: AnyMethod,
        depth: int,
    ) -> list[Link]:
        """Link by words and context alone, each name to one of its selection if it has one."""
        is_bare = [self._is_bare(name, method) for name in names]
        documents = [
            in_context(name.text, name.context, name.lang)._replace(among=among)
            for name, among, bare in zip(names, selections, is_bare, strict=True)
            if not bare
        ]
        read = iter(self.linker_for(method).link(documents, options, depth) if documents else ())
        bare_ones = [*compress(names, is_bare)], [*compress(selections, is_bare)]
        alone = iter(self._name_linker.link(*bare_ones, options, depth) if any(is_bare) else ())
        return [
            next(alone) if bare else next(read)[0]._replace(span=(0, len(name.text)))
            for name, bare in zip(names, is_bare, strict=True)
        ]

    def _is_bare(self, name: Name, method: AnyMethod) -> bool:
        """Whether retrieval says all there is. A model that the user trained always has its say."""
        return method == "default" and not (self._is_trained or (name.context or "").strip())

    def rank(
        self,
        names: Sequence[Name],
        top: int,
        method: AnyMethod,
        types: Sequence[str] = (),
        explain: bool = False,
    ) -> list[Ranking]:
        """Retrieve; a name that has a context or fields is linked, and those count too."""
        rows = self.row_linker(LinkOptions())
        self._cells.expect([name.text for name in names])
        in_text = [
            (name.context or "").strip()
            or name.fields
            or (method == "default" and not rows.read(name).is_plain)
            or (uses_context(method) and not self._is_bare(name, method))
            for name in names
        ]
        plain = [
            Request(n.text, n.lang) for n, read in zip(names, in_text, strict=True) if not read
        ]
        if any(in_text) and not uses_context(method):
            raise PivotlinkError(
                "a context or fields can be used by the default method only, or by WikiME"
            )
        # WikiME leaves no name plain; the retriever still checks `top`.
        retrieval = "default" if isinstance(method, WikiME) else method
        alone = self.retriever.rank(plain, top, retrieval, types, explain)
        if not any(in_text):
            return alone
        options = LinkOptions(runners_up=1, types=tuple(types), classes=True, explain=explain)
        links = self.link_names([*compress(names, in_text)], options, method, max(top, CANDIDATES))
        linked, retrieved = (link.ranking.first(top) for link in links), iter(alone)
        return [next(linked if read else retrieved) for read in in_text]
