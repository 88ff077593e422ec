"""Gathers the names worth a closer look: by the lattice, by vectors and by exact keys."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pivotlink.alignment.lexicon.lexicon import Lexicon, for_language
from pivotlink.alignment.runtime import together
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.indexer.catalogue.analysis import MAX_INITIALS, initials_key
from pivotlink.indexer.catalogue.catalogue import ENTITY_KIND, REMOVED_KIND, Catalogue
from pivotlink.indexer.engines.query import MAX_TOP, Hits
from pivotlink.retriever.default.evidence import Candidates
from pivotlink.retriever.default.lattice import lattice_queries
from pivotlink.retriever.default.pivots import PivotFinder, Pivots
from pivotlink.retriever.default.units import AnalysedMention, Kind, analyse_mention
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Request
from pivotlink.textio.arrays import among
from pivotlink.textio.tokens import romanise

_RARE_TYPE = 400
_NAMESAKES = 200
_BY_INITIALS = 20
_MOST_CELLS = 2_500_000
# This many of the most useful catalogue words count as words when cutting compounds.
_COMMON_WORDS = 60_000


class Effort(NamedTuple):
    """How many words each slot of the lattice gets, and how many names each search gives."""

    options: int
    by_lattice: int
    by_vectors: int


def effort_for(top: int) -> Effort:
    """The first few places are seldom taken by a name from deep in any search."""
    if top < 30:
        return Effort(30, 250, 175)
    return Effort(45 if top <= 100 else 60, min(max(400, 2 * top), MAX_TOP), max(300, top))


class Found(NamedTuple):
    mention: AnalysedMention
    pivots: list[Pivots]
    candidates: Candidates


class CandidateFinder:
    def __init__(self, index: Index, lexicons: Sequence[Lexicon], space: WordSpace | None) -> None:
        self._index, self._lexicons = index, lexicons
        self.pivot_finder = PivotFinder(index.catalogue, index.vectors, space)
        self._common = frozenset(index.catalogue.words[:_COMMON_WORDS].to_pylist())

    def analyse(self, text: str) -> AnalysedMention:
        knows_word = self._index.vectors.encoder.knows_word
        return analyse_mention(text, lambda word: word.lower() in self._common or knows_word(word))

    def find(
        self,
        requests: Sequence[Request],
        mentions: Sequence[AnalysedMention],
        top: int,
        types: Sequence[str],
    ) -> Iterator[Found]:
        """Yield the candidates of mentions that each have at least one word."""
        catalogue, vectors = self._index.catalogue, self._index.vectors
        keys, allowed = catalogue.of_types(types) if types else ([], None)
        pivots = self._pivots(requests, mentions)
        effort = effort_for(top)
        depth, few = effort.by_vectors, np.empty(0, np.int64)
        if allowed is not None:
            # Vector search cannot filter: look at all of a rare type, and deeper for a common one.
            typed = np.flatnonzero(allowed[catalogue.name_entities])
            if len(typed) <= _RARE_TYPE:
                few = typed
            else:
                depth = min(depth * len(catalogue.name_entities) // len(typed), MAX_TOP)

        def by_lattice() -> list[Hits]:
            slots = (len(mention.slots) for mention in mentions)
            queries = lattice_queries(catalogue, zip(slots, pivots, strict=True), effort.options)
            return self._index.snapshot.search(queries, effort.by_lattice, keys)

        def by_vectors() -> tuple[np.ndarray, np.ndarray, list[np.ndarray], list[np.ndarray]]:
            meanings = self._whole_meanings(mentions, pivots)
            spellings = vectors.spelling.embed_names([mention.text for mention in mentions])
            near = vectors.names_by_meaning.search(meanings, depth)
            return meanings, spellings, near, vectors.names_by_spelling.search(spellings, depth)

        hits, near = together(by_lattice, by_vectors)
        meanings, spellings, by_meaning, by_spelling = near
        for row, mention in enumerate(mentions):
            exact = catalogue.exact_names(mention.forms)
            translated = self._translated(mention, pivots[row])
            initials = self._by_initials(mention, pivots[row])
            sources = [
                hits[row].names,
                vectors.encoded_names[by_meaning[row]],
                by_spelling[row],
                exact[: max(_NAMESAKES, top)],
                translated,
                np.array(list(initials), np.int64),
                few,
                _selected(catalogue, requests[row]),
            ]
            # Memory grows with units, slots and names together, so a very long mention gets fewer.
            room = _MOST_CELLS // (len(mention.units) * (len(mention.slots) + 32))
            if max(map(len, sources)) > room:
                sources = [
                    permitted(catalogue, part, requests[row], allowed)[:room] for part in sources
                ]
            names = np.sort(np.concatenate(sources, dtype=np.int64))
            names = permitted(
                catalogue, names[np.diff(names, prepend=-1) > 0], requests[row], allowed
            )
            found = Candidates(names, meanings[row], spellings[row], exact, translated, initials)
            yield Found(mention, pivots[row], found)

    def _pivots(
        self, requests: Sequence[Request], mentions: Sequence[AnalysedMention]
    ) -> list[list[Pivots]]:
        units = [unit for mention in mentions for unit in mention.units]
        lexicons = [
            usable
            for request, mention in zip(requests, mentions, strict=True)
            for usable in [for_language(self._lexicons, request.lang)] * len(mention.units)
        ]
        found = iter(self.pivot_finder.find(units, lexicons))
        return [list(islice(found, len(mention.units))) for mention in mentions]

    def _whole_meanings(
        self, mentions: Sequence[AnalysedMention], pivots: list[list[Pivots]]
    ) -> np.ndarray:
        wholes = [_whole(own) for own in pivots]
        # A lone word was encoded with one capital, which would spoil an acronym.
        again = {
            m.text: None
            for m, whole in zip(mentions, wholes, strict=True)
            if whole.unit.text != m.text
        }
        fresh = dict(zip(again, self._index.vectors.encoder.encode(list(again)), strict=True))
        return np.array(
            [
                fresh[mention.text]
                if mention.text in fresh or whole.meaning is None
                else whole.meaning.vector
                for mention, whole in zip(mentions, wholes, strict=True)
            ]
        )

    def _translated(self, mention: AnalysedMention, pivots: list[Pivots]) -> np.ndarray:
        """The names that a dictionary gives for the whole mention."""
        catalogue = self._index.catalogue
        names = [
            catalogue.exact_names(words)[:_BY_INITIALS] for words, _ in _whole(pivots).translations
        ]
        return np.concatenate([np.empty(0, np.int64), *names])

    def _by_initials(self, mention: AnalysedMention, pivots: list[Pivots]) -> dict[int, float]:
        """The best-known names that the mention, or its English form, may abbreviate."""
        catalogue, whole = self._index.catalogue, _whole(pivots)
        dotted = all(len(form) == 1 for form in mention.forms)
        if not (dotted or (len(mention.forms) == 1 and not mention.text[1:].islower())):
            return {}
        acronyms = {}
        if whole.meaning is not None and not whole.unit.form.isascii():
            acronyms = dict.fromkeys(catalogue.words.take(whole.meaning.words[:2]).to_pylist(), 0.5)
        if mention.text.isupper():
            acronyms[romanise(whole.unit.form)] = 1
        return {
            name: strength
            for letters, strength in acronyms.items()
            if letters.isascii() and 2 <= len(letters) <= MAX_INITIALS
            for name in catalogue.initials.rows(initials_key(letters))[:_BY_INITIALS].tolist()
        }


def permitted(
    catalogue: Catalogue, names: np.ndarray, request: Request, allowed: np.ndarray | None
) -> np.ndarray:
    """Keep the names whose entities the request, and any mask of `allowed` ones, admit."""
    entities = catalogue.name_entities[names]
    kinds = catalogue.kinds[entities]
    keep = (entities != request.without) & (
        kinds == ENTITY_KIND if request.things_only else kinds != REMOVED_KIND
    )
    if allowed is not None:
        keep &= allowed[entities]
    if request.among is not None:
        keep &= among(entities, request.among.entities)
    return names[keep]


def _selected(catalogue: Catalogue, request: Request) -> np.ndarray:
    entities = np.empty(0, np.int64) if request.among is None else request.among.entities
    return catalogue.names_of(entities[:_RARE_TYPE])


def _whole(pivots: list[Pivots]) -> Pivots:
    return next((own for own in pivots if own.unit.kind == Kind.WHOLE), pivots[0])
