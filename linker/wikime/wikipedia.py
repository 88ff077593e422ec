"""One Wikipedia's articles, links and redirects, as tables of the scratch database."""

from collections.abc import Sequence
from functools import partial

import pyarrow as pa

from pivotlink.indexer.catalogue.lookup import hash_keys
from pivotlink.indexer.wikipedia.pages import Page, map_pages
from pivotlink.linker.wikime.scratch import Scratch
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.tokens import search_words, split_words

_TEXTS, _NUMBERS = pa.list_(pa.string()), pa.list_(pa.int32())
_SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "title": pa.string(),
        "redirect": pa.string(),
        "is_disambiguation": pa.bool_(),
        "stretches": _TEXTS,  # the words before each link, and after the last
        "targets": _TEXTS,
        "text": pa.string(),
        "starts": _NUMBERS,
        "ends": _NUMBERS,
        "mention_keys": pa.list_(pa.uint64()),
        "token_keys": pa.list_(pa.list_(pa.uint64())),
    }
)
# Each round doubles the length of the chains that are followed.
_REDIRECT_ROUNDS = 4


def read_wikipedia(
    scratch: Scratch,
    name: str,
    dumps: Sequence[FilePath],
    keep_partial: bool,
    *,
    words: bool,
    anchors: bool,
) -> None:
    """Make the tables `NAME_pages` and `NAME_redirects`, whose targets are no redirects."""
    db = scratch.db
    db.from_arrow(_SCHEMA.empty_table()).create(f"{name}_pages")
    for dump in dumps:
        pages = 0
        for table in map_pages(dump, partial(_as_table, words, anchors), keep_partial):
            db.from_arrow(table).insert_into(f"{name}_pages")
            pages += len(table)
        if not pages:
            raise InputError(dump, "holds no articles")
    redirects = f"{name}_redirects"
    db.execute(f"""
        CREATE TABLE {redirects} AS SELECT title, min(redirect) AS target
        FROM {name}_pages WHERE redirect IS NOT NULL GROUP BY title""")
    for _ in range(_REDIRECT_ROUNDS):
        db.execute(f"""
            UPDATE {redirects} SET target = onward.target
            FROM {redirects} onward WHERE {redirects}.target = onward.title""")
    db.execute(f"DELETE FROM {redirects} WHERE target IN (SELECT title FROM {redirects})")


def _as_table(words: bool, anchors: bool, pages: list[Page]) -> pa.Table:
    rows = []
    for page in pages:
        row = {
            name: getattr(page, name) for name in ("id", "title", "redirect", "is_disambiguation")
        }
        starts, ends = [link.start for link in page.links], [link.end for link in page.links]
        row["targets"] = [link.target for link in page.links]
        if words:
            row["stretches"] = [
                " ".join([word.form for word in split_words(page.text[start:end])])
                for start, end in zip([0, *ends], [*starts, len(page.text)], strict=True)
            ]
        if anchors:
            forms = [search_words(page.text[link.start : link.end]) for link in page.links]
            row |= {"text": page.text, "starts": starts, "ends": ends}
            row["mention_keys"] = hash_keys(map("".join, forms))
            row["token_keys"] = [hash_keys(set(own)) for own in forms]
        rows.append(row)
    return pa.Table.from_pylist(rows, _SCHEMA)
