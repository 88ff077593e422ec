"""Which foreign title is which English one, from a `langlinks` table or a file of pairs."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.indexer.wikipedia.tables import english_titles
from pivotlink.indexer.wikipedia.titles import Site
from pivotlink.linker.wikime.scratch import Scratch
from pivotlink.linker.wikime.sources import Sources
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log

_BATCH = 100_000
_SCHEMA = pa.schema({"page": pa.int64(), "title": pa.string(), "english": pa.string()})

# Lists of names drop the brackets that tell pages apart, and so give `Roma` for both `Rome` and
# `Roma (mythology)`. The bare title goes with the bare English one, if there is only one.
_PAIRS = r"""
CREATE TABLE pairs AS
WITH stated AS (
    SELECT DISTINCT title, english FROM stated_pairs WHERE title IS NOT NULL
    UNION SELECT p.title, s.english FROM stated_pairs s JOIN source_pages p ON p.id = s.page
), marked AS (
    SELECT *, regexp_matches(english, '\)$|, ') AS qualified FROM stated
    WHERE title NOT IN (SELECT title FROM source_pages WHERE is_disambiguation)
)
SELECT title, CASE WHEN count(*) = 1 THEN any_value(english)
                   WHEN count_if(NOT qualified) = 1 THEN any_value(english) FILTER (NOT qualified)
              END AS english
FROM marked GROUP BY title
"""
_FOLLOW_SOURCE_REDIRECTS = """
INSERT INTO pairs SELECT r.target, min(p.english) FROM pairs p JOIN source_redirects r USING (title)
WHERE r.target NOT IN (SELECT title FROM pairs)
GROUP BY r.target HAVING count(DISTINCT p.english) = 1
"""
FOLLOW_ENGLISH_REDIRECTS = """
UPDATE pairs SET english = r.target FROM english_redirects r WHERE r.title = pairs.english;
DELETE FROM pairs WHERE english IN (SELECT title FROM english_pages WHERE is_disambiguation);
"""
_NUMBER = """
CREATE TABLE links AS
WITH written AS (
    SELECT title AS page, unnest(targets) AS target, unnest(starts) AS start, unnest(ends) AS "end",
           unnest(mention_keys) AS mention, unnest(token_keys) AS tokens, rowid AS page_row
    FROM source_pages
)
SELECT hash(page) AS page, page_row, start, "end", mention, tokens, p.english
FROM written w LEFT JOIN source_redirects r ON r.title = w.target
LEFT JOIN pairs p ON p.title = coalesce(r.target, w.target);

CREATE TABLE titles AS
SELECT english, (row_number() OVER (ORDER BY count(*) DESC, english) - 1)::INTEGER AS number
FROM links WHERE english IS NOT NULL GROUP BY english;
"""


def read_stated_pairs(scratch: Scratch, sources: Sources) -> None:
    """Make the table `stated_pairs`. It needs no dump, so a bad file is found at once."""
    scratch.db.from_arrow(_SCHEMA.empty_table()).create("stated_pairs")
    rows = _stated(sources)
    while batch := list(islice(rows, _BATCH)):
        columns = list(zip(*batch, strict=True))
        scratch.db.from_arrow(pa.table(columns, schema=_SCHEMA)).insert_into("stated_pairs")


def pair_titles(scratch: Scratch) -> int:
    """Make the table `pairs` once the foreign Wikipedia is read, and return its size."""
    db = scratch.db
    db.execute(_PAIRS)
    db.execute(_FOLLOW_SOURCE_REDIRECTS)
    if unclear := len(db.sql("FROM pairs WHERE english IS NULL")):
        log.warning(f"{unclear:,} titles have several English titles, and are left unpaired")
    db.execute("DELETE FROM pairs WHERE english IS NULL")
    return len(db.table("pairs"))


def pair_links(scratch: Scratch, sources: Sources) -> None:
    """Make `links`, with the English title of each that has one, and number those `titles`."""
    scratch.db.execute(_NUMBER)
    if not len(scratch.db.table("titles")):
        raise InputError(
            sources.pairs_file,
            f"names no page that {sources.foreign[0]} links to; are they of the same Wikipedia?",
        )


def _stated(sources: Sources) -> Iterator[tuple[int | None, str | None, str]]:
    if sources.langlinks:
        for page, english in english_titles(sources.langlinks, sources.keep_partial):
            yield page, None, english
    else:
        yield from _as_titles(sources.pairs_file, sources.encoding)


def _as_titles(path: FilePath, encoding: str | None) -> Iterator[tuple[None, str, str]]:
    site, skipped, example = Site(), 0, ""
    for source, target in read_pairs(path, encoding):
        title, english = site.article(source), site.article(english_title(target))
        if title and english:
            yield None, title, english
        else:
            skipped, example = skipped + 1, target if title else source
    if skipped:
        log.warning(f"{path}: left out {skipped:,} pair(s) that name no article, as {example!r}")
