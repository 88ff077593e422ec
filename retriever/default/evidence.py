"""What fusion sees of a mention and its candidate names.

Nothing here depends on a name's letter case, or on an entity having a description or a QID.
"""

import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from rapidfuzz.distance import Indel, Prefix
from rapidfuzz.process import cdist

from pivotlink.alignment.spelling.sounds import Sounds, coarse, sounds
from pivotlink.alignment.unit_vectors import cosines
from pivotlink.indexer.catalogue.catalogue import CATEGORY_KIND, LABEL_ROLE, LENT_ROLE, Catalogue
from pivotlink.retriever.default.pivots import Pivots
from pivotlink.retriever.default.units import AnalysedMention, Kind
from pivotlink.retriever.index.vectors import CatalogueVectors
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import clean, is_unspaced, romanise

# More of any of these never lowers a name's score.
NAME_SIGNALS = (
    "meaning",
    "spelling",
    "letters shared",
    "consonants shared",
    "consonant classes shared",
    "same words",
    "same text",
    "in dictionary",
    "initials",
    "numbers agree",
    "fame",
    "aliases",
    "is label",
    "is own name",
    "is not category",
)
NAME_CONTEXT = ("encoded", "slots", "consonants", "latin", "most fame", "size")
PAIR_SIGNALS = (
    "meaning",
    "meaning against the best",
    "encoded",
    "spelling",
    "spelling against the best",
    "same",
    "letters shared",
    "consonants shared",
    "consonant classes shared",
    "start of word shared",
    "start of unit shared",
    "dictionary",
)
UNIT_FEATURES = len(Kind) + 10
SLOT_FEATURES = 7
WORD_FEATURES = 4
MAIN, AFTER_COMMA, IN_BRACKETS, PADDING = range(4)


class Candidates(NamedTuple):
    """Name numbers, ascending, and what is already known about them and the mention."""

    names: np.ndarray
    meaning: np.ndarray
    spelling: np.ndarray
    exact: np.ndarray
    translated: np.ndarray
    initials: dict[int, float]


class Evidence(NamedTuple):
    pairs: np.ndarray  # [units, words, PAIR_SIGNALS]
    units: np.ndarray  # [units, UNIT_FEATURES]
    cover: np.ndarray  # [units, slots], 1 where a unit covers a slot
    slots: np.ndarray  # [slots, SLOT_FEATURES]
    words: np.ndarray  # [words, WORD_FEATURES], for the words of all the names
    layout: np.ndarray  # [names, longest], rows of `words`
    zones: np.ndarray  # [names, longest], MAIN to PADDING
    names: np.ndarray  # [names, NAME_SIGNALS + NAME_CONTEXT]


class EvidenceGatherer:
    def __init__(self, catalogue: Catalogue, vectors: CatalogueVectors) -> None:
        self._catalogue, self._vectors = catalogue, vectors
        self._most_prominence = float(catalogue.prominence.max())
        self._log_size = float(np.log1p(len(catalogue.name_entities)))

    def gather(self, mention: AnalysedMention, pivots: list[Pivots], found: Candidates) -> Evidence:
        words, layout, zones = self._lay_out(found.names)
        heard = self._vectors.word_sounds.take(words)
        letters, consonants = (column.to_pylist() for column in heard.columns)
        cover = np.zeros((len(pivots), len(mention.slots)), np.float32)
        for row, unit_pivots in zip(cover, pivots, strict=True):
            row[unit_pivots.unit.slots.start : unit_pivots.unit.slots.stop] = 1
        numbers = np.where(zones < PADDING, self._catalogue.word_numbers[words][layout], -1)
        return Evidence(
            self._pairs(pivots, words, letters, consonants),
            np.array([self._unit(unit_pivots) for unit_pivots in pivots], np.float32),
            cover,
            self._slots(mention, pivots),
            self._words(words, letters),
            layout,
            zones,
            self._names(
                mention, found, _numbers_agree(pivots, numbers), _joined(heard, layout, zones)
            ),
        )

    def _lay_out(self, names: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        catalogue = self._catalogue
        starts = catalogue.name_starts[names]
        lengths = catalogue.name_starts[names + 1] - starts
        places = np.arange(lengths.max())
        bounds = (catalogue.before_comma[names], catalogue.before_bracket[names], lengths)
        zones = np.array([places >= bound[:, None] for bound in bounds], np.int64).sum(axis=0)
        real = zones < PADDING
        layout = np.zeros(zones.shape, np.int64)
        found = catalogue.name_words[(starts[:, None] + places)[real]]
        words, layout[real] = np.unique(found, return_inverse=True)
        return words.astype(np.int64), layout, zones

    def _pairs(
        self, pivots: list[Pivots], words: np.ndarray, letters: list[str], consonants: list[str]
    ) -> np.ndarray:
        vectors = self._vectors
        pairs = np.zeros((len(PAIR_SIGNALS), len(pivots), len(words)), np.float32)
        meaning, meaning_gap, encoded, spelling, spelling_gap, same, *_, dictionary = pairs
        # Words are in ascending order, so those with a meaning vector come first.
        known = words[: words.searchsorted(len(vectors.word_meanings))]
        nears = {row: p.meaning for row, p in enumerate(pivots) if p.meaning is not None}
        rows = list(nears)
        close = cosines(
            vectors.word_meanings[known], np.array([n.vector for n in nears.values()])
        ).T
        best = np.array([self._best_meaning(unit_pivots) for unit_pivots in pivots])[rows]
        meaning[rows, : len(known)] = close
        gap = 2 * close - vectors.word_hubness[known] - best[:, None]
        meaning_gap[rows, : len(known)] = np.exp(4 * np.minimum(gap, 0))
        encoded[rows, : len(known)] = 1

        queries = np.array([p.spelling.vector for p in pivots])
        spelling[:] = cosines(vectors.word_spellings[words], queries).T
        gap = spelling - np.array([p.spelling.best for p in pivots])[:, None]
        spelling_gap[:] = np.exp(5 * np.minimum(gap, 0))

        own = [sounds(p.unit.form) for p in pivots]
        forms = [heard.letters for heard in own]
        pairs[6:9] = _sounds_shared(own, letters, consonants)
        start = cdist(forms, letters, scorer=Prefix.similarity)
        pairs[9] = start / np.fromiter(map(len, letters), np.float32, len(letters))
        pairs[10] = start / np.array([len(form) for form in forms], np.float32)[:, None]

        word_numbers = self._catalogue.word_numbers[words]
        for row, unit_pivots in enumerate(pivots):
            same[row] = words == unit_pivots.itself
            for word, share in unit_pivots.translated.items():
                dictionary[row, words == word] = 0.5 + share / 2
            if (number := unit_pivots.unit.number) >= 0:
                # 11 and 12 look alike to both models, and VIII and 8 do not.
                pairs[:, row, (word_numbers >= 0) & (word_numbers != number)] = 0
                pairs[:-1, row, word_numbers == number] = 1
        return np.ascontiguousarray(pairs.transpose(1, 2, 0))

    def _best_meaning(self, pivots: Pivots) -> float:
        """The top CSLS score without the unit's own hubness, which is the same for all words."""
        if pivots.meaning is None:
            return 0
        return 2 * pivots.meaning.best - float(self._vectors.word_hubness[pivots.meaning.words[0]])

    def _unit(self, pivots: Pivots) -> list[float]:
        form = pivots.unit.form
        return [
            *(kind == pivots.unit.kind for kind in Kind),
            self._best_meaning(pivots),
            pivots.spelling.best,
            *(math.log1p(len(key)) / 2 for key in sounds(form)),
            form.isascii(),
            is_unspaced(form),
            pivots.unit.number >= 0,
            bool(pivots.translations),
            pivots.itself >= 0,
            math.log(len(pivots.unit.slots)),
        ]

    def _slots(self, mention: AnalysedMention, pivots: list[Pivots]) -> np.ndarray:
        own = {
            p.unit.slots.start: p
            for p in pivots
            if len(p.unit.slots) == 1 and p.unit.kind <= Kind.PART
        }
        rows = []
        for number, slot in enumerate(mention.slots):
            unit_pivots = own[number]
            assert unit_pivots.meaning is not None
            likeliest = unit_pivots.meaning.words[:1]
            rows.append(
                [
                    math.log1p(len(romanise(slot.form))) / 2,
                    slot.in_brackets,
                    unit_pivots.unit.number >= 0,
                    unit_pivots.unit.kind == Kind.PART,
                    is_unspaced(slot.form),
                    self._catalogue.idf(likeliest)[0] / self._log_size,
                    likeliest[0] in self._catalogue.minor_words,
                ]
            )
        return np.array(rows, np.float32)

    def _words(self, words: np.ndarray, texts: list[str]) -> np.ndarray:
        columns = [
            self._catalogue.idf(words) / self._log_size,
            np.log1p(np.fromiter(map(len, texts), np.float32, len(texts))) / 2,
            self._catalogue.word_numbers[words] >= 0,
            (words[:, None] == self._catalogue.minor_words).any(axis=1),
        ]
        return np.stack(columns, axis=1, dtype=np.float32)

    def _names(
        self, mention: AnalysedMention, found: Candidates, agree: np.ndarray, keys: list[list[str]]
    ) -> np.ndarray:
        catalogue, vectors, names = self._catalogue, self._vectors, found.names
        entities, roles = catalogue.name_entities[names], catalogue.name_roles[names]
        rows = vectors.meaning_rows[names]
        encoded = rows >= 0
        meaning = np.zeros(len(names), np.float32)
        meaning[encoded] = cosines(vectors.name_meanings[rows[encoded]], found.meaning[None])[:, 0]
        spelling = cosines(vectors.name_spellings(names), found.spelling[None])[:, 0]
        exact = among(names, np.sort(found.exact))
        same_text = np.zeros(len(names), bool)
        if exact.any():
            typed = mention.text.casefold()
            texts = catalogue.texts(names[exact])
            same_text[exact] = [clean(text).casefold() == typed for text in texts]
        initials = np.zeros(len(names), np.float32)
        listed = among(names, np.sort(list(found.initials)))
        initials[listed] = [found.initials[name] for name in names[listed].tolist()]
        heard = [sounds(slot.form) for slot in mention.slots if not slot.in_brackets]
        own = Sounds(
            "".join(one.letters for one in heard), "".join(one.consonants for one in heard)
        )
        columns = [
            meaning,
            spelling,
            *(shared[0] for shared in _sounds_shared([own], *keys)),
            exact,
            same_text,
            among(names, np.sort(found.translated)),
            initials,
            agree,
            catalogue.prominence[entities] / 6,
            np.log1p(catalogue.alias_counts[entities]) / 3,
            roles == LABEL_ROLE,
            roles != LENT_ROLE,
            catalogue.kinds[entities] != CATEGORY_KIND,
            encoded,
            np.log(len(mention.slots)),
            np.log1p(len(own.consonants)) / 2,
            "".join(mention.forms).isascii(),
            self._most_prominence / 12,
            self._log_size / 12,
        ]
        table = np.empty((len(names), len(columns)), np.float32)
        for place, column in enumerate(columns):
            table[:, place] = column
        return table


def _joined(heard: pa.RecordBatch, layout: np.ndarray, zones: np.ndarray) -> list[list[str]]:
    """Run each name's letters, and its consonants, together, without what is in brackets."""
    main = zones < IN_BRACKETS
    bounds = np.concatenate([[0], main.sum(axis=1).cumsum()]).astype(np.int32)
    lists = (pa.ListArray.from_arrays(bounds, keys) for keys in heard.take(layout[main]).columns)
    return [pc.binary_join(keys, "").to_pylist() for keys in lists]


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


def _numbers_agree(pivots: list[Pivots], numbers: np.ndarray) -> np.ndarray:
    """False where the mention and the name each have a number that the other lacks."""
    own = [p.unit.number for p in pivots if p.unit.number >= 0 and p.unit.kind == Kind.WORD]
    if not own:
        return np.ones(len(numbers), bool)
    # 10,000 is also 10000.
    any_form = [p.unit.number for p in pivots if p.unit.number >= 0]
    name_has_other = ((numbers >= 0) & ~np.isin(numbers, any_form)).any(axis=1)
    name_has_all = (numbers[:, :, None] == np.array(own)).any(axis=1).all(axis=1)
    return name_has_all | ~name_has_other
