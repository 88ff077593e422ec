"""Examples for the shipped spelling networks: linked words, and mistyped names."""

import random
import string
from collections.abc import Iterable
from pathlib import Path

from pivotlink.alignment.spelling.examples import Example, unsegmented_words
from pivotlink.alignment.spelling.word_links import WordLists, english_title, link_words
from pivotlink.textio.tokens import without_qualifier
from training.splits import train_titles
from training.step import SEED

_MAX_WORD_CHARS = 24
_MAX_WORDS = 6
# Large languages are cut and small ones repeated, so that no script drowns the others.
_MOST_LATIN, _MOST, _FEWEST = 15_000, 110_000, 40_000
_LATIN = {"de", "es", "fr", "it", "nl", "pt", "ro", "tl"}


def mined(data: Path) -> dict[str, list[Example]]:
    return {
        language: mine_examples((title, english_title(gold)) for title, gold in titles)
        for language, titles in train_titles(data).items()
    }


def balanced(by_language: dict[str, list[Example]]) -> list[Example]:
    rng = random.Random(SEED)
    examples = []
    for language, rows in by_language.items():
        if language in _LATIN:
            examples += rng.sample(rows, min(len(rows), _MOST_LATIN))
        else:
            examples += rng.sample(rows, min(len(rows), _MOST)) * min(4, _FEWEST // len(rows) + 1)
    return examples + respelled(examples, len(examples) // 15, rng)


def mine_examples(titles: Iterable[tuple[str, str]]) -> list[Example]:
    """Return one language's linked words, and its whole names unless it is written in Latin."""
    pairs: list[WordLists] = []
    for title in titles:
        source, english = (unsegmented_words(without_qualifier(name)) for name in title)
        if source and english and source != english:
            pairs.append((source, english))
    examples = [Example((word,), (other,)) for word, other in link_words(pairs) if word != other]
    examples += [
        Example(tuple(source), tuple(english))
        for source, english in pairs
        if not "".join(source).isascii() and max(len(source), len(english)) <= _MAX_WORDS
    ]
    return [
        example
        for example in dict.fromkeys(examples)
        if max(map(len, example.source + example.english)) <= _MAX_WORD_CHARS
    ]


def respelled(examples: list[Example], count: int, rng: random.Random) -> list[Example]:
    """Return English names paired with themselves mistyped, or run together as one word."""
    made = []
    for example in rng.choices(examples, k=count):
        joined = "".join(example.english)
        if len(joined) > _MAX_WORD_CHARS or len(joined) < 5:
            continue
        made.append(
            Example(
                (joined if len(example.english) > 1 else mistype(joined, rng),), example.english
            )
        )
    return made


def mistype(word: str, rng: random.Random) -> str:
    """Drop, double, replace or swap one letter of a word of three or more."""
    place = rng.randrange(1, len(word) - 1)
    letter, following = word[place], word[place + 1]
    slips = ["", letter * 2, rng.choice(string.ascii_lowercase)]
    slip = rng.choice([*(slip + following for slip in slips), following + letter])
    return word[:place] + slip + word[place + 2 :]
