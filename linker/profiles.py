"""What the catalogue says about an entity, in the form that context is compared with."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache
from safetensors.numpy import load_file
from scipy.special import log_softmax

from pivotlink.alignment.unit_vectors import unit
from pivotlink.indexer.catalogue.analysis import MINOR_WORDS
from pivotlink.indexer.catalogue.type_keys import keys_of_each
from pivotlink.indexer.sources.iris import name_from_id
from pivotlink.linker.profile_words import ProfileWords
from pivotlink.linker.reading import has_taggers_model
from pivotlink.linker.types import TYPES, implied_type
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Ranking, expect_candidates
from pivotlink.textio.shipped import shipped_model
from pivotlink.textio.tokens import search_words, without_qualifier

ENTITY_TYPES = shipped_model("linker/data/entity-types.safetensors")

FUNCTION_WORDS = frozenset(MINOR_WORDS) | frozenset(
    """an as is are was were be been being has have had it its he she his her they their them this
    that these those which who whose where when while from into or but not also both other such
    than most more one two first known commonly often sometimes officially simply referred called
    after before since until between during over under about within through""".split()  # noqa: SIM905
)
_DESCRIPTION_CHARS, _DESCRIPTION_WORDS = 400, 24


class Profile(NamedTuple):
    """Words are `ProfileWords` numbers. Vectors are centred, and zero if there are no words."""

    name_words: np.ndarray
    about_words: np.ndarray  # of the description and types, without those of the name
    name_vector: np.ndarray
    about_vector: np.ndarray
    types: np.ndarray  # log chances of TYPES
    stated_type: str | None
    namesakes: int  # how many names qualify this one, if it has no qualifier itself


class TypeGuesser:
    """Tells a coarse type from the vectors of a name and a description, if they are LaBSE's."""

    def __init__(self, index: Index, is_fitted: bool = True) -> None:
        self._weights = (
            load_file(ENTITY_TYPES)["weight"] if is_fitted and has_taggers_model(index) else None
        )
        encoder = index.vectors.encoder
        # What all English text has in common, whatever the catalogue.
        self.centre = encoder.encode(
            [word.capitalize() for word in sorted(FUNCTION_WORDS)[::4]] + encoder.sample_words(40)
        ).mean(axis=0)

    def logits(self, names: np.ndarray, abouts: np.ndarray) -> np.ndarray:
        """Take centred unit vectors. The answer is all zeros where nothing can be told."""
        if self._weights is None:
            return np.zeros((len(names), len(TYPES)), np.float32)
        return np.hstack([names, abouts]) @ self._weights.T


class Profiles:
    def __init__(self, index: Index, infer_types: bool = True) -> None:
        self._catalogue, self._vectors = index.catalogue, index.vectors
        self._guesser = TypeGuesser(index, infer_types)
        self._centre = self._guesser.centre
        self.words = ProfileWords(index)
        self._known: LRUCache[int, Profile] = LRUCache(20_000)
        # Agreement is measured against these, so that merely having a description earns nothing.
        self.background = list(self.of(self._catalogue.outline.some_described).values())

    def expect(self, rankings: Sequence[Ranking]) -> None:
        """Have a server send at once what these candidates' profiles are made from."""
        expect_candidates(catalogue := self._catalogue, rankings)
        catalogue.expect_names((catalogue.labels_of(one.entities) for one in rankings), False)
        labels = (text for one in rankings for text in catalogue.field("label", one.entities))
        catalogue.expect_wordings(map(_bare_words, labels))

    def of(self, entities: Iterable[int]) -> dict[int, Profile]:
        distinct = dict.fromkeys(entities)
        found = {entity: self._known[entity] for entity in distinct if entity in self._known}
        if new := [entity for entity in distinct if entity not in found]:
            fresh = dict(zip(new, self._make(np.array(new, np.uint32)), strict=True))
            self._known.update(fresh)
            found |= fresh
        return found

    def _make(self, entities: np.ndarray) -> list[Profile]:
        catalogue, meanings = self._catalogue, self._vectors.name_meanings
        descriptions = catalogue.about(entities)
        types = catalogue.field("types", entities)
        labels = catalogue.labels_of(entities)
        said = list(map(_about_forms, types, descriptions))
        self.words.learn(form for forms in said for form in forms)
        names, abouts = [], []
        lengths = catalogue.lengths(labels)
        all_words = iter(catalogue.words_of(labels, lengths).tolist())
        for length, forms in zip(lengths.tolist(), said, strict=True):
            words = [word for word in islice(all_words, length) if word < self.words.encoded]
            names.append(self._usable(words, []))
            abouts.append(self._usable(self.words.numbers(forms) if forms else [], words))
        name_vectors = np.zeros((len(entities), len(self._centre)), np.float32)
        rows = self._vectors.meaning_rows[labels]
        encoded = rows >= 0
        name_vectors[encoded] = unit(meanings[rows[encoded]]) - self._centre
        about_vectors = name_vectors * 0
        for row, (name, about) in enumerate(zip(names, abouts, strict=True)):
            if len(name) and not encoded[row]:
                name_vectors[row] = self._sum(name)
            if len(about):
                about_vectors[row] = self._sum(about)
        name_vectors, about_vectors = unit(name_vectors), unit(about_vectors)
        stated = [implied_type(keys) for keys in keys_of_each(types)]
        chances = self._type_chances(name_vectors, about_vectors, stated)
        columns = (
            names,
            abouts,
            name_vectors,
            about_vectors,
            chances,
            stated,
            self._namesakes(labels),
        )
        return [Profile(*row) for row in zip(*columns, strict=True)]

    def _namesakes(self, labels: np.ndarray) -> list[int]:
        texts = self._catalogue.texts(labels)
        self._catalogue.expect_wordings(map(_bare_words, texts))
        return [
            len(self._catalogue.exact_names(_bare_words(text))) - 1
            if without_qualifier(text) == text or text.endswith("(disambiguation)")
            else 0
            for text in texts
        ]

    def _usable(self, words: list[int], excluded: list[int]) -> np.ndarray:
        skipped = {*excluded, *self._catalogue.minor_words.tolist()}
        kept = [word for word in dict.fromkeys(words) if word not in skipped]
        return np.array(kept[:_DESCRIPTION_WORDS], np.int64)

    def _sum(self, words: np.ndarray) -> np.ndarray:
        return (unit(self.words.meanings(words)) - self._centre).sum(axis=0)

    def _type_chances(
        self, names: np.ndarray, abouts: np.ndarray, stated: list[str | None]
    ) -> np.ndarray:
        logits = self._guesser.logits(names, abouts)
        for row, kind in enumerate(stated):
            if kind:
                logits[row] = [5.0 * (kind == other) for other in TYPES]
        return log_softmax(logits, axis=1)


def _bare_words(name: str) -> list[str]:
    return search_words(without_qualifier(name))


def _about_forms(types: list[str], description: str | None) -> list[str]:
    text = " ".join([*map(name_from_id, types[:4]), description or ""])[:_DESCRIPTION_CHARS]
    return [form for form in search_words(text) if form not in FUNCTION_WORDS]
