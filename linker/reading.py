"""Reads documents once: their words, what the words mean, and which look like names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import log_softmax

from pivotlink.alignment.encoder.model import Encoder, Reading
from pivotlink.alignment.runtime import start_session
from pivotlink.indexer.catalogue.catalogue import ENTITY_KIND
from pivotlink.indexer.catalogue.lookup import hash_keys
from pivotlink.linker.documents import Document, Passage, Span, passages, without_tags
from pivotlink.linker.types import TYPES
from pivotlink.retriever.index.opening import Index, shared_encoder
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.shipped import shipped_model
from pivotlink.textio.tokens import MAX_WORD_CHARS, Word, clean, split_words

TAGGER = shipped_model("linker/data/tagger.onnx")
# The tagger reads this model's states, whichever model the index has.
TAGGER_MODEL = "sentence-transformers/LaBSE"
OUTSIDE, BEGIN, INSIDE, END, SINGLE = TAGS = range(5)
WORD_CUES = 16

_TITLES = "Mr Mrs Ms Miss Madam Sir Dr Doctor Prof Professor President Minister Chancellor Senator"
_LIKE_A_TITLE = 0.57
_LONGEST_EXACT = 8
_PASSAGES_AT_ONCE = 256


@dataclass
class ReadDocument:
    """Arrays have a row for each word, unless they say otherwise."""

    document: Document
    words: list[Word]
    bounds: np.ndarray  # [words, 2]
    meanings: np.ndarray  # [distinct words, width]
    meaning_rows: np.ndarray
    closeness: np.ndarray  # the cosine to the nearest catalogue word; 0 if that is a minor word
    exact: dict[Span, int]  # runs of words that spell a catalogue name, and its entity
    passages: list[Passage]
    passage_rows: np.ndarray
    passage_vectors: np.ndarray  # [passages, width]
    tags: np.ndarray  # log chances of TAGS
    types: np.ndarray  # log chances of TYPES

    def words_in(self, span: Span) -> Span:
        """Return the run of words that a span of characters touches."""
        first = int(self.bounds[:, 1].searchsorted(span[0], "right"))
        return first, max(first, int(self.bounds[:, 0].searchsorted(span[1])))

    def passage_at(self, span: Span) -> int:
        return int(self.passage_rows[min(self.words_in(span)[0], len(self.words) - 1)])

    def characters_of(self, run: Span) -> Span:
        return self.words[run[0]].start, self.words[run[1] - 1].end


def has_taggers_model(index: Index) -> bool:
    return index.manifest["model"].endswith(Path(TAGGER_MODEL).name)


class Reader:
    def __init__(self, retriever: Retriever) -> None:
        self._retriever, self._catalogue = retriever, retriever.index.catalogue
        self._encoder = retriever.index.vectors.encoder
        same = has_taggers_model(retriever.index)
        self.tagger_encoder: Encoder = self._encoder if same else shared_encoder(TAGGER_MODEL)
        self._smallness = 1 - np.log(len(self._catalogue.name_entities)) / 16

    def read(self, documents: Sequence[Document]) -> list[ReadDocument]:
        read = self.prepare(documents)
        for document, passage, inputs in self.tagger_inputs(read):
            tags, types = self._tagger.run(None, {"words": inputs[None]})
            document.tags[passage.words] = log_softmax(tags[0], axis=1)
            document.types[passage.words] = log_softmax(types[0], axis=1)
        return read

    def prepare(self, documents: Sequence[Document]) -> list[ReadDocument]:
        """Fill in all but the passage vectors, tags and types."""
        # Given spans may mean the tags themselves.
        documents = [
            one._replace(text=without_tags(one.text)) if one.spans is None else one
            for one in documents
        ]
        words = [split_words(document.text) for document in documents]
        written = [
            [clean(document.text[start:end])[:MAX_WORD_CHARS].capitalize() for _, start, end in own]
            for document, own in zip(documents, words, strict=True)
        ]
        nearest = self._retriever.word_meanings([text for own in written for text in own])
        closeness = {
            text: 0 if near.words[0] in self._catalogue.minor_words else near.best
            for text, near in nearest.items()
        }
        runs = (
            [w.form for w in own[a:b]] for own in words for a, b in _runs(0, len(own), len(own))
        )
        self._catalogue.expect_wordings(runs, with_first_names=True)
        read = []
        for document, own, texts in zip(documents, words, written, strict=True):
            rows = {text: row for row, text in enumerate(dict.fromkeys(texts))}
            exact = self._exact_runs(own)
            pieces = list(passages(document.text, own, exact))
            piece_rows = np.repeat(np.arange(len(pieces)), [len(piece.words) for piece in pieces])
            width = self._encoder.dimension
            read.append(
                ReadDocument(
                    document,
                    own,
                    np.array([word[1:] for word in own], np.int64).reshape(-1, 2).copy("F"),
                    np.array([nearest[text].vector for text in rows], np.float32).reshape(
                        -1, width
                    ),
                    np.array([rows[text] for text in texts], np.int64),
                    np.array([closeness[text] for text in texts], np.float32),
                    {
                        run: entity
                        for run, entity in exact.items()
                        if piece_rows[run[0]] == piece_rows[run[1] - 1]
                    },
                    pieces,
                    piece_rows,
                    np.zeros((len(pieces), width), np.float32),
                    np.zeros((len(own), len(TAGS)), np.float32),
                    np.zeros((len(own), len(TYPES)), np.float32),
                )
            )
        return read

    def tagger_inputs(
        self, read: Sequence[ReadDocument]
    ) -> Iterator[tuple[ReadDocument, Passage, np.ndarray]]:
        """Encode the passages, and yield each word's state in its passage followed by its cues."""
        cues = [self._catalogue_cues(document) for document in read]
        places = [
            (number, row) for number, one in enumerate(read) for row in range(len(one.passages))
        ]
        for start in range(0, len(places), _PASSAGES_AT_ONCE):
            batch = places[start : start + _PASSAGES_AT_ONCE]
            texts = list(dict.fromkeys(read[number].passages[row].text for number, row in batch))
            readings = self.tagger_encoder.read(texts)
            shared = self.tagger_encoder is self._encoder
            vectors = (
                [one.vector for one in readings] if shared else list(self._encoder.encode(texts))
            )
            by_text = dict(zip(texts, zip(readings, vectors, strict=True), strict=True))
            for number, row in batch:
                document, passage = read[number], read[number].passages[row]
                reading, document.passage_vectors[row] = by_text[passage.text]
                parts = [
                    _word_states(passage, reading),
                    _shapes(passage),
                    cues[number][passage.words],
                ]
                yield document, passage, np.concatenate(parts, axis=1, dtype=np.float32)

    @cached_property
    def _tagger(self) -> Any:
        return start_session(TAGGER)

    def is_title(self, read: ReadDocument, word: int) -> bool:
        """Tell whether a word, in any language, is one like `Dr` or `President`."""
        return bool((self._titles @ read.meanings[read.meaning_rows[word]]).max() > _LIKE_A_TITLE)

    @cached_property
    def _titles(self) -> np.ndarray:
        return self._encoder.encode(_TITLES.split())

    def _exact_runs(self, words: list[Word]) -> dict[Span, int]:
        forms, catalogue = [word.form for word in words], self._catalogue
        exact: dict[Span, int] = {}
        for start in range(0, len(words), 5000):
            runs = list(_runs(start, start + 5000, len(words)))
            names = catalogue.exact.first_rows(hash_keys("".join(forms[a:b]) for a, b in runs))
            places = np.flatnonzero(names >= 0)
            entities = catalogue.name_entities[names[places]]
            is_thing = catalogue.kinds[entities] == ENTITY_KIND
            found = zip(places[is_thing].tolist(), entities[is_thing].tolist(), strict=True)
            exact |= {runs[place]: entity for place, entity in found}
        return exact

    def _catalogue_cues(self, document: ReadDocument) -> np.ndarray:
        """Whether a word is, begins, continues or ends a catalogue name, and how well known."""
        cues = np.zeros((len(document.words), 11), np.float32)
        for (first, end), entity in document.exact.items():
            strength = 0.4 + self._catalogue.prominence[entity] / 10
            places = [(first, 0)] if end - first == 1 else [(first, 1), (end - 1, 2)]
            for word, column in [*places, *((word, 3) for word in range(first + 1, end - 1))]:
                cues[word, column] = max(cues[word, column], strength)
        cues[:, 4] = np.clip(4 * (document.closeness - 0.6), 0, 1)
        # A match says more, the fewer names there are to match.
        cues[:, 5:10] = cues[:, :5] * self._smallness
        cues[:, 10] = self._smallness
        return cues


def _word_states(passage: Passage, reading: Reading) -> np.ndarray:
    """Average the states of the tokens that overlap each word."""
    starts, ends = reading.offsets.T
    overlap = (starts < passage.ends[:, None]) & (ends > passage.starts[:, None])
    weights = overlap / np.maximum(overlap.sum(axis=1, keepdims=True), 1)
    return weights.astype(np.float32) @ reading.states


def _shapes(passage: Passage) -> np.ndarray:
    text, rows = passage.text, []
    has_capitals = text[1:] != text[1:].lower()
    for start, end in zip(passage.starts.tolist(), passage.ends.tolist(), strict=True):
        word, before, after = text[start:end], text[max(start - 1, 0) : start], text[end : end + 1]
        marks = (before.strip() and not before.isalnum(), after.strip() and not after.isalnum())
        rows.append(
            [
                word[:1].isupper(),
                word[:1].islower() and has_capitals,
                word.isdigit(),
                *map(bool, marks),
            ]
        )
    return np.array(rows, np.float32)


def _runs(start: int, stop: int, count: int) -> Iterator[Span]:
    """Yield the runs of a text's `count` words that begin in a range and may be a name."""
    for first in range(start, min(stop, count)):
        for end in range(first + 1, min(first + _LONGEST_EXACT, count) + 1):
            yield first, end
