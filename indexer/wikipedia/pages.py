"""The articles of a Wikipedia XML dump as prose with links, parsed in parallel."""

import signal
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import NoReturn, TypeVar

from pivotlink.indexer.wikipedia.export import Export, RawPage, dump_language
from pivotlink.indexer.wikipedia.titles import DISAMBIGUATION_SUFFIX, Site
from pivotlink.indexer.wikipedia.wikitext import Link, Prose, to_prose
from pivotlink.indexer.wikipedia.workers import map_in_workers
from pivotlink.textio.files import FilePath, batched
from pivotlink.textio.progress import log

__all__ = ["Link", "Page", "dump_language", "map_pages", "read_pages"]

BATCH_CHARS = 1_000_000
BATCH_PAGES = 2_000
MAX_PAGE_SECONDS = 10.0  # of processor time

_Result = TypeVar("_Result")


@dataclass(frozen=True, slots=True)
class Page:
    """An article or a redirect. `text` has one paragraph on each line."""

    id: int
    title: str
    redirect: str | None
    is_disambiguation: bool
    text: str
    links: list[Link]


def read_pages(path: FilePath, keep_partial: bool = False) -> Iterator[Page]:
    """Yield the pages of the main namespace, in the dump's order."""
    return chain.from_iterable(map_pages(path, list, keep_partial))


def map_pages(
    path: FilePath, work: Callable[[list[Page]], _Result], keep_partial: bool = False
) -> Iterator[_Result]:
    """Yield `work(pages)` for each batch of pages, in order, computed in worker processes."""
    parse = partial(_parse_batch, work, MAX_PAGE_SECONDS)
    export = Export(path)
    batches = batched(export.pages(keep_partial), BATCH_PAGES, _size, BATCH_CHARS)
    for result, given_up in map_in_workers(parse, ((export.site, one) for one in batches)):
        for title in given_up:
            log.warning("%s: the markup of %r is too tangled; its text is left out", path, title)
        yield result


def _size(page: RawPage) -> int:
    return len(page.wikitext) + len(page.title) + len(page.redirect or "")


def _parse_batch(
    work: Callable[[list[Page]], _Result], seconds: float, batch: tuple[Site, list[RawPage]]
) -> tuple[_Result, list[str]]:
    site, raw_pages = batch
    pages, given_up = [], []
    for number, title, redirect, wikitext in raw_pages:
        prose = Prose("", [], False)
        try:
            if wikitext:
                prose = _prose_within(seconds, wikitext, site)
        except (TimeoutError, RecursionError):
            given_up.append(title)
        listing = prose.is_disambiguation or (
            not redirect and title.endswith(DISAMBIGUATION_SUFFIX)
        )
        pages.append(Page(number, title, redirect, listing, prose.text, prose.links))
    return work(pages), given_up


def _prose_within(seconds: float, wikitext: str, site: Site) -> Prose:
    """Limit the time, since thousands of unclosed brackets take any parser quadratic time."""
    if not hasattr(signal, "setitimer"):  # Windows
        return to_prose(wikitext, site)
    signal.signal(signal.SIGVTALRM, _give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        return to_prose(wikitext, site)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def _give_up(*_: object) -> NoReturn:
    raise TimeoutError
