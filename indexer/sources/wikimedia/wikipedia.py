"""What Wikipedia's XML dumps and its `page`, `redirect` and `langlinks` tables say."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import partial

import pyarrow as pa
from icu4py.breakers import SentenceBreaker

from pivotlink.indexer.sources.facts import Fact, FactRow, Reading, facts_from_rows
from pivotlink.indexer.sources.iris import page_iri
from pivotlink.indexer.wikipedia.pages import Page, dump_language, map_pages
from pivotlink.indexer.wikipedia.tables import english_titles, read_header, read_rows
from pivotlink.indexer.wikipedia.titles import DISAMBIGUATION_SUFFIX, Site
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, batched
from pivotlink.textio.progress import log
from pivotlink.textio.tokens import without_qualifier

BATCH_FACTS = 100_000
MAX_ANCHOR_CHARS = 80
MAX_LEAD_CHARS = 1_000

# ICU ends a sentence after "St." and "J.". Reading on too far costs less than stopping there.
_ABBREVIATION = re.compile(r"\b(?:[A-Z][a-z]{0,2}|[a-z]|vs|lit)\.\s*$")
_UNKNOWN_WIKI = "does not say which Wikipedia it is from; start its name with dewiki- or the like"


def survey_dumps(xml: Iterable[FilePath], sql: Iterable[FilePath]) -> set[str]:
    """Check that the dumps fit together. Return the languages whose pages only lend names."""
    with_pages = {_known(path, dump_language(path)) for path in xml}
    tables = {path: read_header(path) for path in sql}
    with_pages |= {
        _known(path, header.language) for path, header in tables.items() if header.table == "page"
    }
    for path, header in tables.items():
        if header.table not in _TABLE_READERS:
            cause = f"holds the table `{header.table}`; only {', '.join(_TABLE_READERS)} are read"
            raise InputError(path, cause)
        if _known(path, header.language) not in with_pages:
            cause = (
                "refers to pages by number; also name the page.sql or pages-articles.xml dump "
                f"of the same Wikipedia ({header.language})"
            )
            raise InputError(path, cause)
    linked = {header.language for header in tables.values() if header.table == "langlinks"}
    for language in sorted(with_pages - linked - {"en"}):
        log.warning(
            "The pages of the %s Wikipedia become entities of their own. To make them names of "
            "English pages, also name its langlinks.sql dump",
            language,
        )
    return (with_pages & linked) - {"en"}


def read_articles(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Yield the facts of an XML dump."""
    language = _known(path, dump_language(path))
    work = partial(_article_facts, language, language in reading.lending_languages)
    return map_pages(path, work, reading.options.keep_partial)


def read_sql_dump(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Yield the facts of a SQL dump that `survey_dumps` has accepted."""
    header = read_header(path)
    rows = _TABLE_READERS[header.table](path, _known(path, header.language), reading)
    return map(facts_from_rows, batched(rows, BATCH_FACTS, lambda row: len(row[2] or "")))


def lead_sentence(text: str) -> str:
    """Return the first sentence of an article's first paragraph that has one."""
    paragraphs = text.split("\n", 3)[:3]
    whole = (paragraph for paragraph in paragraphs if re.search(r"[.!?。।۔։።:]", paragraph))
    lead = ""
    for piece in SentenceBreaker(next(whole, paragraphs[0])[:MAX_LEAD_CHARS], ""):
        lead += piece
        if lead.count("(") <= lead.count(")") and not _ABBREVIATION.search(lead):
            break
    return lead.strip().rstrip("「『（")  # ICU takes these for closing marks


def _known(path: FilePath, language: str | None) -> str:
    if language is None or not re.fullmatch(r"[a-z-]+", language):
        raise InputError(path, _UNKNOWN_WIKI)
    return language


def _numbered(language: str, page: int) -> str:
    return f"{language}wiki page {page}"


def _title_facts(language: str, number: int, title: str, is_entity: bool) -> Iterator[FactRow]:
    iri = page_iri(title, language)
    yield iri, Fact.LABEL, title, language, 0
    yield _numbered(language, number), Fact.NUMBER_OF, iri, None, None
    if not is_entity:
        yield iri, Fact.NOT_AN_ENTITY, None, None, None


def _article_facts(language: str, lends: bool, pages: list[Page]) -> pa.Table:
    rows: list[FactRow] = []
    anchors: Counter[tuple[str, str]] = Counter()
    for page in pages:
        iri = page_iri(page.title, language)
        is_entity = not (lends or page.is_disambiguation)
        rows += _title_facts(language, page.id, page.title, is_entity)
        if page.redirect:
            rows.append((iri, Fact.REDIRECTS_TO, page_iri(page.redirect, language), None, None))
        elif page.is_disambiguation:
            meanings = (page_iri(title, language) for title in _meanings(page))
            rows += ((iri, Fact.DISAMBIGUATES, meaning, None, None) for meaning in meanings)
        else:
            # A page votes once, however often it repeats a link.
            anchors.update({(target, page.text[start:end]) for start, end, target in page.links})
            if is_entity and (lead := lead_sentence(page.text)):
                rows.append((iri, Fact.ABSTRACT, lead, language, None))
    for (target, anchor), count in anchors.items():
        text = anchor if len(anchor) <= MAX_ANCHOR_CHARS else None
        rows.append((page_iri(target, language), Fact.ANCHOR, text, language, count))
    return facts_from_rows(rows)


def _meanings(page: Page) -> Iterator[str]:
    """Yield the links that open a line or hold the page's name; the others only explain."""
    name = without_qualifier(page.title).casefold()
    for start, _, target in page.links:
        opens_line = start == 0 or "\n" in page.text[max(0, start - 2) : start]
        if opens_line or name in target.casefold():
            yield target


def _page_rows(path: FilePath, language: str, reading: Reading) -> Iterator[FactRow]:
    lends = language in reading.lending_languages
    columns = ("page_id", "page_namespace", "page_title", "page_is_redirect")
    for number, namespace, name, moved in read_rows(path, columns, reading.options.keep_partial):
        if namespace == 0 and name:
            title = str(name).replace("_", " ")
            hidden = lends or moved or title.endswith(DISAMBIGUATION_SUFFIX)
            yield from _title_facts(language, number, title, not hidden)


def _redirect_rows(path: FilePath, language: str, reading: Reading) -> Iterator[FactRow]:
    columns = ["rd_from", "rd_namespace", "rd_title"]
    if "rd_interwiki" in read_header(path).columns:
        columns.append("rd_interwiki")
    for number, namespace, title, *wiki in read_rows(path, columns, reading.options.keep_partial):
        if namespace == 0 and title and not any(wiki):
            target = page_iri(str(title), language)
            yield _numbered(language, number), Fact.NUMBER_REDIRECTS_TO, target, None, None


def _langlinks_rows(path: FilePath, language: str, reading: Reading) -> Iterator[FactRow]:
    keep_partial = reading.options.keep_partial
    if language != "en":
        for number, title in english_titles(path, keep_partial):
            yield _numbered(language, number), Fact.NUMBER_IN_ENGLISH, page_iri(title), None, None
        return
    site = Site(capitalises=False)
    for number, other, target in read_rows(path, ("ll_from", "ll_lang", "ll_title"), keep_partial):
        if isinstance(target, str) and "#" not in target and (name := site.article(target)):
            yield _numbered(language, number), Fact.NUMBER_ALIAS, name, str(other), None


_TABLE_READERS: dict[str, Callable[[FilePath, str, Reading], Iterator[FactRow]]] = {
    "page": _page_rows,
    "redirect": _redirect_rows,
    "langlinks": _langlinks_rows,
}
