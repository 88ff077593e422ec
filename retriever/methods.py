"""The retrieval methods, by name."""

from collections.abc import Sequence
from functools import cached_property

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.alignment.spelling.fallback import WithCharacters
from pivotlink.retriever.baselines.pbel import Pbel, PbelSettings
from pivotlink.retriever.baselines.semsearch import SemSearch
from pivotlink.retriever.baselines.trans import Trans, match_exactly, search_by_bm25
from pivotlink.retriever.default.method import DefaultMethod
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.paper import PaperMethod, PaperSettings
from pivotlink.retriever.results import Method
from pivotlink.textio.errors import PivotlinkError

MethodChoice = str | PaperSettings | PbelSettings


class Methods:
    """Makes each method of one open index when it is first asked for."""

    def __init__(
        self, index: Index, lexicons: Sequence[Lexicon], space: AlignedSpace | None
    ) -> None:
        self._index, self._lexicons, self._space = index, lexicons, space
        self._last_pbel: tuple[object, Pbel] | None = None

    def get(self, choice: MethodChoice) -> Method:
        match choice:
            case "default":
                return self.default
            case "paper":
                return self._paper(PaperSettings())
            case PaperSettings():
                return self._paper(choice)
            case "trans-match":
                return Trans(self._index, self._lexicons_alone(choice), match_exactly)
            case "trans-search":
                return Trans(self._index, self._lexicons_alone(choice), search_by_bm25)
            case "semsearch":
                return self._semsearch
            case "pbel":
                return self._pbel(PbelSettings())
            case PbelSettings():
                return self._pbel(choice)
        raise PivotlinkError(
            f"there is no method {choice!r}; "
            "use default, paper, trans-match, trans-search, semsearch or pbel"
        )

    @cached_property
    def default(self) -> DefaultMethod:
        return DefaultMethod(self._index, self._lexicons, self._space)

    def _paper(self, settings: PaperSettings) -> PaperMethod:
        _refuse("the paper's method", "a dictionary", bool(self._lexicons))
        space: WordSpace = self._index.vectors
        if self._space is not None:
            space = self._space_with_characters if settings.characters else self._space
        return PaperMethod(self._index, space, settings)

    def _lexicons_alone(self, method: str) -> Sequence[Lexicon]:
        _refuse(method, "a word space", self._space is not None)
        if not self._lexicons:
            raise PivotlinkError(f"{method} needs title or word pairs; give them with --dictionary")
        return self._lexicons

    @cached_property
    def _semsearch(self) -> SemSearch:
        _refuse("semsearch", "a dictionary", bool(self._lexicons))
        return SemSearch(self._index, self._space)

    def _pbel(self, settings: PbelSettings) -> Pbel:
        _refuse("pbel", "a word space", self._space is not None)
        if self._lexicons:
            raise PivotlinkError(
                "pbel learns from title pairs beforehand: give them to `pivotlink train-pbel`, "
                "and its output to --pbel, in place of --dictionary"
            )
        # By content, since a folder may be trained anew while an index is open.
        key, last = (settings.fingerprint(), settings.pivoting), self._last_pbel
        if last is None or last[0] != key:
            last = self._last_pbel = key, Pbel(self._index, settings)
        return last[1]

    @cached_property
    def _space_with_characters(self) -> WithCharacters:
        assert self._space is not None
        return WithCharacters(self._space)


def _refuse(method: str, resource: str, given: bool) -> None:
    """A figure measured with a resource that was quietly ignored would mislead."""
    if given:
        raise PivotlinkError(f"{method} has no use for {resource}; leave it out")
