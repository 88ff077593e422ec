"""Tsai and Roth's dataset (5.1): anchors as mentions, with two easy ones for each hard one."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from pivotlink.indexer.sources.iris import page_iri
from pivotlink.linker.documents import Span
from pivotlink.linker.wikime.anchors import Anchors
from pivotlink.linker.wikime.plan import Plan
from pivotlink.linker.wikime.scratch import Scratch
from pivotlink.retriever.retriever import MAX_MENTION_CHARS, MAX_MENTION_WORDS
from pivotlink.textio.tokens import search_words

NO_TITLE = -1
EASY_FOR_EACH_HARD = 2

_ARTICLES = """
SELECT DISTINCT title FROM source_pages WHERE len(targets) > 0 AND NOT is_disambiguation
"""
_PAGES = """
SELECT p.rowid, title, text FROM source_pages p JOIN wanted USING (title) ORDER BY p.rowid
"""
_LINKS = f"""
SELECT page_row, start, "end", coalesce(number, {NO_TITLE})
FROM links LEFT JOIN titles USING (english)
WHERE page IN (SELECT hash(title) FROM wanted) ORDER BY ALL
"""

Pair = tuple[str, int]


class Article(NamedTuple):
    """Every anchor is a mention; `chosen` has those in the dataset, and whether each is hard."""

    title: str
    text: str
    spans: list[Span]
    golds: list[int]
    chosen: dict[int, bool]

    def forms(self, row: int) -> list[str]:
        return search_words(self.text[slice(*self.spans[row])])

    def pairs(self) -> dict[int, Pair]:
        """Return the mention and title of each anchor that has an English title."""
        return {
            row: ("".join(self.forms(row)), gold)
            for row, gold in enumerate(self.golds)
            if gold != NO_TITLE
        }


def split_pages(scratch: Scratch, plan: Plan) -> tuple[list[str], list[str]]:
    """Draw the titles of the training and the test pages: at most a quarter of all for each."""
    articles = scratch.db.sql(_ARTICLES)
    train, test = (min(asked, len(articles) // 4) for asked in (plan.train_pages, plan.test_pages))
    titles = [title for (title,) in articles.order("md5(title)").limit(train + test).fetchall()]
    return titles[test:], titles[:test]


def read_articles(scratch: Scratch, titles: Sequence[str]) -> list[Article]:
    scratch.db.register("wanted", pa.table({"title": pa.array(titles, pa.string())}))
    pages = scratch.db.sql(_PAGES).fetchall()
    articles = {row: Article(title, text, [], [], {}) for row, title, text in pages}
    for row, start, end, gold in scratch.db.sql(_LINKS).fetchall():
        article = articles[row]
        words = len(search_words(article.text[start:end]))
        if end - start <= MAX_MENTION_CHARS and words <= MAX_MENTION_WORDS:
            article.spans.append((start, end))
            article.golds.append(gold)
    return list(articles.values())


def choose_mentions(
    train: Sequence[Article], train_anchors: Anchors, test: Sequence[Article], test_anchors: Anchors
) -> None:
    """Fill in `chosen`. A mention and title that both sides have is dealt to one of them."""
    rng = random.Random(0)
    in_train, in_test = (
        {pair for article in side for pair in article.pairs().values()} for side in (train, test)
    )
    shared = sorted(in_train & in_test)
    for_test = set(rng.sample(shared, len(shared) // 2))
    _balance(train, train_anchors, for_test, rng)
    _balance(test, test_anchors, set(shared) - for_test, rng)


def write_dataset(
    path: Path, articles: Sequence[Article], anchors: Anchors, language: str | None
) -> None:
    """Write labelled documents, in which the anchors that were not chosen are left unscored."""
    with path.open("w", encoding="utf-8") as file:
        for article in articles:
            mentions: list[dict[str, Any]] = [{"start": a, "end": b} for a, b in article.spans]
            titles = anchors.titles([article.golds[row] for row in article.chosen])
            for (row, hard), title in zip(article.chosen.items(), titles, strict=True):
                mentions[row] |= {"gold": page_iri(title), "hard": hard}
            record = {"id": article.title, "lang": language, "text": article.text}
            file.write(json.dumps(record | {"mentions": mentions}, ensure_ascii=False) + "\n")


def _balance(
    articles: Sequence[Article], anchors: Anchors, barred: set[Pair], rng: random.Random
) -> None:
    easy: list[tuple[Article, int]] = []
    hard: list[tuple[Article, int]] = []
    for article in articles:
        for row, pair in article.pairs().items():
            if pair not in barred:
                commonest = anchors.candidates(article.forms(row)).numbers[:1].tolist()
                (easy if commonest == [article.golds[row]] else hard).append((article, row))
    count = min(len(hard), len(easy) // EASY_FOR_EACH_HARD)
    for pool, size in ((hard, count), (easy, EASY_FOR_EACH_HARD * count)):
        for article, row in rng.sample(pool, size):
            article.chosen[row] = pool is hard
