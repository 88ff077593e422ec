"""Phonetic keys: what is left of a word when scripts' differing habits are taken away.

Indexes store `consonants`, so a change to it needs a new index format.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from pivotlink.textio.tokens import romanise

# After this step c stands for the first sound of "chess" and x for that of "ship".
_SPELLINGS = {"tch": "c", "sch": "x", "ch": "c", "sh": "x", "ph": "f", "x": "ks", "q": "k"}
_SPELLING = re.compile(
    r"tch|sch|ch|sh|ph|x|q|c(?=[eiy])()|c|(?<=.)ti(?=on)|(?<=[aeiou])w(?![aeiou])"
)
_VOWELS = str.maketrans("wf", "vp", "aeiouyh")
_DOUBLED = re.compile(r"([a-z])\1+")
# Many scripts do not write voicing, or have one letter for l and r.
_CLASSES = str.maketrans("bvdgcjxzml", "pptkssssnr")


class Sounds(NamedTuple):
    letters: str
    consonants: str


@lru_cache(maxsize=1 << 12)
def sounds(word: str) -> Sounds:
    """Return a folded word's romanisation and its consonants."""
    letters = romanise(word) or "_"
    # Romanisers write a bare c for the sound of ch.
    spelled = letters if word.isascii() else letters.replace("ch", "c").replace("c", "ch")
    return Sounds(letters, _DOUBLED.sub(r"\1", _SPELLING.sub(_respell, spelled).translate(_VOWELS)))


def coarse(keys: list[str]) -> list[str]:
    """Merge the consonants that are commonly confused, in each of the keys."""
    return " ".join(keys).translate(_CLASSES).split(" ")


def _respell(found: re.Match[str]) -> str:
    if found[0] == "c":
        return "k" if found[1] is None else "s"
    return _SPELLINGS.get(found[0], "x" if found[0] == "ti" else "")
