"""The XML parts of an .xlsx file, edited by splicing so that every other byte stays as it was."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import quoteattr
from zipfile import ZipFile

_OPENING_TAG = re.compile(rb"""<(?:[^>"']|"[^"]*"|'[^']*')*+>""")
_CHUNK_BYTES = 1 << 16


class Edit(NamedTuple):
    """Puts `xml` in place of the bytes from `start` to `stop`."""

    start: int
    stop: int
    xml: str


@dataclass(slots=True)
class Element:
    prefix: str  # with its colon, for the elements that are added beside this one
    name: str
    attributes: dict[str, str]
    children: list["Element"]
    start: int
    closing: int = 0  # where its closing tag starts


class XmlPart:
    def __init__(self, archive: ZipFile, name: str, max_bytes: int = 50_000_000) -> None:
        if archive.getinfo(name).file_size > max_bytes:
            raise ValueError(f"{name} unpacks to over {max_bytes:,} bytes")
        self.name, self.content = name, archive.read(name)
        if b"\0" in self.content[:4] or b"<!DOCTYPE" in self.content:
            raise ValueError(f"{name} is in UTF-16 or has a DTD")
        self.edits: list[Edit] = []

    def find(self, *paths: str) -> Iterator[Element]:
        """Yield the elements at each `parent/name` as they end. Only these hold their children."""
        parser, found = expat.ParserCreate(), list[Element]()
        stack = [(Element("", "", {}, [], 0), False, False)]

        def enter(tag: str, attributes: dict[str, str]) -> None:
            prefix, colon, name = tag.rpartition(":")
            element = Element(prefix + colon, name, attributes, [], parser.CurrentByteIndex)
            parent, _, parent_is_kept = stack[-1]
            is_wanted = f"{parent.name}/{name}" in paths
            if parent_is_kept and not is_wanted:
                parent.children.append(element)
            stack.append((element, is_wanted, is_wanted or parent_is_kept))

        def leave(tag: str) -> None:
            element, is_wanted, _ = stack.pop()
            element.closing = parser.CurrentByteIndex
            if is_wanted:
                found.append(element)

        parser.StartElementHandler, parser.EndElementHandler = enter, leave
        for start in range(0, len(self.content), _CHUNK_BYTES):
            stop = start + _CHUNK_BYTES
            parser.Parse(self.content[start:stop], stop >= len(self.content))
            yield from found
            found.clear()

    def with_attributes(self, element: Element, **changes: object) -> Edit:
        """Rewrite an element's opening tag. An attribute set to None is left out."""
        opening = self._opening_tag(element)
        spelled = tag(element.prefix + element.name, element.attributes | changes)
        is_empty = opening[0].endswith(b"/>")
        return Edit(*opening.span(), spelled if is_empty else spelled.removesuffix("/>") + ">")

    def replaced(self, element: Element, xml: str) -> Edit:
        opening = self._opening_tag(element)
        is_empty = opening[0].endswith(b"/>")
        stop = opening.end() if is_empty else self.content.index(b">", element.closing) + 1
        return Edit(element.start, stop, xml)

    def add_children(self, element: Element, children: list[str]) -> None:
        """Lengthen a list that is not empty, and that states its `count`."""
        count = len(element.children) + len(children)
        added = Edit(element.closing, element.closing, "".join(children))
        self.edits += [self.with_attributes(element, count=count), added]

    def spliced(self, edits: Iterable[Edit]) -> Iterator[bytes | memoryview]:
        """Yield the content in pieces, with edits that come in its order."""
        content, reached = memoryview(self.content), 0
        for start, stop, xml in edits:
            yield content[reached:start]
            yield encoded(xml)
            reached = stop
        yield content[reached:]

    def _opening_tag(self, element: Element) -> re.Match[bytes]:
        opening = _OPENING_TAG.match(self.content, element.start)
        assert opening
        return opening


def related_parts(archive: ZipFile, name: str, kind: str) -> dict[str, str]:
    """Return the names of the parts of one kind that a part refers to, by the references' ids."""
    folder, file = posixpath.split(name)
    names = {own.lower(): own for own in archive.namelist()}
    if not (listing := names.get(posixpath.join(folder, "_rels", f"{file}.rels").lower())):
        return {}
    links = (
        link.attributes for link in XmlPart(archive, listing).find("Relationships/Relationship")
    )
    targets = {
        link["Id"]: posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/").lower()
        for link in links
        if link["Type"].endswith(f"/{kind}")
    }
    return {id_: names[target] for id_, target in targets.items() if target in names}


def tag(name: str, attributes: Mapping[str, object], content: str = "") -> str:
    spelled = "".join(
        f" {key}={quoteattr(str(value))}" for key, value in attributes.items() if value is not None
    )
    return f"<{name}{spelled}>{content}</{name}>" if content else f"<{name}{spelled}/>"


def encoded(xml: str) -> bytes:
    """ASCII suits whatever encoding the part declares."""
    return xml.encode("ascii", "xmlcharrefreplace")
