"""What the decider sees of a mention and its finalists: every unit against every word."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.process import cdist

from pivotlink.alignment.spelling.sounds import Sounds, coarse, sounds
from pivotlink.alignment.unit_vectors import unit as normalised
from pivotlink.retriever.default import narrowing
from pivotlink.retriever.default.reading import ReadMention
from pivotlink.retriever.default.units import Kind
from pivotlink.retriever.index.opening import Index
from pivotlink.textio.tokens import is_unspaced

PAIR_SIGNALS = (
    *("meaning", "meaning against English", "encoded"),
    *("terms", "terms against English", "terms of the word found", "terms of the unit found"),
    *("spelling", "letters", "consonants", "consonant classes", "start of word", "start of unit"),
    *("same", "dictionary"),
)
NAME_COLUMNS = (
    *narrowing.COLUMNS,
    *("letters", "consonants", "consonant classes", "numbers agree"),
    *("English meaning", "English terms", "mention's consonants"),
)
UNIT_FEATURES = len(Kind) + 13
WORD_FEATURES = 7
MAIN, AFTER_COMMA, IN_BRACKETS, PADDING = range(4)

_ONE_OF_KINDS = np.eye(len(Kind)).tolist()
_ALIKE_AS_NUMBERS = slice(PAIR_SIGNALS.index("same"))


class Evidence(NamedTuple):
    """In a batch, each has a first axis for the mentions, and is filled up by `stacked`."""

    pairs: np.ndarray  # [units, words, PAIR_SIGNALS], for the words of all the names
    units: np.ndarray  # [units, UNIT_FEATURES]
    unit_terms: np.ndarray  # [units, width], which tell what sort of word each is
    cover: np.ndarray  # [units, slots]: 1 where a unit covers a slot, and 2 if it is that slot
    words: np.ndarray  # [words, WORD_FEATURES]
    word_terms: np.ndarray  # [words, width]
    layout: np.ndarray  # [names, longest], rows of `words`
    zones: np.ndarray  # [names, longest], MAIN to PADDING
    names: np.ndarray  # [names, NAME_COLUMNS]


def evidence_of(
    index: Index, read: ReadMention, names: np.ndarray, described: np.ndarray
) -> tuple[Evidence, np.ndarray]:
    """Return the evidence on some names, given their rows from narrowing, and their words."""
    catalogue, units = index.catalogue, read.mention.units
    words, layout, zones = _lay_out(index, names)
    letters, consonants = index.vectors.sounds_of(words)
    heard = [sounds(unit.form) for unit in units]
    theirs, own = index.vectors.of_words(words), read.vectors
    unit_lengths, word_lengths = (
        np.sqrt(np.vecdot(terms, terms)) + 1e-6 for terms in (own.terms, theirs.terms)
    )
    unit_terms, word_terms = own.terms / unit_lengths[:, None], theirs.terms / word_lengths[:, None]
    word_letters = np.fromiter(map(len, letters), np.float32, len(letters))
    is_encoded, numbers = words < len(index.vectors.word_meanings), catalogue.word_numbers[words]

    pairs = np.zeros((len(PAIR_SIGNALS), len(units), len(words)), np.float32)
    signal = dict(zip(PAIR_SIGNALS, pairs, strict=True))
    signal["encoded"][:] = np.outer([bool(unit.text) for unit in units], is_encoded)
    signal["meaning"][:] = own.meaning @ normalised(theirs.meaning).T
    signal["terms"][:] = unit_terms @ word_terms.T
    signal["spelling"][:] = own.spelling @ normalised(theirs.spelling).T
    for space, best in zip(("meaning", "terms"), read.english.T, strict=True):
        gap = np.minimum(signal[space] - best[:, None], 0.1)
        signal[f"{space} against English"][:] = np.exp(5 * gap)
    signal["meaning against English"] *= signal["encoded"]
    # A compound's vector is about the sum of its parts', so each part is found in it once.
    ratios = unit_lengths[:, None] / word_lengths
    signal["terms of the word found"][:] = (signal["terms"] * ratios).clip(0, 1.5)
    signal["terms of the unit found"][:] = (signal["terms"] / ratios).clip(0, 1.5)
    shared = _sounds_shared(heard, letters, consonants)
    signal["letters"][:], signal["consonants"][:], signal["consonant classes"][:] = shared
    start = cdist([one.letters for one in heard], letters, scorer=Prefix.similarity)
    signal["start of word"][:] = start / word_letters
    signal["start of unit"][:] = start / np.array([[len(one.letters)] for one in heard])
    signal["same"][:] = read.itself[:, None] == words

    cover = np.zeros((len(units), len(read.mention.slots)), np.float32)
    for row, unit in enumerate(units):
        is_slot = len(unit.slots) == 1 and unit.kind <= Kind.PART
        cover[row, unit.slots.start : unit.slots.stop] = 1 + is_slot
        for word, share in read.translated[row].items():
            signal["dictionary"][row, words == word] = 0.5 + share / 2
        if unit.number >= 0:
            # 11 and 12 look alike to every model, and VIII and 8 do not.
            pairs[:, row, (numbers >= 0) & (numbers != unit.number)] = 0
            pairs[_ALIKE_AS_NUMBERS, row, numbers == unit.number] = 1

    word_features = [
        catalogue.idf(words) / math.log1p(len(catalogue.name_entities) + 1),
        np.log1p(word_letters) / 2,
        np.log1p(word_lengths),
        numbers >= 0,
        (words[:, None] == catalogue.minor_words).any(axis=1),
        is_encoded,
        index.vectors.word_hubness.take(words, mode="clip") * is_encoded,
    ]
    main = [
        row[:count]
        for row, count in zip(
            layout.tolist(), (zones < IN_BRACKETS).sum(axis=1).tolist(), strict=True
        )
    ]
    slots = [sounds(slot.form) for slot in read.mention.slots if not slot.in_brackets]
    whole = Sounds("".join(one.letters for one in slots), "".join(one.consonants for one in slots))
    joined = (
        ["".join([keys[word] for word in row]) for row in main] for keys in (letters, consonants)
    )
    table = np.empty((len(names), len(NAME_COLUMNS)), np.float32)
    table[:, : described.shape[1]] = described
    table[:, described.shape[1] : -4] = np.concatenate(_sounds_shared([whole], *joined)).T
    table[:, -4] = _numbers_agree(read, np.where(zones < PADDING, numbers[layout], -1))
    table[:, -3:] = [*read.english[-1], math.log1p(len(whole.consonants)) / 2]
    evidence = Evidence(
        pairs.transpose(1, 2, 0),
        _unit_features(read, heard, unit_lengths),
        unit_terms,
        cover,
        np.array(word_features, np.float32).T,
        word_terms,
        layout,
        zones,
        table,
    )
    return evidence, words


def stacked(batch: Sequence[Evidence]) -> Evidence:
    """Fill each array up to the largest of its kind, with what counts for nothing."""
    fields = []
    for name, arrays in zip(Evidence._fields, zip(*batch, strict=True), strict=True):
        shape = map(max, zip(*(array.shape for array in arrays), strict=True))
        kind = np.int64 if name in ("layout", "zones") else np.float32
        fields.append(np.full((len(arrays), *shape), PADDING * (name == "zones"), kind))
        for target, array in zip(fields[-1], arrays, strict=True):
            target[tuple(map(slice, array.shape))] = array
    return Evidence(*fields)


def _lay_out(index: Index, names: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    catalogue = index.catalogue
    lengths = catalogue.lengths(names)
    places = np.arange(lengths.max())
    bounds = np.array([catalogue.before_comma[names], catalogue.before_bracket[names], lengths])
    zones = (places >= bounds[:, :, None]).sum(axis=0)
    real = zones < PADDING
    found = catalogue.words_of(names, lengths)
    words = np.array(sorted(set(found.tolist())))
    layout = np.zeros(zones.shape, np.int64)
    layout[real] = words.searchsorted(found)
    return words, layout, zones


def _unit_features(read: ReadMention, heard: list[Sounds], lengths: np.ndarray) -> np.ndarray:
    rows = [
        [
            *_ONE_OF_KINDS[unit.kind],
            math.log1p(len(own.letters)) / 2,
            math.log1p(len(own.consonants)) / 2,
            unit.form.isascii(),
            is_unspaced(unit.form),
            unit.number >= 0,
            bool(translations),
            bool(unit.text),
            unit.text[:1].isupper(),
            read.mention.slots[unit.slots.start].in_brackets,
            math.log(len(unit.slots)),
        ]
        for unit, own, translations in zip(
            read.mention.units, heard, read.translations, strict=True
        )
    ]
    return np.hstack([rows, read.english, np.log1p(lengths)[:, None]], dtype=np.float32)


def _sounds_shared(
    own: list[Sounds], letters: list[str], consonants: list[str]
) -> list[np.ndarray]:
    """Return [own, others] edit similarities by letters, consonants and classes of consonants."""
    own_consonants = [one.consonants for one in own]
    sides = [
        ([one.letters for one in own], letters),
        (own_consonants, consonants),
        (coarse(own_consonants), coarse(consonants)),
    ]
    # Cubed, since one slip in a short key is already a lot.
    return [cdist(*pair, scorer=Indel.normalized_similarity) ** 3 for pair in sides]


def _numbers_agree(read: ReadMention, numbers: np.ndarray) -> np.ndarray | bool:
    """False where the mention and the name each have a number that the other lacks."""
    numbered = [unit for unit in read.mention.units if unit.number >= 0]
    if not (own := [unit.number for unit in numbered if unit.kind == Kind.WORD]):
        return True
    # 10,000 is also 10000.
    name_has_other = ((numbers >= 0) & ~np.isin(numbers, [u.number for u in numbered])).any(axis=1)
    name_has_all = (numbers[:, :, None] == np.array(own)).any(axis=1).all(axis=1)
    return name_has_all | ~name_has_other
