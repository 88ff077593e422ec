"""The public Python API."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from pivotlink import defaults
from pivotlink.alignment.aligned_space import AlignedSpace
from pivotlink.alignment.lexicon import Lexicon
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.store import IndexReplaced
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.results import Retrieval, describe
from pivotlink.retriever.index import Index
from pivotlink.retriever.results import Request
from pivotlink.retriever.retriever import MethodChoice, Retriever
from pivotlink.sample import sample_index
from pivotlink.textio.files import FilePath

_Result = TypeVar("_Result")


class Linker:
    """An open index. Make one with `Linker.open` or `Linker.build`; threads may share it."""

    def __init__(self, open_retriever: Callable[[], Retriever]) -> None:
        self._open_retriever = open_retriever
        self._retriever = open_retriever()

    @classmethod
    def open(
        cls,
        index: FilePath | None = None,
        *,
        dictionaries: FilePath | Iterable[FilePath] = (),
        space: FilePath | None = None,
        model: str | None = None,
        encoding: str | None = None,
    ) -> "Linker":
        """Open a folder or `http(s)://host:port/name`, or with no index the bundled sample.

        `dictionaries` are files of word or title pairs, in `encoding`. `space` is a folder made by
        `pivotlink align`. `model` is where the index's model is on this machine, if it has moved.
        """
        lexicons = [Lexicon.read(path, encoding) for path in _listed(dictionaries)]
        aligned = None if space is None else AlignedSpace.open(space)
        store = open_store(sample_index(model) if index is None else index)
        return cls(lambda: Retriever(Index(store, model), lexicons, aligned))

    @classmethod
    def build(
        cls,
        sources: FilePath | Iterable[FilePath],
        index: FilePath,
        *,
        columns: Mapping[str, str] | None = None,
        alias_separator: str | None = None,
        sheet: str | None = None,
        encoding: str | None = None,
        model: str = defaults.MODEL,
        word_vectors: int = defaults.WORD_VECTORS,
        name_vectors: int | None = None,
    ) -> "Linker":
        """Index catalogue files and open the result. The options are those of `pivotlink index`."""
        from pivotlink.building import build_index

        options = SourceOptions(encoding, columns or {}, alias_separator, sheet)
        build_index(_listed(sources), index, options, model, word_vectors, name_vectors)
        return cls.open(index)

    @property
    def info(self) -> dict[str, Any]:
        """What `pivotlink info` shows."""
        return dict(self._retriever.index.manifest)

    def retrieve(
        self,
        mention: str,
        lang: str | None = None,
        top: int = 10,
        *,
        method: MethodChoice = "default",
        types: str | Iterable[str] = (),
        explain: bool = False,
    ) -> Retrieval:
        """Return a mention's candidates, best first; none if it is blank."""
        return self.retrieve_batch(
            [mention], lang, top, method=method, types=types, explain=explain
        )[0]

    def retrieve_batch(
        self,
        mentions: Iterable[str],
        lang: str | Sequence[str | None] | None = None,
        top: int = 10,
        *,
        method: MethodChoice = "default",
        types: str | Iterable[str] = (),
        explain: bool = False,
    ) -> list[Retrieval]:
        """Return each mention's candidates, several times faster than one by one.

        `lang` is one hint for all, or one for each.
        """
        texts, wanted = _listed(mentions), _listed(types)
        requests = list(map(Request, texts, _for_each(lang, texts, "lang")))

        def work(retriever: Retriever) -> list[Retrieval]:
            rankings = retriever.rank(requests, top, method, wanted, explain)
            return describe(retriever.index.catalogue, rankings)

        return self._on_current_index(work)

    def evaluate(
        self,
        files: FilePath | Iterable[FilePath],
        *,
        method: MethodChoice = "default",
        cutoffs: Iterable[int] = defaults.CUTOFFS,
        encoding: str | None = None,
    ) -> dict[str, Any]:
        """Score labelled files, and return what `pivotlink evaluate --format json` prints."""
        from pivotlink.evaluation import evaluate

        paths, depths = _listed(files), sorted(set(cutoffs))
        return self._on_current_index(lambda r: evaluate(r, paths, method, depths, encoding))

    def _on_current_index(self, work: Callable[[Retriever], _Result]) -> _Result:
        try:
            return work(self._retriever)
        except IndexReplaced:
            self._retriever = self._open_retriever()
            return work(self._retriever)


def _listed(items: object) -> list[Any]:
    """A lone string or path counts as a list of one, not as its characters."""
    return list(items) if isinstance(items, Iterable) and not isinstance(items, str) else [items]


def _for_each(value: Any, items: Sequence[object], name: str) -> list[Any]:
    values = [value] * len(items) if value is None or isinstance(value, str) else list(value)
    if len(values) != len(items):
        raise ValueError(f"{name} has {len(values)} values for {len(items)} items")
    return values
