"""Spotlight's offsets, and the XML in which its clients give the spans to link."""

import re
from bisect import bisect_left
from urllib.parse import unquote_plus
from xml.etree import ElementTree

from fastapi import HTTPException

from pivotlink.linker.documents import Document
from pivotlink.service.settings import LIMITS

# GERBIL encodes the text once more than its form does.
_IS_URL_ENCODED = re.compile(r"(?=.*?(?:%[0-9A-F]{2}|\+\w))[\w.*+%-]*", re.ASCII)


class Offsets:
    """Converts between code points and the units that the server counts in."""

    def __init__(self, text: str, units: str) -> None:
        doubles = re.finditer("[\U00010000-\U0010ffff]", text) if units == "utf-16" else ()
        self._doubles = [found.start() for found in doubles]

    def spelled(self, place: int) -> str:
        return str(place + bisect_left(self._doubles, place))

    def place(self, offset: int) -> int:
        numbers = range(len(self._doubles))
        return offset - bisect_left(numbers, offset, key=lambda n: self._doubles[n] + n)


def read_spots(xml: str, units: str) -> Document:
    """Read `<annotation text="In Oslo"><surfaceForm name="Oslo" offset="3"/></annotation>`."""
    if "<!DOCTYPE" in xml or xml.count("<") > 3 * LIMITS.spans:
        raise HTTPException(400, f"the XML may have {LIMITS.spans:,} spans, and no DTD")
    try:
        root = ElementTree.fromstring(xml.strip())
        text = root.attrib["text"]
        spots = [
            (one.attrib["name"], int(one.attrib["offset"])) for one in root.iter("surfaceForm")
        ]
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        example = '<annotation text="In Oslo"><surfaceForm name="Oslo" offset="3"/></annotation>'
        raise HTTPException(400, f"text must be like {example}: {str(error)[:200]}") from None
    if _IS_URL_ENCODED.fullmatch(text):
        text = unquote_plus(text)
    offsets, spans = Offsets(text, units), []
    for name, offset in spots:
        start = offsets.place(offset)
        fitting = [own for own in (name, unquote_plus(name)) if text.startswith(own, start)]
        if start < 0 or not fitting:
            cause = f"the text has no {name[:200]!r} at offset {offset}, counted in {units}"
            raise HTTPException(400, cause)
        spans.append((start, start + len(fitting[0])))
    return Document(text, spans=spans)
