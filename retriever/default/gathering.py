"""Step 1: gathers the names worth a closer look, by vectors, the lattice and exact keys."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from pivotlink.alignment.runtime import together
from pivotlink.indexer.catalogue.analysis import MAX_INITIALS, initials_key
from pivotlink.indexer.engines.query import MAX_TOP, Hits
from pivotlink.retriever.default.lattice import lattice_queries
from pivotlink.retriever.default.likeness import LIKENESS, likeness
from pivotlink.retriever.default.reading import ReadMention, wholes
from pivotlink.retriever.default.scope import Scope, permitted
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vectors import Vectors
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import romanise

NAME_SIGNALS = (*LIKENESS, "lattice", "exact", "in dictionary", "initials")

_NAMESAKES = 200
_BY_INITIALS = 20
# With a name this near by vectors, searching the neighbours of each word seldom finds a better.
_NEAR_ENOUGH = 1.56


class Effort(NamedTuple):
    """How many pivots each slot of the lattice gets, and how many names each search gives."""

    options: int
    by_lattice: int
    by_vectors: int
    by_comparing: int
    probes: int


USUAL = Effort(40, 250, 200, 60, 128)


def deep_effort(top: int) -> Effort:
    return Effort(60, min(2 * top, MAX_TOP), top, top, 256)


class Gathered(NamedTuple):
    read: ReadMention
    scope_size: int
    names: np.ndarray  # ascending
    signals: np.ndarray  # [names, NAME_SIGNALS]

    @property
    def exact(self) -> np.ndarray:
        return self.signals[:, NAME_SIGNALS.index("exact")] > 0


def gather(
    index: Index, read: Sequence[ReadMention], scope: Scope, effort: Effort
) -> list[Gathered]:
    whole, options = wholes(read), [0] * len(read)
    if scope.vectors is not None:
        near = _compared(scope.names, scope.vectors, whole, effort.by_comparing)
    else:
        share = scope.size / len(index.catalogue.name_entities)
        near, nearness = _searched(index, whole, effort, share)
        if len(scope.names):
            near[~among(near.ravel(), scope.names).reshape(near.shape)] = -1
        is_found = (nearness >= _NEAR_ENOUGH) & (effort == USUAL)
        options = np.where(is_found, 0, effort.options).tolist()
    queries = lattice_queries(index, read, options)
    depth = effort.by_lattice if scope.vectors is None else effort.by_lattice // 10
    hits = index.snapshot.search(queries, depth, scope.type_keys)
    _expect(index, read, near, hits)
    return [_joined(index, one, scope, near[row], hits[row], depth) for row, one in enumerate(read)]


def _expect(index: Index, read: Sequence[ReadMention], near: np.ndarray, hits: list[Hits]) -> None:
    """Have a server send at once what the whole batch will look at."""
    wordings: list[Sequence[str]] = [one.mention.forms for one in read]
    wordings += [words for one in read for words, _ in one.translations[-1]]
    index.catalogue.expect_wordings(wordings)
    exact = map(index.catalogue.exact_names, wordings)
    index.catalogue.expect_names(chain([near.ravel()], (own.names for own in hits), exact))


def _compared(names: np.ndarray, vectors: Vectors, whole: Vectors, count: int) -> np.ndarray:
    if len(names) <= 2 * count:
        return np.tile(names, (len(whole.terms), 1))
    meaning, terms, spelling = (own @ theirs.T for own, theirs in zip(whole, vectors, strict=True))
    sums = ((meaning + terms, count), (spelling + terms, count // 3))
    return np.hstack([names[np.argpartition(total, -most)[:, -most:]] for total, most in sums])


def _searched(
    index: Index, whole: Vectors, effort: Effort, share: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return names, filled up with -1, and how near each mention's nearest are."""
    vectors, probes = index.vectors, effort.probes
    # Vector search cannot filter, so it goes deeper where only a share of the names is wanted.
    depth = min(int(effort.by_vectors / share), MAX_TOP)
    (by_terms, terms), ((rows, meaning), (by_spelling, _)) = together(
        lambda: vectors.names_by_terms.scored(whole.terms, depth, probes),
        lambda: (
            vectors.names_by_meaning.scored(whole.meaning, depth, probes),
            vectors.names_by_spelling.scored(whole.spelling, depth * 3 // 4, probes),
        ),
    )
    rows[rows >= 0] = vectors.encoded_names[rows[rows >= 0]]
    return np.hstack([rows, by_terms, by_spelling]), np.maximum(meaning[:, 0], 0) + terms[:, 0]


def _joined(
    index: Index, read: ReadMention, scope: Scope, near: np.ndarray, hits: Hits, depth: int
) -> Gathered:
    catalogue = index.catalogue

    def allowed(names: np.ndarray) -> np.ndarray:
        return permitted(catalogue, names, read.request, scope.allowed)

    exact = np.sort(allowed(catalogue.exact_names(read.mention.forms))[: max(_NAMESAKES, depth)])
    translated = {
        name: share
        for words, share in read.translations[-1][::-1]
        for name in allowed(catalogue.exact_names(words))[:_BY_INITIALS].tolist()
    }
    initials = _by_initials(index, read)
    listed = np.array([*translated, *initials], np.int64)
    names = np.sort(np.concatenate([near[near >= 0], hits.names, exact, listed], dtype=np.int64))
    names = allowed(names[np.diff(names, prepend=-1) > 0])

    signals = np.zeros((len(NAME_SIGNALS), len(names)), np.float32)
    signals[: len(LIKENESS)] = likeness(index, read, names)
    lattice, is_exact, in_dictionary, by_initials = signals[len(LIKENESS) :]
    is_exact[:] = among(names, exact)
    kept = among(hits.names, names)
    lattice[names.searchsorted(hits.names[kept])] = hits.scores[kept] / hits.scores.max(initial=0)
    for column, values in ((in_dictionary, translated), (by_initials, initials)):
        if values:
            column[:] = [0.5 + values[name] / 2 if name in values else 0 for name in names.tolist()]
    return Gathered(read, scope.size, names, signals.T)


def _by_initials(index: Index, read: ReadMention) -> dict[int, float]:
    """The best-known names that the mention, or its English form, may abbreviate."""
    catalogue, mention = index.catalogue, read.mention
    dotted = all(len(form) == 1 for form in mention.forms)
    if not mention.text.isupper() or not (dotted or len(mention.forms) == 1):
        return {}
    acronyms, form = {}, "".join(mention.forms)
    if not form.isascii():
        (near,) = index.vectors.nearest_words(read.vectors.meaning[-1:], 2)
        acronyms = dict.fromkeys(catalogue.word_texts(near.words), 0.0)
    acronyms[romanise(form)] = 1
    return {
        name: strength
        for letters, strength in acronyms.items()
        if letters.isascii() and 2 <= len(letters) <= MAX_INITIALS
        for name in catalogue.initials.rows(initials_key(letters))[:_BY_INITIALS].tolist()
    }
