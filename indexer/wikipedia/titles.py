"""Page titles as MediaWiki spells them, and what a link's prefix makes of it."""

import html
import re
import unicodedata
from collections.abc import Mapping
from enum import Enum, auto
from urllib.parse import unquote

MAX_TITLE_CHARS = 255
DISAMBIGUATION_SUFFIX = " (disambiguation)"
FILE_NAMESPACE, CATEGORY_NAMESPACE = 6, 14

# Every wiki knows these beside its own names for them.
_COMMON_NAMESPACES = (
    "media special talk user project wikipedia wp mediawiki template help portal draft module"
)
_SISTER_PROJECTS = (
    "w wikt wiktionary s wikisource q wikiquote b wikibooks n wikinews v wikiversity voy "
    "wikivoyage c commons m meta mw d wikidata species wikispecies doi arxiv iarchive"
)
_LANGUAGE_PREFIX = re.compile(r"[a-z]{2,3}(-[a-z]+)*|simple")
_MEDIA_FILE = re.compile(r"\.(jpe?g|png|svg|gif|tiff?|og[gav]|webm|webp|pdf|mid)$", re.IGNORECASE)
_NEVER_IN_TITLE = re.compile(r"[\x00-\x1f<>\[\]{|}\ufffd]")
_DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
_DATABASE = re.compile(r"([a-z]{2,3}(?:_[a-z]+)*|simple)wiki(?![a-z])")


class Place(Enum):
    """Where a link leads."""

    ARTICLE = auto()
    ELSEWHERE = auto()  # its text shows, but it names no article of this wiki
    OUT_OF_TEXT = auto()  # a picture, a category or another language's version


class Site:
    """One wiki's rules for titles."""

    def __init__(self, namespaces: Mapping[int, str] | None = None, capitalises: bool = True):
        self._capitalises = capitalises
        self._places = dict.fromkeys(_SISTER_PROJECTS.split(), Place.ELSEWHERE)
        for name in (*_COMMON_NAMESPACES.split(), "file", "image", "category"):
            self._places[name] = self._places[f"{name} talk"] = Place.ELSEWHERE
        self._places.update(dict.fromkeys(("file", "image", "category"), Place.OUT_OF_TEXT))
        for number, name in (namespaces or {}).items():
            if number:
                hidden = number in (FILE_NAMESPACE, CATEGORY_NAMESPACE)
                self._places[name.lower()] = Place.OUT_OF_TEXT if hidden else Place.ELSEWHERE

    def place(self, target: str) -> Place:
        """Tell where a link with this target leads."""
        if ":" not in target:
            return Place.ARTICLE
        target = target.replace("_", " ").strip()
        prefix, colon, _ = target.removeprefix(":").partition(":")
        if not colon:
            return Place.ARTICLE
        place = self._places.get(prefix.strip().lower())
        if place is None:
            # A dump lists neither language prefixes nor the other names of its file namespace.
            hidden = _LANGUAGE_PREFIX.fullmatch(prefix) or _MEDIA_FILE.search(target)
            place = Place.OUT_OF_TEXT if hidden else Place.ARTICLE
        return Place.ELSEWHERE if place is Place.OUT_OF_TEXT and target[0] == ":" else place

    def article(self, target: str) -> str | None:
        """Return the title of the article that a link's target names, if it names one."""
        if "%" in target or "&" in target:
            target = unescape(unquote(target))
        title = target.partition("#")[0]
        if not title.isascii():
            title = unicodedata.normalize("NFC", _DIRECTION_MARKS.sub("", title))
        if self.place(title) is not Place.ARTICLE:
            return None
        title = " ".join(title.replace("_", " ").split()).lstrip(": ")
        if not title or len(title) > MAX_TITLE_CHARS or _NEVER_IN_TITLE.search(title):
            return None
        first = title[0].title()  # unlike `upper`, leaves Georgian alone, as MediaWiki does
        return first + title[1:] if self._capitalises and len(first) == 1 else title


def unescape(text: str) -> str:
    """Decode character references. Unlike HTML, wikitext needs their semicolon: `R&reg` stays."""
    return re.sub(r"&#?\w{1,32};", lambda reference: html.unescape(reference[0]), text)


def wikipedia_language(name: str) -> str | None:
    """Return `zh-yue` for `zh_yuewiki` or `zh_yuewiki-latest-page.sql`; None for other projects."""
    database = _DATABASE.match(name)
    return database[1].replace("_", "-") if database else None
