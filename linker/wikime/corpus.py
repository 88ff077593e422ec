"""A Wikipedia as skip-gram's input: its words, with each link replaced by its title (3.1)."""

from collections.abc import Sequence
from itertools import islice, zip_longest
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pivotlink.linker.wikime.scratch import Scratch
from pivotlink.textio.progress import progress

_PAGES_AT_ONCE = 1024

# A title's token is its hash after a sign that starts no word.
TITLE_SIGN = "/"
_COUNT = """
INSERT INTO {name}_counts
SELECT token, sum(times), count(*) FROM (
    SELECT row, token, count(*) AS times
    FROM (SELECT row, unnest(string_split(line, ' ')) AS token FROM lines) GROUP BY ALL
) GROUP BY token
"""
_VOCABULARY = """
CREATE TABLE {name}_vocabulary AS
WITH counts AS (
    SELECT token, sum(times)::BIGINT AS times, sum(pages)::BIGINT AS pages FROM {name}_counts
    GROUP BY token HAVING sum(times) >= $least
), kept AS (
    FROM counts WHERE token IN (SELECT {token} FROM pairs)
    UNION (FROM counts ORDER BY times DESC, token LIMIT $most)
)
SELECT *, row_number() OVER (ORDER BY times DESC, token) - 1 AS row FROM kept
"""


class Corpus(NamedTuple):
    path: Path
    pages: int
    tokens: int


def title_token(column: str) -> str:
    """Return the SQL for the token of the title in a column."""
    return f"'{TITLE_SIGN}' || hash({column})"


def write_corpus(scratch: Scratch, name: str, left_out: Sequence[str] = ()) -> Corpus:
    """Write one line for each article, and count the tokens into `NAME_counts`."""
    db, path, unwanted = scratch.db, scratch.folder / f"{name}.txt", set(left_out)
    redirects = db.sql(f"SELECT hash(title), hash(target) FROM {name}_redirects ORDER BY 1")
    old, new = map(np.asarray, redirects.fetchnumpy().values())
    db.execute(f"CREATE TABLE {name}_counts (token TEXT, times BIGINT, pages BIGINT)")
    pages = tokens = 0
    with db.cursor() as cursor, path.open("w", encoding="utf-8") as file:
        articles = cursor.sql(f"""
            SELECT title, stretches, [hash(target) FOR target IN targets]
            FROM {name}_pages WHERE redirect IS NULL""")
        with progress(f"Writing the {name} corpus", len(articles), "pages") as bar:
            for batch in articles.to_arrow_reader(_PAGES_AT_ONCE):
                titles, stretches, targets = batch.columns
                keys = iter(_followed(targets.flatten().to_numpy(), old, new).tolist())
                joined = [
                    _line(own, [*islice(keys, len(own) - 1)]) for own in stretches.to_pylist()
                ]
                lines = [
                    line
                    for title, line in zip(titles.to_pylist(), joined, strict=True)
                    if line and title not in unwanted
                ]
                file.writelines(f"{line}\n" for line in lines)
                columns = {"row": np.arange(len(lines)), "line": pa.array(lines, pa.string())}
                db.register("lines", pa.table(columns))
                db.execute(_COUNT.format(name=name))
                pages += len(lines)
                tokens += sum(line.count(" ") + 1 for line in lines)
                bar.update(len(batch))
    return Corpus(path, pages, tokens)


def choose_vocabulary(scratch: Scratch, name: str, least: int, most: int) -> None:
    """Make `NAME_vocabulary`: the `most` common tokens and all paired titles, if seen enough."""
    token = title_token("english" if name == "english" else "title")
    scratch.db.execute(_VOCABULARY.format(name=name, token=token), {"least": least, "most": most})


def _followed(keys: np.ndarray, old: np.ndarray, new: np.ndarray) -> np.ndarray:
    if not len(old):
        return keys
    places = old.searchsorted(keys).clip(max=len(old) - 1)
    return np.where(old[places] == keys, new[places], keys)


def _line(stretches: list[str], keys: list[int]) -> str:
    titles = [f"{TITLE_SIGN}{key}" for key in keys]
    return " ".join([part for pair in zip_longest(stretches, titles) for part in pair if part])
