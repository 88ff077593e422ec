"""What Wikidata's JSON dumps say: a list with one entity on each line, or the lines alone."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import Any

import orjson
import pyarrow as pa

from pivotlink.indexer.sources.facts import (
    MAX_NAME_CHARS,
    Fact,
    FactRow,
    Reading,
    facts_from_rows,
    field_tag,
)
from pivotlink.indexer.sources.iris import page_iri
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.wikipedia.titles import Place, Site, wikipedia_language
from pivotlink.indexer.wikipedia.truncation import DumpLines, ended_early
from pivotlink.indexer.wikipedia.workers import map_in_workers
from pivotlink.textio.files import FilePath, batched, read_lines

ENTITY = "http://www.wikidata.org/entity/"
BATCH_CHARS = 4_000_000
BATCH_LINES = 20_000
DISAMBIGUATION_TYPES = {"Q4167410", "Q22808320"}
# Categories, templates, modules, project pages and portals.
HOUSEKEEPING_TYPES = {"Q4167836", "Q11266439", "Q15184295", "Q14204246", "Q4663903"}
# Of a sitelink that is a redirect, by accident or on purpose.
REDIRECT_BADGES = {"Q70893996", "Q70894304"}

_DATE_PARTS = (9, 10, 11)  # the precisions of a year, a month and a day
_ENGLISH = Site()


def is_wikidata(path: FilePath, encoding: str | None) -> bool:
    """Tell whether a file starts with a Wikibase entity."""
    texts = filter(None, (line.strip().lstrip("[") for line in read_lines(path, encoding)))
    try:
        first = orjson.loads("".join(islice(texts, 1)).rstrip(",] "))
    except orjson.JSONDecodeError:
        return False
    if not isinstance(first, dict) or not re.fullmatch(r"[QPL]\d+", str(first.get("id"))):
        return False
    # A user's own export of Wikidata has plain strings where the dump has objects.
    labels = first.get("labels")
    has_terms = isinstance(labels, dict) and any(isinstance(term, dict) for term in labels.values())
    return has_terms or (not labels and "claims" in first)


def read_wikidata(path: FilePath, reading: Reading) -> Iterator[pa.Table]:
    """Yield the facts of the items. A malformed line costs only itself."""
    work = partial(_batch_facts, reading.options)
    batches = batched(_entities(path, reading), BATCH_LINES, lambda one: len(one[1]), BATCH_CHARS)
    for facts, malformed in map_in_workers(work, batches):
        for line in malformed:
            reading.malformed(path, line, "not a Wikidata entity in JSON")
        yield facts


def _entities(path: FilePath, reading: Reading) -> Iterator[tuple[int, str]]:
    lines = DumpLines(path, reading.options.encoding)
    count = 0
    in_list = cut = False
    for line in lines:
        text = line.strip()
        in_list = (in_list or text.startswith("[")) and not text.endswith("]")
        text = text.strip("[], ")
        if not line.endswith("\n") and text and not _is_json(text):
            cut = True
        elif text:
            yield lines.number, text
            count += 1
    if in_list or cut or lines.broken:
        ended_early(path, lines.number, f"{count:,} entities", reading.options.keep_partial)


def _is_json(text: str) -> bool:
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return False
    return True


def _batch_facts(
    options: SourceOptions, lines: list[tuple[int, str]]
) -> tuple[pa.Table, list[int]]:
    rows: list[FactRow] = []
    malformed = []
    for number, text in lines:
        try:
            rows += list(_item_facts(orjson.loads(text), options))
        except (ValueError, LookupError, TypeError, AttributeError):
            malformed.append(number)
    return facts_from_rows(rows), malformed


def _item_facts(item: dict[str, Any], options: SourceOptions) -> Iterator[FactRow]:
    qid = item["id"].strip()
    if not qid.startswith("Q"):  # a property or a lexeme
        return
    # Older dumps write an empty mapping as [].
    labels, aliases, descriptions, sitelinks, claims = (
        item.get(key) or {} for key in ("labels", "aliases", "descriptions", "sitelinks", "claims")
    )
    links = {
        language: link
        for site, link in sitelinks.items()
        if site.endswith("wiki") and (language := wikipedia_language(site))
    }
    titles = {language: link["title"].strip() for language, link in links.items()}
    # A redirect's title names the item, but leads to the page of another.
    with_page = [
        language
        for language, link in links.items()
        if REDIRECT_BADGES.isdisjoint(link.get("badges") or ())
    ]
    english, types = titles["en"] if "en" in with_page else None, _types(claims)
    if _ENGLISH.place(titles.get("en", "")) is not Place.ARTICLE or types & HOUSEKEEPING_TYPES:
        return
    subject = page_iri(english) if english else ENTITY + qid
    if types & DISAMBIGUATION_TYPES:
        yield subject, Fact.NOT_AN_ENTITY, None, None, None
        return

    offered = [(language, term["value"].strip()) for language, term in sorted(labels.items())]
    offered.sort(key=lambda name: (name[0] != "en", name[0] != "mul", name[0][:3] != "en-"))
    offered = [*([("en", english)] if english else []), *offered, *titles.items()]
    offered += [(lang, term["value"].strip()) for lang, terms in aliases.items() for term in terms]
    names = [(language, text) for language, text in offered if 0 < len(text) <= MAX_NAME_CHARS]
    if not names or (options.wikipedia_only and not english):
        return
    language, label = names[0]
    yield subject, Fact.LABEL, label, None if language == "mul" else language, 0
    for text, shared_by in _languages_by_name(names).items():
        if text != label:
            yield subject, Fact.ALIAS, text, shared_by, None
    for wanted in ("en", language):
        if wanted in descriptions:
            yield subject, Fact.DESCRIPTION, descriptions[wanted]["value"].strip(), wanted, None
            break
    yield subject, Fact.QID, qid, None, None
    yield from ((subject, Fact.TYPE, ENTITY + kind, None, None) for kind in types)
    for place, (source, name) in enumerate(options.fields.items()):
        for kind, value in _values(claims.get(source.removeprefix("wdt:"), ())):
            yield subject, kind, value, field_tag(name), place
    if with_page:
        yield subject, Fact.INCOMING_LINKS, None, None, len(with_page)


def _languages_by_name(names: list[tuple[str, str]]) -> dict[str, str | None]:
    """Give each spelling once, with its language if it has only one."""
    languages: dict[str, str | None] = {}
    for language, text in names:
        own = language != "mul" and languages.get(text, language) == language
        languages[text] = language if own else None
    return languages


def _values(claims: list[dict[str, Any]]) -> Iterator[tuple[Fact, str]]:
    """Yield a property's values as text. Of several counts, only the preferred one holds now."""
    sound = [
        one for one in claims if one.get("rank") != "deprecated" and "datavalue" in one["mainsnak"]
    ]
    preferred = [claim for claim in sound if claim.get("rank") == "preferred"]
    for claim in sound:
        value = claim["mainsnak"]["datavalue"]["value"]
        if isinstance(value, str):
            yield Fact.FIELD, value
        elif "time" in value and value["precision"] in _DATE_PARTS:
            year, *rest = value["time"][1:].partition("T")[0].split("-")
            parts = [f"{int(year):04}", *rest[: _DATE_PARTS.index(value["precision"])]]
            yield Fact.FIELD, value["time"][0].strip("+") + "-".join(parts)
        elif "latitude" in value:
            yield Fact.FIELD, f"{value['latitude']:.5f}, {value['longitude']:.5f}"
        elif "amount" in value and claim in (preferred or sound):
            yield Fact.FIELD, value["amount"].removeprefix("+")
        elif "text" in value:
            yield Fact.FIELD, value["text"]
        elif "id" in value or "numeric-id" in value:
            yield Fact.FIELD_LINK, ENTITY + (value.get("id") or f"Q{value['numeric-id']}")


def _types(claims: dict[str, Any]) -> set[str]:
    """Return what the item is an instance of (P31)."""
    values = (
        claim["mainsnak"]["datavalue"]["value"]
        for claim in claims.get("P31", ())
        if claim.get("rank") != "deprecated" and "datavalue" in claim["mainsnak"]
    )
    return {value["id"].strip() if "id" in value else f"Q{value['numeric-id']}" for value in values}
