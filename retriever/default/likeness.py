"""A quick look at hundreds of names: how like the mention each is, whole and word by word."""

import numpy as np
from scipy.sparse import csr_array

from pivotlink.alignment.unit_vectors import cosines, unit
from pivotlink.retriever.default.reading import ReadMention
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.index.vectors import head_words

_WAYS = ("translated", "transliterated", "matched")
COVERAGE = tuple(f"{side} {way}" for side in ("name", "mention") for way in _WAYS)
LIKENESS = ("meaning", "terms", "spelling", "encoded", "terms length", *COVERAGE)


def likeness(index: Index, read: ReadMention, names: np.ndarray) -> np.ndarray:
    """Return [LIKENESS, names]."""
    found = np.zeros((len(LIKENESS), len(names)), np.float32)
    if not len(names):
        return found
    vectors = index.vectors
    flat, bounds = head_words(index.catalogue, names)
    words, columns = np.unique(flat, return_inverse=True)
    theirs = vectors.of_words(words)
    own = read.vectors._replace(terms=unit(read.vectors.terms))
    member = csr_array((np.ones(len(flat), np.float32), columns, bounds), (len(names), len(words)))
    meanings, terms = vectors.meanings_of(names), member @ theirs.terms
    for row, whole in enumerate((meanings, terms, member @ theirs.spelling)):
        found[row] = cosines(whole, own[row][-1:])[:, 0]
    encoded, terms_length = found[len(own) : -len(COVERAGE)]
    of_name, of_mention = np.split(found[-len(COVERAGE) :], 2)
    encoded[:] = vectors.meaning_rows[names] >= 0
    terms_length[:] = np.log1p(np.sqrt(np.vecdot(terms, terms)))

    meaning, terms, spelling = (cosines(*pair).T for pair in zip(theirs, own, strict=True))
    close = np.stack([np.where(meaning == 0, terms, (meaning + terms) / 2), (spelling + terms) / 2])
    matches = close.clip(0) * np.exp(3 * (close - close.max(axis=2, keepdims=True)))
    matches = np.concatenate([matches, matches.max(axis=0, keepdims=True)])
    weights = np.sqrt(np.vecdot(theirs.terms, theirs.terms)) + 1e-3
    of_name[:] = (member @ (matches.max(axis=1) * weights).T).T / (member @ weights)

    slots = np.zeros((len(read.mention.slots), len(_WAYS), len(words)), np.float32)
    for row, piece in enumerate(read.mention.units):
        covered = slots[piece.slots.start : piece.slots.stop]
        np.maximum(covered, matches[:, row] / len(piece.slots) ** 0.25, out=covered)
    lengths = np.array([len(slot.form) for slot in read.mention.slots], np.float32)
    in_names = np.maximum.reduceat(slots[:, :, columns], bounds[:-1], axis=2)
    of_mention[:] = np.tensordot(lengths / lengths.sum(), in_names, 1)
    return found
