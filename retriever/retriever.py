"""The retrieval methods of one open index."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import TypeVar

from threadpoolctl import ThreadpoolController

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.runtime import cores, on_all_cores
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vectors import Near
from pivotlink.retriever.methods import MethodChoice, Methods
from pivotlink.retriever.results import Ranking, Request
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.tokens import split_words

MAX_MENTION_CHARS = 1000
MAX_MENTION_WORDS = 100
MAX_CANDIDATES = 5000

_BATCH = 64
_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


class TooLong(PivotlinkError):
    """A mention or text past its limit."""


def is_too_long(mention: str) -> bool:
    return len(mention) > MAX_MENTION_CHARS or (
        len(mention) > MAX_MENTION_WORDS and len(split_words(mention)) > MAX_MENTION_WORDS
    )


def check_mention(mention: str) -> None:
    """Refuse what is too long to be a name."""
    if is_too_long(mention):
        raise TooLong(
            f"a mention may have {MAX_MENTION_WORDS} words and {MAX_MENTION_CHARS:,} characters; "
            f"the one starting {mention[:30]!r} has more"
        )


class Retriever:
    def __init__(
        self, index: Index, lexicons: Sequence[Lexicon] = (), space: AlignedSpace | None = None
    ) -> None:
        self.index = index
        self.methods = Methods(index, lexicons, space)
        self._thread_pools = ThreadpoolController()
        self._busy = threading.RLock()

    def rank(
        self,
        requests: Sequence[Request],
        top: int,
        method: MethodChoice = "default",
        types: Sequence[str] = (),
        explain: bool = False,
    ) -> list[Ranking]:
        if not 1 <= top <= MAX_CANDIDATES:
            raise PivotlinkError(f"top must be from 1 to {MAX_CANDIDATES:,}, not {top}")
        for request in requests:
            check_mention(request.mention)
        ranker = self.methods.get(method)
        ranked = self._in_batches(lambda batch: ranker.rank(batch, top, types, explain), requests)
        return [ranked[request] for request in requests]

    def word_meanings(self, words: Sequence[str]) -> dict[str, Near]:
        """Return each word's vector and its nearest catalogue words."""
        meanings = self.methods.default.word_meanings
        return self._in_batches(lambda batch: map(meanings(batch).__getitem__, batch), words)

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """Take the cores for one caller. The matrices are small, so BLAS threads only cost."""
        with self._busy, self._thread_pools.limit(limits=1, user_api="blas"):
            yield

    def _in_batches(
        self, work: Callable[[list[_Item]], Iterable[_Result]], items: Iterable[_Item]
    ) -> dict[_Item, _Result]:
        """Return each distinct item's result."""
        # Long and short ones are dealt out in turn, since a long one takes longer.
        distinct = sorted(dict.fromkeys(items), key=lambda item: len(str(item)))
        # Equal batches, the same number for each core, so that all finish together.
        count = min(cores() * -(-len(distinct) // (cores() * _BATCH)), -(-len(distinct) // 2))
        batches = [distinct[part::count] for part in range(count)]
        with self.single_threaded():
            parts = on_all_cores(work, batches)
        return dict(zip(chain(*batches), chain(*parts), strict=True))
