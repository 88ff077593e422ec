"""A user's own translations: word dictionaries, and title pairs with words induced from them."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.alignment.spelling.word_links import WordLists, english_title, link_words
from pivotlink.textio.files import FilePath
from pivotlink.textio.tokens import search_words, without_qualifier

Translations = list[tuple[tuple[str, ...], float]]

_MOST_TRANSLATIONS = 12
_LANGUAGE_IN_NAME = re.compile(r"([a-z]{2,3})(?:[-_]en|\.train)\b", re.IGNORECASE)


class Lexicon:
    """Translations of words and phrases, which are looked up folded and run together."""

    def __init__(self, pairs: Iterable[tuple[str, str]], language: str | None = None) -> None:
        self.language = language
        self._counts: dict[str, Counter[tuple[str, ...]]] = defaultdict(Counter)
        titles: list[WordLists] = []
        for source, target in pairs:
            english = english_title(target)
            words, translation = search_words(source), search_words(english)
            if not (words and translation):
                continue
            self._counts["".join(words)][tuple(translation)] += 1
            if len(words) + len(translation) > 2:
                sides = (search_words(without_qualifier(name)) for name in (source, english))
                titles.append((next(sides), next(sides)))
        self._induced: set[str] = set()
        for word, other in link_words(titles):
            if word not in self._counts:
                self._induced.add(word)
            self._counts[word][(other,)] += 1

    @classmethod
    def read(cls, path: FilePath, encoding: str | None = None) -> "Lexicon":
        """Read a file of pairs. One named like `de-en.txt` or `de.train.tsv` is for German."""
        named = _LANGUAGE_IN_NAME.match(Path(path).name)
        return cls(read_pairs(path, encoding), named[1].lower() if named else None)

    def lists(self, form: str) -> bool:
        """Tell whether the user gave this entry, and it was not induced from titles."""
        return form in self._counts and form not in self._induced

    def translate(self, form: str) -> Translations:
        """Return English wordings with their shares of the evidence, commonest first."""
        counts = self._counts.get(form)
        if not counts:
            return []
        total = counts.total()
        return [(words, count / total) for words, count in counts.most_common(_MOST_TRANSLATIONS)]


def for_language(lexicons: Sequence[Lexicon], language: str | None) -> Sequence[Lexicon]:
    """Leave out other languages' lexicons, if one of them is for this language."""
    code = re.split(r"[-_]", language.lower())[0] if language else None
    if code is None or all(lexicon.language != code for lexicon in lexicons):
        return lexicons
    return [lexicon for lexicon in lexicons if lexicon.language in (code, None)]
