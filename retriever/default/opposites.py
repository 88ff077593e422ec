"""Words that tell things apart: a mention that says south does not mean a name that says north."""

from collections import defaultdict

import numpy as np

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.retriever.default.evidence import PADDING, PAIR_SIGNALS, Evidence
from pivotlink.retriever.default.reading import ReadMention
from pivotlink.textio.shipped import shipped_model

OPPOSITES = "retriever/default/data/opposites.txt"

# Likeness is the mean of two cosines, by meaning and by terms.
_LEAST_LIKENESS, _LEAST_LEAD = 0.6, 0.3
_COST = 3.0  # in log odds
_COSINES = [PAIR_SIGNALS.index(name) for name in ("meaning", "terms")]


class Opposites:
    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._of: dict[str, list[str]] = defaultdict(list)
        for one, other in map(str.split, shipped_model(OPPOSITES).read_text("utf-8").splitlines()):
            self._of[one].append(other)
            self._of[other].append(one)

    def log_odds(self, read: ReadMention, evidence: Evidence, words: np.ndarray) -> np.ndarray:
        """Return what each finalist loses for having a word's opposite in the place of the word."""
        said = [
            (word, likeness)
            for near in read.english_words
            for word, likeness in near
            if likeness >= _LEAST_LIKENESS and word in self._of
        ]
        is_opposed = np.zeros(len(evidence.layout), bool)
        if not said:
            return 0.0 * is_opposed
        columns = {text: at for at, text in enumerate(self._catalogue.word_texts(words))}
        matched = evidence.pairs[:, :, _COSINES].mean(axis=2).max(axis=0)
        layout = np.where(evidence.zones < PADDING, evidence.layout, -2)
        for word, likeness in said:
            for column in (columns[other] for other in self._of[word] if other in columns):
                if matched[column] < likeness - _LEAST_LEAD:
                    lacks_word = (layout != columns.get(word, -1)).all(axis=1)
                    is_opposed |= (layout == column).any(axis=1) & lacks_word
        return -_COST * is_opposed
