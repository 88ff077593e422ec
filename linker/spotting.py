"""Finds mentions: the tagger and the catalogue propose spans, and retrieval helps to choose."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import expit

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.linker.documents import Span
from pivotlink.linker.mentions import TextMention
from pivotlink.linker.reading import BEGIN, END, INSIDE, OUTSIDE, SINGLE, ReadDocument
from pivotlink.retriever.retriever import MAX_MENTION_CHARS
from pivotlink.textio.tokens import is_unspaced

SPAN_FEATURES = (
    "bias",
    "tagged",
    "tagged as some name",
    "cuts a name",
    "found",
    "found, several words",
    "fame",
    "exact",
    "exact, several words",
    "words",
    "small catalogue",
    "found in a small catalogue",
    "exact in a small catalogue",
    "tagged in a small catalogue",
)

_MOST_WORDS = 12
_PROPOSED, _PROPOSED_IF_EXACT = np.log(0.04), np.log(0.002)
_ACCEPTED = 0.4
# In catalogues up to these sizes a match is rare, so worth a look whatever the tagger says.
_MOST_NAMES_FOR_EXACT, _MOST_NAMES_FOR_TRANSLATED = 200_000, 20_000
_TRANSLATION_COSINE = 0.755


def propose(read: ReadDocument, catalogue: Catalogue) -> list[Span]:
    """Return spans of characters, which may overlap."""
    size = len(catalogue.name_entities)
    runs = set(_tagged_runs(read))
    runs.update(
        run
        for run in read.exact
        if size <= _MOST_NAMES_FOR_EXACT or _name_log_chance(read, run) > _PROPOSED_IF_EXACT
    )
    if size <= _MOST_NAMES_FOR_TRANSLATED:
        runs.update(_translated_runs(read))
    runs = {_without_suffix(read, run) for run in runs}
    spans = (read.characters_of(run) for run in runs if all(_is_boundary(read, at) for at in run))
    return sorted(span for span in spans if span[1] - span[0] <= MAX_MENTION_CHARS)


def span_features(
    read: ReadDocument, mentions: Sequence[TextMention], catalogue: Catalogue
) -> np.ndarray:
    small = max(0.0, 1 - np.log(len(catalogue.name_entities)) / 15)
    rows = []
    for mention in mentions:
        first, end = mention.run
        ranking, several = mention.ranking, end - first > 1
        found = float(np.clip(mention.logits[0], -6, 6)) if len(ranking.entities) else -6
        prominence = ranking.scores @ catalogue.prominence[ranking.entities] / 10
        exact = mention.run in read.exact
        tagged = max(_name_log_chance(read, mention.run), -8)
        odds = tagged - np.log1p(-min(np.exp(tagged), 0.999))
        named = np.log1p(-np.exp(read.tags[first:end, OUTSIDE]).clip(max=0.999)).mean()
        before = np.exp(read.tags[first - 1, [BEGIN, INSIDE]]).sum() if first else 0
        after = np.exp(read.tags[end, [INSIDE, END]]).sum() if end < len(read.words) else 0
        if end < len(read.words) and _without_suffix(read, (first, end + 1)) == mention.run:
            after = 0
        general = [1, odds, named, max(before, after), found, found * several, prominence, exact]
        by_size = [small * value for value in (1, found, exact, odds)]
        rows.append([*general, exact and several, np.log(end - first), *by_size])
    return np.array(rows, np.float32).reshape(-1, len(SPAN_FEATURES))


def choose(mentions: Sequence[TextMention], logits: np.ndarray) -> list[TextMention]:
    """Keep the likeliest spans that do not overlap, in the order of the text."""
    taken: set[int] = set()
    chosen = []
    for row in np.argsort(-logits, kind="stable"):
        words = range(*mentions[row].run)
        if expit(logits[row]) >= _ACCEPTED and taken.isdisjoint(words):
            taken.update(words)
            chosen.append(mentions[row])
    return sorted(chosen, key=lambda mention: mention.span)


def _name_log_chance(read: ReadDocument, run: Span) -> float:
    first, last = run[0], run[1] - 1
    if run[1] < len(read.words) and _without_suffix(read, (first, last + 2)) == run:
        return max(_chance_of_tags(read, first, last), _chance_of_tags(read, first, last + 1))
    return _chance_of_tags(read, first, last)


def _chance_of_tags(read: ReadDocument, first: int, last: int) -> float:
    """The log chance of a name's tags, tempered by length since they are far from independent."""
    if first == last:
        return float(read.tags[first, SINGLE])
    inside = read.tags[first + 1 : last, INSIDE].sum()
    return float(
        (read.tags[first, BEGIN] + inside + read.tags[last, END]) / (last - first + 1) ** 0.5
    )


def _tagged_runs(read: ReadDocument) -> Iterator[Span]:
    for first in np.flatnonzero(read.tags[:, OUTSIDE] < np.log(0.97)).tolist():
        stop = min(first + _MOST_WORDS, read.passages[read.passage_rows[first]].words.stop)
        for end in range(first + 1, stop + 1):
            if _name_log_chance(read, (first, end)) > _PROPOSED:
                yield first, end


def _translated_runs(read: ReadDocument) -> Iterator[Span]:
    """Runs that start and end with a word that translates to a catalogue word."""
    close = np.flatnonzero(read.closeness >= _TRANSLATION_COSINE).tolist()
    for place, first in enumerate(close):
        for count, last in enumerate(close[place : place + 4]):
            if last - first - count <= 1 and read.passage_rows[last] == read.passage_rows[first]:
                yield first, last + 1


def _without_suffix(read: ReadDocument, run: Span) -> Span:
    """Cut `Oslo-based` back to the catalogue's name."""
    first, end = run
    if end - first < 2 or run in read.exact or (first, end - 1) not in read.exact:
        return run
    text, last = read.document.text, read.words[end - 1]
    if (
        text[last.start - 1] != "-"
        or not text[last.start].islower()
        or text[read.words[first].start].islower()
    ):
        return run
    return first, end - 1


def _is_boundary(read: ReadDocument, at: int) -> bool:
    """A span never ends inside what is written as one word, like `YouTube` or `B52`."""
    if at in (0, len(read.words)):
        return True
    before, after = read.words[at - 1], read.words[at]
    if before.end < after.start or is_unspaced(before.form + after.form):
        return True
    has_footnote = len(before.form) > 3 and before.form.isalpha() and after.form.isdigit()
    has_particle = before.form.isascii() and after.form.isalpha() and not after.form.isascii()
    return has_footnote or has_particle
