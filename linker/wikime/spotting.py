"""Finds mentions by the anchor dictionary alone, so that no pretrained encoder is needed."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from pivotlink.indexer.catalogue.lookup import Lookup, hash_keys, write_lookup
from pivotlink.linker.documents import Span, without_tags
from pivotlink.linker.wikime.anchors import Anchors
from pivotlink.retriever.retriever import MAX_MENTION_CHARS
from pivotlink.textio.tokens import split_words

_LONGEST = 8
_WORDS_AT_ONCE = 5000
# A phrase is plain if it is an anchor on under this share of the pages that have it.
_LEAST_LINKED = 0.1


class Spotter:
    def __init__(self, folder: Path, anchors: Anchors) -> None:
        self._anchors, self._plain = anchors, Lookup(folder, "plain")

    def spans(self, text: str) -> list[Span]:
        """Return anchor texts that do not overlap, in order; the longer of two wins."""
        found = [
            span
            for spans, keys in _anchor_texts(self._anchors, without_tags(text))
            for span in spans[self._plain.first_rows(keys) < 0].tolist()
        ]
        taken, chosen = np.zeros(len(text), bool), []
        for start, end in sorted(found, key=lambda span: (span[0] - span[1], span[0])):
            if not taken[start:end].any():
                taken[start:end] = True
                chosen.append((start, end))
        return sorted(chosen)


def write_plain_phrases(
    folder: Path, anchors: Anchors, pages: Iterator[tuple[str, list[int]]]
) -> None:
    """Note the anchor texts that are seldom links, from texts and the keys of their links."""
    seen: Counter[int] = Counter()
    linked: Counter[int] = Counter()
    for text, links in pages:
        seen.update({key for _, keys in _anchor_texts(anchors, text) for key in keys.tolist()})
        linked.update(set(links))
    plain = [key for key, count in seen.items() if linked[key] + 0.5 < _LEAST_LINKED * (count + 1)]
    write_lookup(folder, "plain", np.array(plain, np.uint64), np.zeros(len(plain)))


def _anchor_texts(anchors: Anchors, text: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the spans and keys of the runs of words that the mention dictionary has."""
    words = split_words(text)
    forms = [word.form for word in words]
    starts, ends = np.array([word[1:] for word in words], np.int64).reshape(-1, 2).T
    for start in range(0, len(words), _WORDS_AT_ONCE):
        for length in range(1, _LONGEST + 1):
            firsts = np.arange(start, min(start + _WORDS_AT_ONCE, len(words) - length + 1))
            keys = hash_keys("".join(forms[first : first + length]) for first in firsts.tolist())
            spans = np.column_stack([starts[firsts], ends[firsts + length - 1]])
            kept = anchors.are_mentions(keys) & (np.diff(spans)[:, 0] <= MAX_MENTION_CHARS)
            yield spans[kept], keys[kept]
