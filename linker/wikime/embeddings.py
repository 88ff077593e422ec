"""Each Wikipedia's skip-gram vectors, and the space that CCA makes of the two (3.1 and 3.2)."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from pivotlink.alignment.spaces.cca import Canonical, check_enough_pairs, fit_cca
from pivotlink.alignment.spaces.skipgram import train_skipgram
from pivotlink.alignment.unit_vectors import unit
from pivotlink.linker.wikime.corpus import (
    TITLE_SIGN,
    Corpus,
    choose_vocabulary,
    title_token,
    write_corpus,
)
from pivotlink.linker.wikime.plan import Plan
from pivotlink.linker.wikime.scratch import Scratch
from pivotlink.linker.wikime.space import Space, write_vectors, write_words
from pivotlink.textio.arrays import map_array
from pivotlink.textio.progress import log

# The paper's accuracy levels off at 16,000 pairs for 500 dimensions.
_AMPLE_PAIRS_PER_DIMENSION = 32

_PAIR_ROWS = """
SELECT DISTINCT s.row AS source, e.row AS english FROM {} p
JOIN source_vocabulary s ON s.token = {} JOIN english_vocabulary e ON e.token = {} ORDER BY ALL
"""
_WORDS = f"""
SELECT token, row, pages FROM source_vocabulary WHERE token[1] != '{TITLE_SIGN}' ORDER BY row
"""
_TITLE_ROWS = f"""
SELECT coalesce(row, -1) AS row FROM titles
LEFT JOIN english_vocabulary ON token = {title_token("english")} ORDER BY number
"""


class Embeddings:
    def __init__(self, scratch: Scratch, plan: Plan, test_pages: Sequence[str]) -> None:
        """Train both languages, once it is known that there will be pairs enough for CCA."""
        self._scratch, self._plan = scratch, plan
        self.corpora = {
            "source": write_corpus(scratch, "source", test_pages),
            "english": write_corpus(scratch, "english"),
        }
        for name in self.corpora:
            choose_vocabulary(scratch, name, plan.min_count, plan.vocabulary)
        self.title_pairs = self._rows("pairs", title_token("title"), title_token("english"))
        which = (
            f"title pairs that both Wikipedias link to at least {plan.min_count} times "
            f"(--min-count), of {len(scratch.db.table('pairs')):,} in all"
        )
        check_enough_pairs(len(self.title_pairs), plan.dimensions, which)
        if len(self.title_pairs) < _AMPLE_PAIRS_PER_DIMENSION * plan.dimensions:
            log.warning(
                f"{len(self.title_pairs):,} title pairs are few for {plan.dimensions} dimensions; "
                "a lower --dimensions may link better"
            )
        self.source, self.english = (self._trained(*pair) for pair in self.corpora.items())

    def word_pairs(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Return the rows of the pairs of folded words that have both vectors."""
        columns = [pa.array([pair[side] for pair in pairs], pa.string()) for side in (0, 1)]
        self._scratch.db.register("word_pairs", pa.table(columns, ["word", "english"]))
        return self._rows("word_pairs", "p.word", "p.english")

    def align(self, pairs: np.ndarray) -> Canonical:
        return fit_cca(self.source, self.english, pairs, self._plan.ratio)

    def write_space(self, folder: Path, aligned: Canonical | None) -> Space:
        """Without an alignment, each language's vectors stay as they were trained."""
        db = self._scratch.db
        forms, rows, pages = db.sql(_WORDS).to_arrow_table().columns
        idf = np.log(self.corpora["source"].pages / pages.to_numpy())
        write_words(folder, forms.to_pylist(), idf)
        source, english = (
            (aligned.source.project, aligned.english.project) if aligned else (unit, unit)
        )
        write_vectors(folder / "word-vectors.npy", self.source, rows.to_numpy(), source)
        titles = np.asarray(db.sql(_TITLE_ROWS).fetchnumpy()["row"])
        write_vectors(folder / "title-vectors.npy", self.english, titles, english)
        return Space(folder)

    def _rows(self, table: str, source: str, english: str) -> np.ndarray:
        found = self._scratch.db.sql(_PAIR_ROWS.format(table, source, english)).fetchnumpy()
        return np.column_stack([np.asarray(column) for column in found.values()])

    def _trained(self, name: str, corpus: Corpus) -> np.ndarray:
        """Keep the vectors on disk, so that only one language's are ever in memory."""
        plan, path = self._plan, corpus.path.with_suffix(".npy")
        counts = self._scratch.db.sql(f"SELECT token, times FROM {name}_vocabulary ORDER BY row")
        settings = corpus.tokens, plan.dimensions, plan.epochs, plan.threads
        np.save(path, train_skipgram(corpus.path, dict(counts.fetchall()), *settings))
        corpus.path.unlink()
        return map_array(path)
