"""MediaWiki's XML export format, of any schema from 0.3 on, read as a stream by expat."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from pivotlink.indexer.wikipedia.titles import Place, Site, wikipedia_language
from pivotlink.indexer.wikipedia.truncation import ended_early
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, open_bytes
from pivotlink.textio.unpacking import BrokenFileError

MAX_PAGE_BYTES = 32_000_000  # Wikipedia allows 2 MB of wikitext
MAX_DEPTH = 100
MAX_RATIO = 10_000  # a page's revisions are nearly the same, so its history packs very well
BLOCK_BYTES = 1 << 16

_WIKIPEDIA_ADDRESS = re.compile(r"(?:https?:)?//([a-z-]+)\.wikipedia\.org/")
_REDIRECT = re.compile(r"\s*#(\w+)\s*:?\s*\[\[([^\]|\n]+)")


class RawPage(NamedTuple):
    """A page of the main namespace, in its last revision."""

    id: int
    title: str
    redirect: str | None
    wikitext: str


class Export:
    """One pass over an XML dump. `site` and `language` hold once the first page has begun."""

    def __init__(self, path: FilePath) -> None:
        self.site = Site()
        self.language: str | None = None
        self._path = path
        self._parser = expat.ParserCreate()
        self._parser.buffer_text = True
        self._parser.StartDoctypeDeclHandler = self._refuse_doctype
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = self._end
        self._characters: list[str] = []
        self._parser.CharacterDataHandler = self._characters.append
        self._depth = 0
        self._fields: dict[str, str] = {}
        self._attributes: dict[str, str] = {}
        self._namespaces: dict[int, str] = {}
        self._ready: list[RawPage] = []
        self._pages_begun = False
        self._last_read = "no whole page"
        self._unfinished_bytes = 0

    def read_header(self) -> None:
        """Read only as far as the first page."""
        for _ in self._feed(keep_partial=False):
            if self._pages_begun:
                return

    def pages(self, keep_partial: bool) -> Iterator[RawPage]:
        """Yield articles and the redirects to articles."""
        for _ in self._feed(keep_partial):
            yield from self._ready
            self._ready.clear()

    def _feed(self, keep_partial: bool) -> Iterator[None]:
        for block in self._blocks():
            self._unfinished_bytes += len(block)
            if self._unfinished_bytes > MAX_PAGE_BYTES:
                self._refuse(f"a page takes more than {MAX_PAGE_BYTES:,} bytes")
            try:
                self._parser.Parse(block)
            except expat.ExpatError as error:
                self._refuse(f"not valid XML ({expat.ErrorString(error.code)})")
            except (LookupError, ValueError) as error:  # how expat rejects a declared encoding
                self._refuse(f"not readable as XML ({error})")
            yield
        try:
            self._parser.Parse(b"", True)
        except expat.ExpatError:
            if not self._depth:
                self._refuse("not a whole MediaWiki XML dump")
            ended_early(self._path, self._parser.CurrentLineNumber, self._last_read, keep_partial)
        yield

    def _blocks(self) -> Iterator[bytes]:
        """Yield the content as far as it can be unpacked."""
        try:
            with open_bytes(self._path, MAX_RATIO) as stream:
                # `read` would lose what it had gathered when it met the break.
                while block := stream.read1(BLOCK_BYTES):
                    yield block
        except BrokenFileError:
            if not self._depth:
                raise

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._depth += 1
        self._characters.clear()
        self._attributes = attributes
        if self._depth == 1:
            if name != "mediawiki":
                self._refuse(f"not a MediaWiki XML dump: it opens with <{name[:40]}>")
            self.language = attributes.get("xml:lang", "").lower() or None
        elif name == "page":
            self._pages_begun = True
            self._fields = {}
        elif self._depth > MAX_DEPTH:
            self._refuse(f"elements are nested over {MAX_DEPTH} deep")

    def _end(self, name: str) -> None:
        if name == "redirect":
            self._fields[name] = self._attributes.get("title", "")
        elif name == "text" or (self._depth == 3 and name != "revision"):
            self._fields[name] = "".join(self._characters)
        elif name == "revision":
            self._unfinished_bytes = 0
        elif name == "page":
            self._unfinished_bytes = 0
            self._end_page(self._fields)
        elif name == "namespace":
            key = self._number(self._attributes.get("key", ""), "a namespace's key")
            self._namespaces[key] = "".join(self._characters)
        elif name == "siteinfo":
            self.site = Site(self._namespaces, self._fields.get("case") != "case-sensitive")
            address = _WIKIPEDIA_ADDRESS.match(self._fields.get("base", ""))
            named = address[1] if address else wikipedia_language(self._fields.get("dbname", ""))
            self.language = named or self.language
        self._depth -= 1

    def _end_page(self, fields: dict[str, str]) -> None:
        title, text = fields.get("title", "").strip(), fields.get("text", "")
        if not title:
            self._refuse("a page has no title")
        self._last_read = f"the page {title[:80]!r}"
        if "ns" in fields:
            if fields["ns"].strip() != "0":
                return
        elif self.site.place(title) is not Place.ARTICLE:
            return
        number = self._number(fields.get("id", ""), "a page's id")
        target = fields.get("redirect")
        # Old schemas give no target, and the oldest do not mark redirects at all.
        written = None if target else _REDIRECT.match(text)
        if written and (target is not None or written[1].lower() == "redirect"):
            target = written[2]
        if target is None:
            self._ready.append(RawPage(number, title, None, text))
        elif redirect := self.site.article(target):
            self._ready.append(RawPage(number, title, redirect, ""))

    def _number(self, text: str, what: str) -> int:
        if not re.fullmatch(r"\s*-?[0-9]{1,18}\s*", text):
            self._refuse(f"{what} is {text[:40]!r}, not a number")
        return int(text)

    def _refuse_doctype(self, *_: object) -> NoReturn:
        self._refuse("a MediaWiki dump has no DOCTYPE, and its entities are not expanded")

    def _refuse(self, cause: str) -> NoReturn:
        raise InputError(self._path, cause, self._parser.CurrentLineNumber) from None


def dump_language(path: FilePath) -> str | None:
    """Return the code of the Wikipedia that an XML dump is from, by its name or else its header."""
    export = Export(path)
    export.read_header()
    return wikipedia_language(Path(path).name) or export.language
