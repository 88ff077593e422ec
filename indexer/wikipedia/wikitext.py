"""Wikitext into plain prose and the places of its links.

wikitextparser finds the nested parts, templates and links. What is left is flat, and patterns
take it out. Links travel through that step between control characters, which XML cannot hold.
"""

import re
from typing import NamedTuple

import regex
import wikitextparser

from pivotlink.indexer.wikipedia.titles import Place, Site, unescape

_NOT_PROSE = (
    "ref|references|math|chem|ce|gallery|imagemap|timeline|score|graph|mapframe|maplink|hiero"
    "|syntaxhighlight|source|pre|includeonly|templatedata|inputbox|categorytree"
)
_SET_ASIDE = re.compile(
    rf"<(?:!--.*?(?:-->|\Z)|(nowiki|{_NOT_PROSE})(?:\s[^<>]*?)?(?:/>|>(.*?)</\1\s*>))",
    re.DOTALL | re.IGNORECASE,
)
_MARKUP_CHARACTER = re.compile(r"[\[\]{}<>|'=*_]|^[#:;]")
_DISAMBIGUATION_TEMPLATE = re.compile(
    r"(?:[\w ,-]+ )?disambiguation(?: cleanup)?|disambig|disamb|dab|dis|hndis|geodis|numberdis"
    r"|begriffsklärung|homonymie|desambiguación|desambiguação|desambiguació|desambig|disambigua"
    r"|dezambiguizare|dp|dpintro|ujednoznacznienie|rozcestník|egyért|förgrening|täsmennyssivu"
    r"|flertydig|peker|anlam ayrımı|неоднозначность|многозначность|неоднозначність|пояснение"
    r"|aimai|曖昧さ回避|人名の曖昧さ回避|地名の曖昧さ回避|消歧义|消歧義|동음이의|แก้ความกำกวม"
    r"|توضيح|ابهام\u200cزدایی|פירושונים|बहुविकल्पी शब्द"
)
# Templates that stand for words of the sentence, and which of their arguments those are.
_SHOWN_ARGUMENTS = {
    **dict.fromkeys(("nowrap", "nihongo", "ill", "仮リンク", "読み仮名"), slice(0, 1)),
    **dict.fromkeys(("lang", "langx"), slice(1, 2)),
    **dict.fromkeys(("convert", "cvt"), slice(0, 2)),
}
_LINK_TRAIL = regex.compile(r"[\p{Ll}\p{M}]*")  # [[apple]]s
_TABLE_EDGE = re.compile(r"\n[ \t:]*+(?:(\{\|)|\|\})|<(?:(table)|/table)\b[^<>]*>", re.IGNORECASE)
_CLEANING = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\n(?:=[^\n]*=[ \t]*(?=\n)|[|!][^\n]*|[*#:;]+|-{4,})", "\n"),  # headings, rows, bullets
        (r"\[(?:https?:|ftp:)?//[^\s\]]*+([^\]\n]*+)\]", r"\1"),
        (r"</?(?i:br|p|div|li|blockquote)\b[^<>\n]*>", " "),
        (r"</?[A-Za-z][A-Za-z0-9]*+(?:[\s/][^<>]*+)?>", ""),
        (r"''(?<!''')''(?!')", "&#39;"),  # an apostrophe next to bold, as in Italian
        (r"''++", ""),
        (r"__[A-Z]++__", ""),
        # What pronunciation templates leave behind: "Oslo ( , ; born" and "Oslo ( )".
        (r"\([ ,;]++", "("),
        (r"[,;] *+(?=[,;)])", ""),
        (r"\(\)|（[ ,;、，；]*+）", ""),
    )
]
_SPACE_BEFORE_STOP = re.compile(r" ([,.;)])(?=\s|\Z)")
_MARKED_LINK = re.compile(r"\x01(\d+)\x02([^\x01-\x03\n]*)\x03")
_STRAY_MARK = re.compile(r"\x01\d*|[\x02\x03]")
_MARKS = re.compile(r"[\x01-\x03]")


class Link(NamedTuple):
    """A link's place in the plain text, in code points, and the title that it names."""

    start: int
    end: int
    target: str


class Prose(NamedTuple):
    """What a reader sees of a page, less its templates, tables, headings, notes and pictures."""

    text: str
    links: list[Link]
    is_disambiguation: bool


def to_prose(wikitext: str, site: Site) -> Prose:
    """Return a page's paragraphs, one on each line, and their links to articles."""
    source = _SET_ASIDE.sub(_literal_text, _MARKS.sub("", wikitext))
    marked, targets, templates = _mark_links(source, site)
    text = _without_tables(f"\n{marked}\n")
    for pattern, replacement in _CLEANING:
        text = pattern.sub(replacement, text)
    lines = (" ".join(line.split()) for line in unescape(text).split("\n"))
    text, links = _place_links(
        _SPACE_BEFORE_STOP.sub(r"\1", "\n".join(filter(None, lines))), targets
    )
    listing = "__DISAMBIG__" in source or any(map(_DISAMBIGUATION_TEMPLATE.fullmatch, templates))
    return Prose(text, links, listing)


def _literal_text(element: re.Match[str]) -> str:
    if (element[1] or "").lower() != "nowiki":
        return ""
    escaped = _MARKUP_CHARACTER.sub(lambda mark: f"&#{ord(mark[0])};", element[2] or "")
    return escaped or "<span/>"  # an empty one keeps a suffix out of the link before it


def _mark_links(source: str, site: Site) -> tuple[str, list[str], set[str]]:
    """Return the text with links marked and templates gone, the targets and template names."""
    parsed = wikitextparser.parse(source)
    parts = (*parsed.templates, *parsed.parser_functions, *parsed.parameters, *parsed.wikilinks)
    spans = sorted(part.span for part in parts)
    pieces: list[str] = []
    targets: list[str] = []
    templates = set()
    done = 0
    for place, (start, end) in enumerate(spans):
        if start < done:
            continue
        pieces.append(source[done:start])
        done = end
        target, _, anchor = source[start + 2 : end - 2].partition("|")
        if source[start] == "{":
            name = target.replace("_", " ").strip().lower()
            templates.add(name)
            if name in _SHOWN_ARGUMENTS:
                pieces.append(_shown_words(anchor, _SHOWN_ARGUMENTS[name]))
        elif site.place(target) is not Place.OUT_OF_TEXT:
            if "{{" in target or "{{" in anchor or "[[" in anchor:
                inside = _without_inner_parts(source, spans, place)
                anchor = inside.partition("|")[2] or inside.partition("|")[0]
            else:
                anchor = anchor or target.strip().removeprefix(":")
            trail = _LINK_TRAIL.match(source, end)
            done = trail.end() if trail else end
            anchor = " ".join((anchor + source[end:done]).split())
            if title := site.article(target):
                anchor = f"\x01{len(targets)}\x02{anchor}\x03"
                targets.append(title)
            pieces.append(anchor)
    pieces.append(source[done:])
    return "".join(pieces), targets, templates


def _shown_words(arguments: str, shown: slice) -> str:
    words = " ".join([each for each in arguments.split("|") if "=" not in each][shown])
    return "" if re.search(r"[\[\]{}]", words) else " ".join(words.split())


def _without_inner_parts(source: str, spans: list[tuple[int, int]], place: int) -> str:
    """Return what stands between a link's brackets, less the templates and links in it."""
    done, stop = spans[place][0] + 2, spans[place][1] - 2
    pieces = []
    while (place := place + 1) < len(spans) and spans[place][0] < stop:
        start, end = spans[place]
        pieces.append(source[done:start])
        done = max(done, end)
    return "".join(pieces) + source[done:stop]


def _without_tables(text: str) -> str:
    """Drop tables. One that a template closes seems endless, so only its rows go, later."""
    opened: list[int] = []
    tables: list[tuple[int, int]] = []
    for edge in _TABLE_EDGE.finditer(text):
        if edge.lastindex:
            opened.append(edge.start())
        elif opened:
            tables.append((opened.pop(), edge.end()))
    tables += [(start, text.index("\n", start + 1)) for start in opened]
    pieces, done = [], 0
    for start, end in sorted(tables):
        pieces.append(text[done:start])
        done = max(done, end)
    return "\n".join([*pieces, text[done:]])


def _place_links(marked: str, targets: list[str]) -> tuple[str, list[Link]]:
    first, *rest = _MARKED_LINK.split(marked)
    pieces = [_STRAY_MARK.sub("", first)]
    length = len(pieces[0])
    links = []
    for number, anchor, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        if shown := anchor.strip():
            start = length + anchor.index(shown)
            links.append(Link(start, start + len(shown), targets[int(number)]))
        pieces.append(anchor + _STRAY_MARK.sub("", after))
        length += len(pieces[-1])
    return "".join(pieces), links
