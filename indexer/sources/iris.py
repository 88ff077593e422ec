"""One spelling for each IRI, so that dumps of different ages name the same entity."""

import re
import unicodedata
from urllib.parse import quote, unquote

RESOURCE = "http://dbpedia.org/resource/"
ONTOLOGY = "http://dbpedia.org/ontology/"
PREFIXES = {"dbr:": RESOURCE, "dbo:": ONTOLOGY}

_DBPEDIA_PAGE = re.compile(r"https?://((?:[a-z-]+\.)?dbpedia\.org/resource/)(.*)", re.DOTALL)
_NEVER_IN_IRI = (
    r"\x00-\x20\x7f-\x9f\ud800-\uf8ff\ufdd0-\ufdef\ufff0-\uffff\U000e0000-\U0010ffff"
    + "".join(f"{chr(plane << 16 | 0xFFFE)}{chr(plane << 16 | 0xFFFF)}" for plane in range(1, 14))
)
_ESCAPED_IN_TITLE = re.compile(rf'[{_NEVER_IN_IRI}"#%<>?\[\\\]^`{{|}}]')
_ESCAPED_ELSEWHERE = re.compile(rf"[{_NEVER_IN_IRI}!-,/:-@\[-^`{{|}}]")
_PLAIN_PAGE = re.compile(re.escape(RESOURCE) + r"[\w!$&'()*+,\-./:;=@~]*", re.ASCII)
_ESCAPES = re.compile(r"(?:%[0-9A-Fa-f]{2})+")


def canonical_id(text: str) -> str:
    """Return the one spelling of an IRI, with `dbr:` and `dbo:` expanded. Other ids are kept."""
    if _PLAIN_PAGE.fullmatch(text):
        return text
    if text[:4] in PREFIXES:
        text = PREFIXES[text[:4]] + text[4:]
    if page := _DBPEDIA_PAGE.match(text):
        return f"http://{page[1]}{_escaped_title(_decode(page[2]))}"
    if "%" in text and text.startswith(("http://", "https://")):
        # Outside DBpedia an escaped delimiter may differ from the delimiter, so it stays.
        return _ESCAPES.sub(lambda run: _ESCAPED_ELSEWHERE.sub(_encode, _decode(run[0])), text)
    return text


def page_iri(title: str, language: str = "en") -> str:
    """Return the DBpedia IRI of a Wikipedia page."""
    base = RESOURCE if language == "en" else f"http://{language}.dbpedia.org/resource/"
    return base + _escaped_title(title)


def other_spellings(text: str) -> list[str]:
    """Return an id's canonical spelling, and that with `dbr:` or `dbo:` if it has one."""
    iri = canonical_id(text)
    short = [prefix + iri[len(full) :] for prefix, full in PREFIXES.items() if iri.startswith(full)]
    return [iri, *short]


def name_from_id(text: str) -> str:
    """Return the name that an id spells out: `Café Nord` for `dbr:Caf%C3%A9_Nord`."""
    iri = canonical_id(text)
    if page := _DBPEDIA_PAGE.match(iri):
        name = page[2].removeprefix("Category:")
    elif iri.startswith(("http://", "https://")):
        name = re.split("[/#]", iri.rstrip("/#"))[-1]
    else:
        return text
    return unquote(name).replace("_", " ").strip() or text


def _escaped_title(title: str) -> str:
    return _ESCAPED_IN_TITLE.sub(_encode, unicodedata.normalize("NFC", title).replace(" ", "_"))


def _decode(text: str) -> str:
    return unquote(text, errors="surrogateescape")


def _encode(character: re.Match[str]) -> str:
    escaped_byte = "\udc80" <= character[0] <= "\udcff"
    return quote(character[0], safe="", errors="surrogateescape" if escaped_byte else "replace")
