"""Aligning two tables with a dictionary, and measuring how well the result translates words."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import islice

import numpy as np

from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.spaces.csls import best_columns
from pivotlink.alignment.spaces.procrustes import half_whiten, procrustes, refined_rotation
from pivotlink.alignment.spaces.word_table import WordVectors, word_key
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import log

CUTOFFS = (1, 5, 10)
HELD_OUT_WORDS = 1500

Translations = Mapping[str, list[str]]
"""Each source word's English words, both in the order of their dictionary."""


@dataclass(frozen=True)
class Report:
    """What an alignment was fitted on, and its precision at each cut-off by each measure."""

    seed_pairs: int
    held_out_words: int
    measured_words: int
    precision: dict[str, dict[int, float]]


def group_pairs(pairs: Iterable[tuple[str, str]]) -> Translations:
    """Gather each source word's translations, whatever its case."""
    translations: dict[str, list[str]] = {}
    for source, english in pairs:
        translations.setdefault(word_key(source), []).append(english)
    return translations


def align(
    source: WordVectors,
    english: WordVectors,
    dictionary: Translations | None,
    test: Translations | None,
    seed_size: int,
    plain: bool = False,
) -> tuple[AlignedSpace, Report]:
    """Build a space and measure it. With no dictionary the tables are taken as aligned."""
    if source.dimensions != english.dimensions:
        raise PivotlinkError(
            f"the source vectors have {source.dimensions} dimensions and the English ones "
            f"{english.dimensions}; both need the same number"
        )
    gold = _rows(test or {}, source, english)
    if test and not gold:
        raise PivotlinkError(f"nothing to measure: {_overlap(test, 'test file', source, english)}")
    seed: list[tuple[int, int]] = []
    if dictionary is not None:
        unseen = {word: words for word, words in dictionary.items() if word not in (test or ())}
        usable = list(_rows(unseen, source, english).items())
        held_out = 0 if test else min(HELD_OUT_WORDS, len(usable) // 5)
        seed = [(row, rows[0]) for row, rows in usable[: min(seed_size, len(usable) - held_out)]]
        if len(seed) < source.dimensions:  # fewer pairs leave the rotation undetermined
            overlap = _overlap(dictionary, "dictionary", source, english)
            raise PivotlinkError(
                f"the seed has {len(seed):,} pairs, but {source.dimensions} dimensions need at "
                f"least {source.dimensions}: {overlap}; "
                f"{held_out + len(dictionary) - len(unseen):,} are held out"
            )
        gold = gold or dict(usable[len(seed) : len(seed) + held_out])
        log.info("Fitting the rotation on %s pairs", f"{len(seed):,}")
        source, english = _rotate(source, english, np.array(seed), plain)
    space = AlignedSpace.from_aligned(source, english)
    return space, Report(len(seed), len(test or gold), len(gold), precision(space, gold))


def precision(space: AlignedSpace, gold: Mapping[int, list[int]]) -> dict[str, dict[int, float]]:
    """Return the share of source rows with a right English row among their k nearest."""
    hits: dict[str, list[np.ndarray]] = {}
    answers = iter(gold.values())
    for cosines, scores in space.similarities(list(gold)):
        right = list(islice(answers, len(scores)))
        for measure, values in (("csls", scores), ("cosine", cosines)):
            nearest = best_columns(values, max(CUTOFFS))[0]
            hits.setdefault(measure, []).extend(map(np.isin, nearest, right))
    return {
        measure: {k: float(np.array(rows)[:, :k].any(axis=1).mean()) for k in CUTOFFS}
        for measure, rows in hits.items()
    }


def _rotate(
    source: WordVectors, english: WordVectors, seed: np.ndarray, plain: bool
) -> tuple[WordVectors, WordVectors]:
    if plain:
        vectors = source.vectors
        rotation = procrustes(vectors[seed[:, 0]], english.vectors[seed[:, 1]])
    else:
        vectors = half_whiten(source.vectors)
        english = WordVectors(english.words, half_whiten(english.vectors))
        rotation = refined_rotation(vectors, english.vectors, seed)
    return WordVectors(source.words, vectors @ rotation), english


def _rows(
    translations: Translations, source: WordVectors, english: WordVectors
) -> dict[int, list[int]]:
    """Return the rows of the words that have a vector, and a translation with one."""
    found = {}
    for word, words in translations.items():
        rows = [row for row in map(english.row, words) if row is not None]
        if rows and (row := source.row(word)) is not None:
            found[row] = rows
    return found


def _overlap(
    translations: Translations, name: str, source: WordVectors, english: WordVectors
) -> str:
    in_source = sum(source.row(word) is not None for word in translations)
    both = len(_rows(translations, source, english))
    swapped = len(_rows(translations, english, source)) > both
    return (
        f"of the {name}'s {len(translations):,} source words, {in_source:,} are among the "
        f"{len(source):,} source vectors, and {both:,} of those have a translation among the "
        f"{len(english):,} English ones"
        + (" (are the columns or the vector files swapped? English goes second)" if swapped else "")
    )
