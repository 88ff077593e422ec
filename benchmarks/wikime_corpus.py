"""Two synthetic Wikipedias about one hidden world, so that every right answer is known.

Words and entities are points on a sphere. An article is about an entity, and draws the words and
links that lie near it. The two languages share no word, and each draws its own articles.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

_WIDTH = 8
_FOCUS = 6.0
_NAMESAKES = 3
# How often a mention has a second word that is the entity's own, and how often it is a link.
_IN_FULL, _LINKED = 0.25, 0.75
_SENTENCES, _WORDS_IN_SENTENCE = 10, 9
_SYLLABLES = {"en": "ba be bi bo bu da de di do du", "it": "ka ke ki ko ku ma me mi mo mu"}


class World(NamedTuple):
    """`words` has each word in the foreign language and in English."""

    foreign: Path
    english: Path
    langlinks: Path
    words: list[tuple[str, str]]


def spelled(number: int, language: str) -> str:
    return "".join(_SYLLABLES[language].split()[int(digit)] for digit in f"{number:04}")


def name(entity: int, language: str) -> str:
    """Namesakes share a name; the first of them is linked to most."""
    return f"Z{spelled(entity // _NAMESAKES, language)}"


def title(entity: int, language: str) -> str:
    return f"{name(entity, language)} ({entity % _NAMESAKES + 1})"


def write_world(folder: Path, entities: int, words: int, articles: int, seed: int = 0) -> World:
    """Write both dumps and the langlinks table. One entity in ten has no English page."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(entities + words, _WIDTH))
    points /= np.linalg.norm(points, axis=1, keepdims=True)
    places, meanings = points[:entities], points[entities:]
    fame = -np.log(np.arange(entities) % _NAMESAKES + 1)
    in_english = rng.random(entities) < 0.9

    def article(number: int, language: str) -> str:
        topic = _FOCUS * places[number % entities]
        shape = (_SENTENCES, _WORDS_IN_SENTENCE)
        drawn = rng.choice(words, shape, p=softmax(meanings @ topic))
        links = rng.choice(entities, _SENTENCES, p=softmax(places @ topic + fame))
        sentences = []
        for own, entity in zip(drawn.tolist(), links.tolist(), strict=True):
            parts = [spelled(word, language) for word in own]
            written = name(entity, language)
            if rng.random() < _IN_FULL:
                written += f" Y{spelled(entity, language)}"
            if rng.random() < _LINKED and (language != "en" or in_english[entity]):
                written = f"[[{title(entity, language)}|{written}]]"
            parts.insert(rng.integers(len(parts)), written)
            sentences.append(" ".join(parts) + ".")
        return " ".join(sentences)

    for language in _SYLLABLES:
        pages = "".join(
            f"<page><title>{title(number, language)}</title><ns>0</ns><id>{number + 1}</id>"
            f"<revision><text>{article(number, language)}</text></revision></page>\n"
            for number in range(articles)
            if language != "en" or number >= entities or in_english[number]
        )
        (folder / f"{language}wiki.xml").write_text(
            f'<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="{language}">\n'
            f"{pages}</mediawiki>\n"
        )
    rows = ",".join(f"({n + 1},'en','{title(n, 'en')}')" for n in np.flatnonzero(in_english))
    langlinks = folder / "itwiki-langlinks.sql"
    langlinks.write_text(
        "CREATE TABLE `langlinks` (\n `ll_from` int,\n `ll_lang` text,\n `ll_title` text\n);\n"
        f"INSERT INTO `langlinks` VALUES {rows};\n"
    )
    pairs = [(spelled(word, "it"), spelled(word, "en")) for word in range(words)]
    return World(folder / "itwiki.xml", folder / "enwiki.xml", langlinks, pairs)
