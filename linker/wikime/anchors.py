"""A Wikipedia's anchor texts as two dictionaries of English titles (Tsai and Roth, 4.1)."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pivotlink.indexer.catalogue.arrow_tables import map_table, take
from pivotlink.indexer.catalogue.lookup import Lookup, hash_keys
from pivotlink.textio.arrays import map_array

CANDIDATES = 10
TITLES_FILE = "titles.arrow"


class Titles(NamedTuple):
    """A mention's candidates, the commonest first."""

    numbers: np.ndarray
    given_mention: np.ndarray  # Pr(title | mention); what is left of 1 is for pages with no pair
    given_title: np.ndarray  # Pr(mention | title)
    links: int  # how often the mention is an anchor; 0 if the titles were found by its tokens


class Anchors:
    """`keys` are hashes of a mention's folded words run together, or of one word."""

    def __init__(self, folder: Path) -> None:
        self._titles = map_table(folder / TITLES_FILE)["english"]
        self._title_links = map_array(folder / "title-links.npy")
        self._lookups = {name: Lookup(folder, name) for name in ("mention", "token")}
        # A row has a title, its links under the key, and all links under the key.
        self._counts = {name: map_array(folder / f"{name}-counts.npy") for name in self._lookups}

    def __len__(self) -> int:
        return len(self._titles)

    def titles(self, numbers: Sequence[int] | np.ndarray) -> list[str]:
        return take(self._titles, np.asarray(numbers)).to_pylist()

    def are_mentions(self, keys: np.ndarray) -> np.ndarray:
        return self._lookups["mention"].first_rows(keys) >= 0

    def candidates(self, forms: Sequence[str]) -> Titles:
        """Look up the whole mention, and only if that finds nothing its tokens."""
        whole = self.of_mention("".join(forms))
        return whole if whole.links else self._of_tokens(set(forms))

    def of_mention(self, form: str) -> Titles:
        numbers, links, totals = self._rows("mention", hash_keys([form])[0]).T
        return Titles(
            numbers, links / totals, links / self._title_links[numbers], int(totals[:1].sum())
        )

    def _of_tokens(self, forms: set[str]) -> Titles:
        """Average each title's probabilities over the tokens."""
        sums: dict[int, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for key in hash_keys(sorted(forms)):
            for number, links, total in self._rows("token", key).tolist():
                sums[number] += links / total, links / self._title_links[number]
        best = sorted(sums, key=lambda number: (-sums[number][0], number))[:CANDIDATES]
        means = np.array([sums[number] / len(forms) for number in best]).reshape(-1, 2)
        return Titles(np.array(best, np.int64), means[:, 0], means[:, 1], 0)

    def _rows(self, name: str, key: np.uint64) -> np.ndarray:
        return self._counts[name][self._lookups[name].rows(key)].astype(np.int64)
