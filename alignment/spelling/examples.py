"""Training examples for the spelling networks, from title pairs."""

from collections.abc import Iterable
from typing import NamedTuple

from pivotlink.textio.tokens import split_words

_MAX_TITLE_CHARS = 60


class Example(NamedTuple):
    source: tuple[str, ...]
    english: tuple[str, ...]


def title_examples(titles: Iterable[tuple[str, str]]) -> list[Example]:
    """Return whole titles, with no word alignment, as PBEL learns from them."""
    examples = (Example(*map(unsegmented_words, title)) for title in titles)
    return [
        example
        for example in dict.fromkeys(examples)
        if all(0 < len("".join(side)) <= _MAX_TITLE_CHARS for side in example)
    ]


def unsegmented_words(name: str) -> tuple[str, ...]:
    """Return folded words, keeping each run of an unspaced script whole."""
    return tuple(word.form for word in split_words(name, segment=False))
