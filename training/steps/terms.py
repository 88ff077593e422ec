"""Trains the term model, and lists the common English words that matches are judged against."""

from collections.abc import Callable

import numpy as np
import torch

from pivotlink.alignment.terms.english import ENGLISH_WORDS
from pivotlink.alignment.terms.model import TERMS
from training.splits import kept_from_all
from training.step import SEED, Job
from training.term_pairs import term_sources
from training.terms import Corpus, batches_of, choose_grams, fit_terms, save_terms, split_texts

_MOST_GRAMS = 1_000_000
_MOST_ENGLISH = 30_000
# Personal names are many and each is rare, so they would crowd other words out of the table.
_WORTH = {"people": 0.4, "titles": 0.8}


def run(job: Job, is_kept_out: Callable[[str], bool] = kept_from_all) -> None:
    torch.set_num_threads(1)
    sources = term_sources(job.data, is_kept_out)
    texts: dict[str, int] = {}
    numbered = {
        name: np.array([[texts.setdefault(text, len(texts)) for text in pair] for pair in pairs])
        for name, (pairs, _) in sources.items()
    }
    words, starts, flat = split_texts(list(texts))

    def uses(side: slice) -> np.ndarray:
        worth = np.zeros(len(texts))
        for name, pairs in numbered.items():
            worth[pairs[:, side]] = np.maximum(worth[pairs[:, side]], _WORTH.get(name, 1.5))
        return np.bincount(flat, np.repeat(worth, np.diff(starts)), len(words))

    commonest = (words[row] for row in np.argsort(-uses(slice(1, 2)), kind="stable"))
    english = [word for word in commonest if word.isalpha()][: job.either(_MOST_ENGLISH, 200)]
    job.output(ENGLISH_WORDS).write_text("\n".join(sorted(english)) + "\n", encoding="utf-8")

    keys, *word_rows = choose_grams(words, uses(slice(2)), _MOST_GRAMS)
    corpus, rng = Corpus(starts, flat, *word_rows), np.random.default_rng(SEED)
    batches = [
        batch
        for name, (_, passes) in sources.items()
        for batch in batches_of(numbered[name], passes, corpus, rng)
    ]
    save_terms(keys, fit_terms(corpus, batches, len(keys)), job.output(TERMS))
