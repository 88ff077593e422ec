"""What the ranker sees of a mention's candidates in their document (Tsai and Roth, 4.2)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from pivotlink.alignment.unit_vectors import cosines, unit
from pivotlink.linker.mentions import TextMention
from pivotlink.linker.profiles import Profile, Profiles
from pivotlink.linker.reading import ReadDocument
from pivotlink.linker.types import TYPES
from pivotlink.retriever.index.opening import Index

# The names are the keys of stored rankers; "fame" is an entity's prominence.
ENTITY_FEATURES = (
    "retrieval",
    "retrieval, strong",
    "retrieval, weak",
    "retrieval in text",
    "retrieval in a small catalogue",
    "fame",
    "fame in text",
    "fame of a place",
    "fame of one word",
    "aliases",
    "aliases in text",
    "bare name",
    "bare name without aliases",
    "type",
    "type in text",
    "name in context",
    "description in context",
    "topic of name",
    "topic of description",
    "like other entities",
    "like one other entity",
    "other entities in name",
    "other entities in description",
    "name in their descriptions",
    "linked elsewhere",
    "linked by a longer name",
)
# From here on a feature is evidence from the document, which may only count in favour.
FIRST_OF_CONTEXT = ENTITY_FEATURES.index("type")
NONE_FEATURES = (
    "bias",
    "in text",
    "one word",
    "many rivals",
    "small catalogue",
    "in text, small catalogue",
    "fame",
    "fame in text",
    "fame of a place",
    "aliases in text",
    *TYPES,
)

_WORDS_AROUND = 30
_MENTIONS_AROUND = 10
_LIKELY_LINK = 0.35
_MOST_WORDINGS = 20
_FEWEST_TO_COMPARE = 4


class Features(NamedTuple):
    entities: np.ndarray  # [candidates, ENTITY_FEATURES]
    none: np.ndarray  # [NONE_FEATURES]


class FeatureExtractor:
    def __init__(self, index: Index, profiles: Profiles) -> None:
        self._catalogue, self._profiles, self._words = index.catalogue, profiles, profiles.words
        # From 1 at 10,000 names to 0 at a million.
        self._smallness = float(np.clip(3 - np.log10(len(index.catalogue.name_entities)) / 2, 0, 1))

    def of_document(self, read: ReadDocument, mentions: Sequence[TextMention]) -> list[Features]:
        # For each entity, the surest link to it by each wording, with the wording's length.
        elsewhere: dict[int, dict[str, tuple[float, int]]] = {}
        answered = [mention for mention in mentions if len(mention.ranking.entities)]
        for one in answered:
            wordings = elsewhere.setdefault(int(one.ranking.entities[0]), {})
            if len(wordings) < _MOST_WORDINGS:
                wordings[one.text.casefold()] = one.ranking.scores[0], _word_count(one)
        sure = [mention for mention in answered if mention.ranking.scores[0] >= _LIKELY_LINK]
        starts = np.array(sorted(mention.span[0] for mention in sure))
        sure.sort(key=lambda mention: mention.span)
        features = []
        for mention in mentions:
            place = int(starts.searchsorted(mention.span[0]))
            near = sure[max(0, place - _MENTIONS_AROUND) : place + _MENTIONS_AROUND]
            text = mention.text.casefold()
            others = {
                int(other.ranking.entities[0]): float(other.ranking.scores[0])
                for other in near
                if other.text.casefold() != text and _do_not_overlap(other, mention)
            }
            linked = np.zeros((2, len(mention.ranking.entities)))
            for row, entity in enumerate(mention.ranking.entities.tolist()):
                for wording, (chance, length) in elsewhere.get(entity, {}).items():
                    if wording != text:
                        kind = int(length > _word_count(mention))
                        linked[kind, row] = max(linked[kind, row], chance)
            features.append(self._of_mention(read, mention, others, linked))
        return features

    def _of_mention(
        self, read: ReadDocument, mention: TextMention, others: dict[int, float], linked: np.ndarray
    ) -> Features:
        first, end = mention.run
        around = read.meaning_rows[max(0, first - _WORDS_AROUND) : end + _WORDS_AROUND]
        context = read.meanings[np.setdiff1d(around, read.meaning_rows[first:end])]
        in_text, one_word = min(len(context) / 4, 1), end - first == 1
        entities, logits = mention.ranking.entities, mention.logits
        if not len(entities):
            return Features(np.empty((0, len(ENTITY_FEATURES))), np.zeros(len(NONE_FEATURES)))

        known = self._profiles.of([*entities.tolist(), *others])
        own = [known[entity] for entity in entities.tolist()]
        agreement = np.exp([profile.types + mention.types for profile in own]).sum(axis=1)
        kind = np.log(len(TYPES) * agreement + 0.1)
        place = np.exp(mention.types[TYPES.index("GPE")]) * in_text
        priors = np.array(
            [
                self._catalogue.prominence[entities] / 5,
                np.log1p(self._catalogue.alias_counts[entities]) / 3,
                np.log1p([max(profile.namesakes, 0) for profile in own]) / 2,
            ]
        )
        # Priors choose among the candidates. Only in a large catalogue does their level also say
        # how likely the name is to be there at all.
        usual = priors @ softmax(logits)
        prominence, aliases, namesakes = priors - usual[:, None]
        large = 1 - self._smallness
        none = [
            1,
            in_text,
            one_word,
            logsumexp(logits) - logits.max(),
            self._smallness,
            self._smallness * in_text,
        ]
        none += [large * usual[0] * factor for factor in (1, in_text, place)]
        none += [large * usual[1] * in_text, *(large * in_text * np.exp(mention.types))]
        columns = [
            logits,
            np.maximum(logits - 3, 0),
            np.minimum(logits + 3, 0),
            logits * in_text,
            logits * self._smallness,
            *(prominence * factor for factor in (1, in_text, place, one_word)),
            aliases,
            aliases * in_text,
            # A bare name with many qualified namesakes is often just a list of them.
            namesakes,
            priors[2] * np.exp(-3 * priors[1]) * large,
            kind,
            kind * in_text,
            *self._context_columns(read, mention, own, context),
            *self._coherence_columns(entities, own, others, known),
            *linked,
        ]
        return Features(np.array(columns).T, np.array(none))

    def _context_columns(
        self, read: ReadDocument, mention: TextMention, own: list[Profile], context: np.ndarray
    ) -> list[np.ndarray]:
        if not len(context):
            return [np.zeros(len(own))] * 4
        first, end = mention.run
        passage = read.passage_vectors[read.passage_at(mention.span)]
        # What the passage says beyond the mention itself.
        said = unit(read.meanings[read.meaning_rows[first:end]].sum(axis=0, keepdims=True))[0]
        topic = passage - said * (said @ passage)
        # If that is little, scaling it to length 1 would make a signal of noise.
        topic /= max(float(np.linalg.norm(topic)), 0.7)
        compared = own + self._profiles.background
        about_topic = np.array([profile.about_vector for profile in compared]) @ topic
        name_topic = np.array([profile.name_vector for profile in own]) @ topic
        about_words = self._translated_in([profile.about_words for profile in compared], context)
        return [
            self._translated_in([profile.name_words for profile in own], context),
            self._above_background(own, about_words),
            5 * (name_topic - name_topic.mean()),
            5 * self._above_background(own, about_topic),
        ]

    def _coherence_columns(
        self,
        entities: np.ndarray,
        own: list[Profile],
        others: dict[int, float],
        known: dict[int, Profile],
    ) -> list[np.ndarray]:
        if not others:
            return [np.zeros(len(own))] * 5
        theirs, chances = [known[entity] for entity in others], np.array(list(others.values()))
        alike = np.array([p.name_vector for p in own]) @ np.array([p.name_vector for p in theirs]).T
        # Being one of the other entities is a feature of its own.
        alike = alike * chances * (entities[:, None] != np.array(list(others)))
        alike -= alike.mean(axis=0)
        their_names = np.concatenate([profile.name_words for profile in theirs])
        their_abouts = np.concatenate([profile.about_words for profile in theirs])
        # Words that most candidates share are the mention's own, and tell nothing.
        names = [profile.name_words for profile in own]
        words, counts = np.unique(np.concatenate(names), return_counts=True)
        shared = words[counts > max(1, len(own) // 3)]
        compared = [profile.about_words for profile in own + self._profiles.background]
        return [
            5 * alike.sum(axis=1) / chances.sum(),
            3 * alike.max(axis=1),
            self._shared_words(names, np.setdiff1d(their_names, shared)),
            self._above_background(own, self._shared_words(compared, their_names)),
            self._shared_words(names, np.setdiff1d(their_abouts, shared)),
        ]

    def _translated_in(self, lists: list[np.ndarray], context: np.ndarray) -> np.ndarray:
        """How many of each list's English words have a translation in the context."""
        words, which = np.unique(np.concatenate(lists), return_inverse=True)
        nearest = cosines(self._words.meanings(words), context).max(axis=1)
        evidence = np.clip(4 * (nearest - self._words.hubness(words)), 0, 1) ** 2
        return _log_sum_of_each(lists, (evidence * self._words.weights(words))[which])

    def _shared_words(self, lists: list[np.ndarray], wanted: np.ndarray) -> np.ndarray:
        words = np.concatenate(lists)
        return _log_sum_of_each(lists, np.isin(words, wanted) * self._words.weights(words))

    def _above_background(self, own: list[Profile], values: np.ndarray) -> np.ndarray:
        """Take off what an unrelated description gets; no description gets zero."""
        usual = values[len(own) :].sum() / max(len(values) - len(own), _FEWEST_TO_COMPARE)
        return (values[: len(own)] - usual) * [len(profile.about_words) > 0 for profile in own]


def _log_sum_of_each(lists: list[np.ndarray], values: np.ndarray) -> np.ndarray:
    owners = np.repeat(np.arange(len(lists)), [len(words) for words in lists])
    return np.log1p(np.bincount(owners, values, len(lists)))


def _do_not_overlap(one: TextMention, other: TextMention) -> bool:
    return one.span[1] <= other.span[0] or other.span[1] <= one.span[0]


def _word_count(mention: TextMention) -> int:
    return mention.run[1] - mention.run[0]
