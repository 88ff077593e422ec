"""The retrieval methods, by name."""

from collections.abc import Sequence
from functools import cached_property

from pivotlink.alignment.aligned_space import AlignedSpace
from pivotlink.alignment.csls import WordSpace
from pivotlink.alignment.lexicon import Lexicon
from pivotlink.alignment.spelling.fallback import WithCharacters
from pivotlink.retriever.fused import FusedMethod
from pivotlink.retriever.index import Index
from pivotlink.retriever.paper import PaperMethod, PaperSettings
from pivotlink.retriever.results import Method
from pivotlink.textio.errors import PivotlinkError

MethodChoice = str | PaperSettings


class Methods:
    """Makes each method of one open index when it is first asked for."""

    def __init__(
        self, index: Index, lexicons: Sequence[Lexicon], space: AlignedSpace | None
    ) -> None:
        self._index, self._lexicons, self._space = index, lexicons, space

    def get(self, choice: MethodChoice) -> Method:
        if choice == "default":
            return self.default
        if choice != "paper" and not isinstance(choice, PaperSettings):
            raise PivotlinkError(f"there is no method {choice!r}; use default or paper")
        if self._lexicons:
            raise PivotlinkError("the paper's method has no use for a dictionary; leave it out")
        settings = choice if isinstance(choice, PaperSettings) else PaperSettings()
        space: WordSpace = self._index.vectors
        if self._space is not None:
            space = self._space_with_characters if settings.characters else self._space
        return PaperMethod(self._index, space, settings)

    @cached_property
    def default(self) -> FusedMethod:
        return FusedMethod(self._index, self._lexicons, self._space)

    @cached_property
    def _space_with_characters(self) -> WithCharacters:
        assert self._space is not None
        return WithCharacters(self._space)
