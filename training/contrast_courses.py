"""Small catalogues that list a name with one word changed: left for right, import for export.

Such words are found where they alone tell two entities of one catalogue apart.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Prefix

from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.retriever.index.opening import Index
from training.catalogues import list_index
from training.concept_courses import is_for_decider
from training.courses import Course
from training.made_mentions import Labelled, some
from training.splits import CONCEPT_CATALOGUES, catalogue_pairs, taught_catalogues, train_titles
from training.step import SEED

Contrasts = dict[str, Counter[str]]

_SIZES = [3, 3, 5, 8, 12, 20, 40, 80, 160, 320]
_MOST_IN_A_SET = 6  # of words that fill one gap; longer lists are of unrelated things
_MOST_OPPOSITES = 3
_ROUNDS = 3
_BEST_KNOWN = 150_000


def opposites(data: Path, full: Index) -> list[tuple[str, str]]:
    """Return the pairs of words of which each is among the commonest to take the other's place."""
    commonest = {
        word: [other for other, weight in own.most_common(_MOST_OPPOSITES) if weight >= 3**2]
        for word, own in _contrasts(_concepts(data), full).items()
    }
    pairs = ((word, other) for word, own in commonest.items() for other in own if word < other)
    mutual = (pair for pair in pairs if pair[0] in commonest.get(pair[1], ()))
    plain = {(one.removesuffix("'s"), other.removesuffix("'s")) for one, other in mutual}
    return sorted(pair for pair in plain if "".join(pair).isalpha() and "".join(pair).isascii())


def contrast_courses(data: Path, full: Index) -> Iterator[Course]:
    rng, concepts = random.Random(SEED), _concepts(data)
    contrasts = _contrasts(concepts, full)
    titles = [
        (title, english_title(gold))
        for pairs in train_titles(data, held_out=True).values()
        for title, gold in pairs
    ]
    unseen = [[pair for pair in pairs if is_for_decider(pair[1])] for pairs in concepts]
    for pairs in (titles, titles, *unseen) * _ROUNDS:
        yield from _courses(pairs, contrasts, rng)


def _concepts(data: Path) -> list[Labelled]:
    taught = (name for name in taught_catalogues() if name in CONCEPT_CATALOGUES)
    return [catalogue_pairs(data, name) for name in taught]


def _contrasts(concepts: list[Labelled], full: Index) -> Contrasts:
    """Give each word those that take its place, weighted by the square of how often they do."""
    counts: Counter[tuple[str, str]] = Counter()
    best_known = np.arange(min(_BEST_KNOWN, len(full.catalogue.entities)))
    known = full.catalogue.field("label", best_known)
    for labels in (known, *({label for _, label in pairs} for pairs in concepts)):
        gaps = defaultdict(set)
        for words in (label.lower().split() for label in labels):
            for place, word in enumerate(words if len(words) > 1 else ()):
                gaps[(*words[:place], "", *words[place + 1 :])].add(word)
        for fillers in gaps.values():
            if len(fillers) <= _MOST_IN_A_SET:
                counts.update(permutations(fillers, 2))
    contrasts: Contrasts = defaultdict(Counter)
    for (word, other), count in sorted(counts.items()):
        is_inflection = Prefix.similarity(word, other) >= min(len(word), len(other)) - 1
        if count > 1 and min(len(word), len(other)) > 2 and not is_inflection:
            contrasts[word][other] = count**2
    return dict(contrasts)


def _courses(pairs: Labelled, contrasts: Contrasts, rng: random.Random) -> Iterator[Course]:
    mentions = defaultdict(list)
    for text, label in pairs:
        if 1 < len(words := label.lower().split()) <= 5 and contrasts.keys() & words:
            mentions[label].append(text)
    labels = sorted(mentions)
    # The words that most often take each other's place are the plainest opposites.
    strengths = [
        max(weight for *_, weight in _changes(label, contrasts)) ** 0.3 for label in labels
    ]
    for size in _SIZES:
        rows, asked = [], []
        for label in dict.fromkeys(rng.choices(labels, strengths, k=size)):
            other = _changed(label, contrasts, rng)
            rows += rng.choices([[label], [other], [label, other]], [4, 5, 1])[0]
            texts = some(mentions[label], 1 + 30 // size, rng) + [label] * (rng.random() < 0.2)
            asked += [(text, label) for text in texts]
        yield Course(list_index(rows), asked, 0)


def _changes(label: str, contrasts: Contrasts) -> list[tuple[int, str, int]]:
    return [
        (place, other, weight)
        for place, word in enumerate(label.lower().split())
        for other, weight in contrasts.get(word, Counter()).items()
    ]


def _changed(label: str, contrasts: Contrasts, rng: random.Random) -> str:
    words, options = label.split(), _changes(label, contrasts)
    ((place, other, _),) = rng.choices(options, [weight for *_, weight in options])
    words[place] = other.capitalize() if words[place][0].isupper() else other
    return " ".join(words)
