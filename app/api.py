"""The public Python API."""

import os
import threading
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.batch.partitions.linker import TableLinker, for_frames
from pivotlink.batch.tables.frames import link_frame
from pivotlink.decisions.keeping import Decided, change_decisions
from pivotlink.decisions.overruling import Overruler
from pivotlink.decisions.reading import ReadOptions, read_decisions
from pivotlink.evaluation.labelled import read_as_documents, read_labelled
from pivotlink.evaluation.linking import score_linking
from pivotlink.evaluation.plot import draw, plot_format
from pivotlink.evaluation.recall import score_recall
from pivotlink.evaluation.report import Report
from pivotlink.evaluation.rows import mention_rows, score_rows, table_rows
from pivotlink.evaluation.sheets import split_tables
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.store import IndexReplaced, Store
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.linker.decisions import CONTEXT, LANG, Decision, Decisions
from pivotlink.linker.documents import (
    Document,
    Name,
    Span,
    check_document,
    check_name,
)
from pivotlink.linker.fields.pairing import field_named
from pivotlink.linker.options import ColumnKind, LinkOptions
from pivotlink.linker.ranker import DEFAULT_RANKER, Ranker
from pivotlink.linker.session import AnyMethod, Session
from pivotlink.linker.wikime.anchored import AnchoredRetriever, AnchorLexicon
from pivotlink.options import CUTOFFS, WANTED_PRECISION, RerankerPlan
from pivotlink.pickling import Reopening
from pivotlink.results import (
    Entity,
    Mention,
    Mentions,
    Retrieval,
    describe,
    describe_entities,
    describe_links,
    unanswered,
)
from pivotlink.retriever.index.defaults import MODEL, WORD_VECTORS
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.retriever import Retriever, TooLong
from pivotlink.sample import sample_index
from pivotlink.textio import arguments
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath
from pivotlink.textio.forks import delaying_forks
from pivotlink.textio.progress import log
from pivotlink.textio.tables.frames import Frame, as_files, is_dask_frame

if TYPE_CHECKING:
    from pivotlink.fitting.reranker import RerankerReport
    from pivotlink.retriever.index.updating import Updated

OneOrEach = str | Sequence[str | None] | None
Sources = Any  # a path or a frame of pandas, Polars or Arrow, or a list of them
FieldValues = Mapping[str, Any] | None
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class Linker(Reopening):
    """An open index. Make one with `Linker.open` or `Linker.build`; threads may share it."""

    def __init__(
        self, store: Store | None, settings: dict[str, Any], open_session: Callable[[], Session]
    ) -> None:
        super().__init__(settings)
        self._store, self._open_session = store, open_session
        self._moving, self._updating = threading.Lock(), threading.Lock()
        self._session = self._new_session()
        self._overruler = Overruler(store, self._session.catalogue)

    def __repr__(self) -> str:
        where = self._settings["index"] or "the bundled sample"
        return f"<Linker on {where}: {self.info['entities']:,} entities>"

    @classmethod
    @delaying_forks()
    def open(
        cls,
        index: FilePath | None = None,
        *,
        dictionaries: FilePath | Iterable[FilePath] = (),
        space: FilePath | None = None,
        ranker: FilePath | None = None,
        reranker: FilePath | None = None,
        model: str | None = None,
        encoding: str | None = None,
        fields: Iterable[str] | None = None,
    ) -> "Linker":
        """Open a folder or `http(s)://host:port/name`, or with no index the bundled sample.

        `dictionaries` are files of word or title pairs, in `encoding`, or folders made by
        `pivotlink anchors`. `space` is a folder made by `pivotlink align`; `ranker` and `reranker`
        are made by `pivotlink train` and `pivotlink train-reranker`. `model` is where the index's
        model is, if it has moved. With `fields`, no other field is shown or compared.
        """
        dictionaries = arguments.listed(dictionaries)
        paths = {"index": index, "space": space, "ranker": ranker, "reranker": reranker}
        settings: dict[str, Any] = {
            name: _from_anywhere(path) for name, path in (paths | {"model": model}).items()
        }
        lexicons = [
            AnchorLexicon(path) if Path(path).is_dir() else Lexicon.read(path, encoding)
            for path in dictionaries
        ]
        anchored = any(isinstance(lexicon, AnchorLexicon) for lexicon in lexicons)
        retriever = AnchoredRetriever if anchored else Retriever
        aligned = None if space is None else AlignedSpace.open(space)
        weights = Ranker.load(ranker or DEFAULT_RANKER)
        classifier = None
        if reranker is not None:
            from pivotlink.linker.bert.process import BertReranker

            classifier = BertReranker(reranker)
        store = open_store(sample_index(model) if index is None else index)
        settings["dictionaries"] = [*map(_from_anywhere, dictionaries)]
        kept = None if fields is None else arguments.texts(fields)
        return cls(
            None if index is None else store,
            settings | {"encoding": encoding, "fields": kept},
            lambda: Session(retriever(Index(store, model), lexicons, aligned), weights, classifier),
        )

    @classmethod
    @delaying_forks()
    def build(
        cls,
        sources: Sources,
        index: FilePath,
        *,
        columns: Mapping[str, str] | None = None,
        alias_separator: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        model: str = MODEL,
        word_vectors: int = WORD_VECTORS,
        name_vectors: int | None = None,
        keep_partial: bool = False,
        wikipedia_only: bool = False,
        fields: Mapping[str, str] | None = None,
    ) -> "Linker":
        """Index files or frames and open the result. The options are those of `pivotlink index`."""
        from pivotlink.retriever.index.building import build_index

        options = SourceOptions(
            encoding,
            columns or {},
            alias_separator,
            sheet,
            keep_partial,
            wikipedia_only,
            fields or {},
        )
        with as_files(sources) as files:
            build_index(files, index, options, model, word_vectors, name_vectors)
        return cls.open(index)

    @property
    def info(self) -> dict[str, Any]:
        """What `pivotlink info` shows."""
        count = len(self._overruler.decisions.all)
        return self._session.retriever.index.manifest | ({"decisions": count} if count else {})

    @property
    def version(self) -> tuple[str, str | None]:
        """Differs after a build, an update or a decision, once the linker has moved to it."""
        return self.info["generation"], self._overruler.revision

    @property
    def where(self) -> str | None:
        """The index's folder or address, or None for the bundled sample."""
        return self._settings["index"]

    @property
    def model(self) -> str:
        """The name or folder of the index's encoder."""
        return self._settings["model"] or self.info["model"]

    @delaying_forks()
    def refresh(self) -> bool:
        """Move to the index's newest build, update and decisions, and tell whether any was new.

        Calls that are under way finish on the old one.
        """
        with self._moving:
            if not self._session.retriever.index.is_current():
                self._session = self._new_session()
            catalogue = self._session.catalogue
            if is_outdated := not self._overruler.is_current(catalogue):
                self._overruler = Overruler(self._store, catalogue, self._overruler)
        return is_outdated

    @delaying_forks()
    def update(
        self,
        sources: Sources = (),
        *,
        remove: str | Iterable[str] = (),
        replace: bool = False,
        **reading: Any,
    ) -> "Updated":
        """Add or change the entities in files or frames, and `remove` those with some ids.

        `reading` takes the options of `build` that say how files are read, such as `columns`.
        """
        from pivotlink.retriever.index.updating import update_index

        if self._store is None:
            raise PivotlinkError("the bundled sample cannot be changed; build an index of your own")
        ids, model = arguments.texts(remove), self._settings["model"]
        options = SourceOptions(
            **{key: value for key, value in reading.items() if value is not None}
        )
        with as_files(sources) as files, self._updating:
            outcome = update_index(self._store, files, ids, options, replace, model)
        self.refresh()
        return outcome

    @delaying_forks()
    def decide(
        self, sources: Sources = (), *, withdraw: Iterable[Decision | str] = (), **reading: Any
    ) -> Decided:
        """Keep `Decision`s, or those in files or frames, and `withdraw` some, or all on a name.

        `reading` takes the options of `pivotlink decide` that say how tables are read.
        """
        if self._store is None:
            raise PivotlinkError("the bundled sample keeps no decisions; build your own index")
        self.refresh()
        made = read_decisions(sources, ReadOptions(**reading), self)
        withdrawn, catalogue = arguments.listed(withdraw), self._session.catalogue
        outcome = change_decisions(self._store, catalogue, self.fields(), made, withdrawn)
        self.refresh()
        return outcome

    def decisions(self) -> list[Decision]:
        """Return the index's decisions, oldest first, but for those on fields that are withheld."""
        every, shown = self._overruler.decisions.all, {CONTEXT, LANG, *self.fields()}
        is_whole = self._settings["fields"] is None
        return [one for one in every if is_whole or shown.issuperset(one.fields)]

    @delaying_forks()
    def entities(self, ids: str | Iterable[str]) -> list[Entity | None]:
        """Return the entity with each id, or None where the catalogue has none."""
        wanted = arguments.texts(ids)
        return self._on_current_index(lambda own: describe_entities(own.catalogue, wanted))

    @delaying_forks()
    def ids_starting_with(self, start: str, most: int) -> list[str]:
        """Return up to `most` of the catalogue's ids that have this start."""
        return self._on_current_index(lambda own: own.catalogue.ids_starting_with(start, most))

    @delaying_forks()
    def types(self) -> dict[str, int]:
        """Return the catalogue's types, each with its number of entities, commonest first."""
        return dict(self._session.catalogue.outline.type_counts)

    def fields(self) -> list[str]:
        """Return the names of the catalogue's fields."""
        return list(self._session.catalogue.fields.names)

    @delaying_forks()
    def with_fields(self, names: Iterable[str]) -> "Linker":
        """Return a linker on the same index that shows and compares no other fields."""
        kept = arguments.texts(names)
        if self._settings["fields"] is not None:
            kept = [field_named(name, self.fields()) for name in kept]
        return type(self)(self._store, self._settings | {"fields": kept}, self._open_session)

    @delaying_forks()
    def field_kind(self, field: str, values: Iterable[str] = ()) -> tuple[str, bool]:
        """Return what a field holds, such as "dates", and whether any of `values` reads as that."""
        name = field_named(field, self.fields())
        kind, matcher = self._on_current_index(lambda own: (own.matcher.kind(name), own.matcher))
        return kind, any(matcher.can_compare(name, cell) for cell in values)

    def retrieve(
        self,
        mention: str,
        lang: str | None = None,
        top: int = 10,
        *,
        context: str | None = None,
        fields: FieldValues = None,
        method: AnyMethod = "default",
        types: str | Iterable[str] = (),
        explain: bool = False,
    ) -> Retrieval:
        """Return a mention's candidates, best first; none if it is blank."""
        own = {name: [value] for name, value in ({} if fields is None else fields).items()}
        check_name(*self._names([mention], lang, context, own))
        options: dict[str, Any] = {"method": method, "types": types, "explain": explain}
        return self.retrieve_batch([mention], lang, top, context=context, fields=own, **options)[0]

    def retrieve_batch(
        self,
        mentions: Iterable[str],
        lang: OneOrEach = None,
        top: int = 10,
        *,
        context: OneOrEach = None,
        fields: FieldValues = None,
        method: AnyMethod = "default",
        types: str | Iterable[str] = (),
        explain: bool = False,
    ) -> list[Retrieval]:
        """Return each mention's candidates. The other arguments are as for `link_names`."""
        names, wanted = self._names(mentions, lang, context, fields), arguments.texts(types)

        def work(session: Session, usable: list[Name]) -> list[Retrieval]:
            found = describe(
                session.catalogue, session.rank(_filled(usable), top, method, wanted, explain)
            )
            return self._overruler.retrievals(usable, found, top)

        return self._answer_each(names, check_name, work, lambda _: Retrieval())

    def link(
        self,
        text: str,
        lang: str | None = None,
        *,
        spans: Iterable[Span] | None = None,
        method: AnyMethod = "default",
        **options: Any,
    ) -> list[Mention]:
        """Find and link a text's mentions, or link exactly the given (start, end) `spans`.

        `method` is "default" or a `WikiME`. `options` are those of `LinkOptions`: `threshold`,
        `runners_up`, `types`, `classes` and `explain`.
        """
        own = arguments.as_spans(spans)
        check_document(Document(arguments.as_text(text), spans=own))
        return self.link_batch([text], lang, spans=[own], method=method, **options)[0]

    def link_batch(
        self,
        texts: Iterable[str],
        lang: OneOrEach = None,
        *,
        spans: Sequence[Iterable[Span] | None] | None = None,
        method: AnyMethod = "default",
        **options: Any,
    ) -> list[list[Mention]]:
        """Link several texts at once. `spans` has each text's spans, or None for it."""
        listed, chosen = arguments.texts(texts), _link_options(**options)
        own_spans = map(arguments.as_spans, arguments.for_each(spans, listed, "spans"))
        documents = list(map(Document, listed, arguments.hints(lang, listed, "lang"), own_spans))

        def work(session: Session, usable: list[Document]) -> list[list[Mention]]:
            linked = session.linker_for(method).link(usable, chosen)
            linked = [[link.for_share(chosen.match_share) for link in own] for own in linked]
            found = [
                describe_links(session.catalogue, [document.text] * len(links), links, chosen)
                for document, links in zip(usable, linked, strict=True)
            ]
            return self._overruler.texts(usable, found, chosen.runners_up)

        def skip(document: Document) -> list[Mention]:
            return [unanswered(document.text, *span) for span in document.spans or ()]

        linked = self._answer_each(documents, check_document, work, skip)
        return list(map(Mentions, linked, listed))

    def link_names(
        self,
        names: Iterable[str],
        lang: OneOrEach = None,
        *,
        context: OneOrEach = None,
        fields: FieldValues = None,
        method: AnyMethod = "default",
        **options: Any,
    ) -> list[Mention]:
        """Link each name as one whole mention, as for the cells of a table.

        `fields` maps the catalogue's fields to the names' values for them. Those, `lang` and
        `context` are one for all the names, or one each.
        """
        asked, chosen = self._names(names, lang, context, fields), _link_options(**options)

        def work(session: Session, usable: list[Name]) -> list[Mention]:
            links = session.link_names(_filled(usable), chosen, method)
            found = describe_links(session.catalogue, [name.text for name in usable], links, chosen)
            return self._overruler.links(usable, found, chosen.runners_up)

        return Mentions(
            self._answer_each(asked, check_name, work, lambda n: unanswered(n.text, 0, len(n.text)))
        )

    def link_table(self, frame: Frame, column: Hashable, **options: Any) -> Frame:
        """Return a frame's rows and index with the `pivotlink_*` columns of `link --column`.

        `options` are that command's: `context_columns`, `lang_column`, `lang`, `match`,
        `no_match`, `no_infer`, `add`, `explain`, `method`, and those of `LinkOptions`.
        A Dask DataFrame stays lazy.
        """
        if is_dask_frame(frame):
            from pivotlink.batch.partitions.lazy import link_lazily

            return link_lazily(self, frame, column, options)
        return link_frame(self, frame, column, options)

    def table_linker(self, sample: Any, column: Hashable, **options: Any) -> TableLinker:
        """Return a function that is `link_table` for each partition of a table, in any process.

        `sample` is a frame of some of its rows, which settles how all are read.
        """
        return for_frames(self, sample, column, options)

    @delaying_forks()
    def as_of(self, generation: str, decisions: Iterable[Decision]) -> "Linker":
        """Return a linker for this process that keeps to these decisions, and never moves on."""
        if self.version[0] != generation:
            self.refresh()
        session = self._session
        if session.retriever.index.manifest["generation"] != generation:
            raise IndexReplaced("the index was built again or updated")
        pinned = type(self)(None, self._settings, lambda: session)
        pinned._overruler.decisions = Decisions(decisions)
        return pinned

    def column_kind(
        self,
        names: Iterable[str],
        lang: OneOrEach = None,
        *,
        context: OneOrEach = None,
        fields: FieldValues = None,
        **options: Any,
    ) -> ColumnKind:
        """Find what kind of thing some cells of one column are, for `link_names`."""
        asked, chosen = self._names(names, lang, context, fields), _link_options(**options)
        for name in asked:
            check_name(name)
        return self._on_current_index(lambda session: session.column_kind(_filled(asked), chosen))

    def evaluate(
        self,
        files: Sources,
        *,
        method: AnyMethod = "default",
        cutoffs: Iterable[int] = CUTOFFS,
        disambiguate: bool = False,
        threshold: float = LinkOptions.threshold,
        end_to_end: bool = True,
        encoding: str | None = None,
        precision: float | None = None,
        plot: FilePath | None = None,
        **table: Any,
    ) -> Report:
        """Score labelled files or frames, and return what `evaluate --format json` prints.

        `table` has `column`, `id_column`, `sheet`, and the options of `link_table`.
        """
        depths, image_format = sorted(set(cutoffs)), plot_format(plot) if plot else ""
        if not depths or depths[0] < 1:
            raise PivotlinkError("cutoffs must be one or more numbers from 1")
        if precision is not None and not 0 < precision <= 1:
            raise PivotlinkError("precision lies between 0 and 1, such as 0.95")
        options, model = {"method": method, "threshold": threshold}, self._without_decisions()
        with as_files(files) as paths:
            tables, others = split_tables(paths, encoding, table)
            questions, documents = read_labelled(others, encoding)
            rows = [row for one in tables for row in table_rows(model, one, options)]
        if precision or plot:
            rows += mention_rows(model, questions, options)
            if not rows:
                raise PivotlinkError("a precision or a plot needs a table, or lines with a mention")

        def work(session: Session) -> Report:
            if documents:
                session.linker_for(method)  # refuses before the questions have taken their time
            report = Report(score_rows(model, rows, precision or WANTED_PRECISION) if rows else {})
            if any(question.entities for question in questions):
                report |= score_recall(session, questions, method, depths, disambiguate)
            if documents:
                report |= score_linking(session, documents, threshold, end_to_end, method)
            return report

        report = self._on_current_index(work)
        if plot:
            draw(report, plot, image_format)
        return report

    def train(
        self,
        files: Sources,
        output: FilePath,
        *,
        decisions: bool = False,
        encoding: str | None = None,
        **table: Any,
    ) -> int:
        """Refit the ranker on what `evaluate` reads, and on the index's `decisions` if asked.

        Save it, and return how many mentions it used.
        """
        from pivotlink.fitting.ranker import decided_names, labelled_names, train_ranker

        with as_files(files) as paths:
            tables, others = split_tables(paths, encoding, table)
            documents = read_as_documents(others, encoding)
            names = [pair for one in tables for pair in labelled_names(self, one)]
        names += decided_names(self) if decisions else ()
        return self._on_current_index(lambda own: train_ranker(own, documents, names, output))

    def train_reranker(
        self,
        files: FilePath | Iterable[FilePath],
        output: FilePath,
        *,
        encoding: str | None = None,
        **plan: Any,
    ) -> "RerankerReport":
        """Train the BERT classifier. `plan` takes the options of `pivotlink train-reranker`."""
        from pivotlink.fitting.reranker import train_reranker

        documents = read_as_documents(arguments.listed(files), encoding)
        return self._on_current_index(
            lambda session: train_reranker(session, documents, output, RerankerPlan(**plan))
        )

    def _without_decisions(self) -> "Linker":
        is_decided = bool(self._overruler.decisions.all)
        return type(self)(None, self._settings, self._open_session) if is_decided else self

    def _new_session(self) -> Session:
        session = self._open_session()
        if (kept := self._settings["fields"]) is not None:
            session.catalogue.keep_only_fields(kept)
        return session

    def _names(
        self, texts: Iterable[str], lang: OneOrEach, context: OneOrEach, fields: FieldValues
    ) -> list[Name]:
        listed = arguments.texts(texts)
        hints = arguments.cells(lang, listed, "lang"), arguments.cells(context, listed, "context")
        rows: list[dict[str, str]] = [{} for _ in listed]
        for name, values in ({} if fields is None else fields).items():
            field = field_named(str(name), self.fields())
            for row, cell in zip(rows, arguments.for_each(values, listed, name), strict=True):
                value = "|".join(map(arguments.as_text, arguments.listed(cell))).strip()
                if cell is not None:
                    row[field] = value or row.get(field, "")
        return list(map(Name, listed, *hints, (tuple(row.items()) for row in rows)))

    def _answer_each(
        self,
        items: list[_Item],
        check: Callable[[_Item], None],
        work: Callable[[Session, list[_Item]], list[_Result]],
        skip: Callable[[_Item], _Result],
    ) -> list[_Result]:
        """An item that is too long costs the batch no other answer."""
        skipped = {}
        for row, item in enumerate(items):
            try:
                check(item)
            except TooLong as error:
                log.warning("item %d is left unanswered: %s", row + 1, error)
                skipped[row] = skip(item)
            except PivotlinkError as error:
                raise PivotlinkError(f"item {row + 1}: {error}") from None
        usable = [item for row, item in enumerate(items) if row not in skipped]
        answers = iter(self._on_current_index(lambda session: work(session, usable)))
        return [skipped[row] if row in skipped else next(answers) for row in range(len(items))]

    @delaying_forks()
    def _on_current_index(self, work: Callable[[Session], _Result]) -> _Result:
        try:
            return work(self._session)
        except IndexReplaced:
            self.refresh()
            return work(self._session)


def _from_anywhere(place: FilePath | None) -> str | None:
    """Spell a path so that it holds in another folder. An address or a model's name stays."""
    name = None if place is None else os.fspath(place)
    return str(Path(name).absolute()) if name and Path(name).exists() else name


def _filled(names: Iterable[Name]) -> list[Name]:
    return [name.without_blanks() for name in names]


def _link_options(types: str | Iterable[str] = (), **others: Any) -> LinkOptions:
    return LinkOptions(types=tuple(arguments.texts(types)), **others)
