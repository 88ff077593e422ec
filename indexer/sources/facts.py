"""What every reader gives the merge: batches of facts, and notes on what it could not read."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import pyarrow as pa

from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log

MAX_NAME_CHARS = 10_000
PLACES_KEPT = 10
COLUMN_KEYS = 1 << 16
ENGLISH_TAGS = ("en", "eng", "english")


class Fact(IntEnum):
    """What a fact says about its subject. The kinds up to `CLASS` make the subject an entity."""

    LABEL = 0  # among labels of equal standing, the lowest `number` wins
    ALIAS = 1
    DESCRIPTION = 2
    ABSTRACT = 3  # stands in, shortened, for a missing description
    DETAIL = 4  # a further column as 0.1.0 kept it: in the description, under a `column_number`
    EXISTS = 5  # with a value if that page merely mentions the subject
    CLASS = 6
    TYPE = 7
    QID = 8
    POPULARITY = 9  # in `number`
    INCOMING_LINKS = 10  # in `number`; their sum stands in for a missing popularity
    REDIRECTS_TO = 11
    DISAMBIGUATES = 12
    NOT_AN_ENTITY = 13  # such as an ontology's property, whatever labels it has
    ANCHOR = 14  # the text of links to the subject, with how many pages use it in `number`
    # SQL dumps know a page by its number alone. The subject of these is such a number.
    NUMBER_OF = 15
    NUMBER_REDIRECTS_TO = 16
    NUMBER_IN_ENGLISH = 17
    NUMBER_ALIAS = 18
    # These have a `field_tag` in place of a language, and the field's place in `number`.
    FIELD = 19
    FIELD_LINK = 20  # the value is an IRI, for which its label stands in


FactRow = tuple[str, Fact, str | None, str | None, float | None]

FACT_SCHEMA = pa.schema(
    [
        ("subject", pa.string()),
        ("kind", pa.uint8()),
        ("value", pa.string()),
        ("lang", pa.string()),
        ("number", pa.float32()),
    ]
)


def describes(kind: int, value: str | None) -> bool:
    """Tell whether a fact comes from its subject's own record."""
    return kind <= Fact.CLASS and not (kind == Fact.EXISTS and value)


def field_tag(name: str, lang: str | None = None) -> str:
    """Join a field's name and its value's language, which is left out if it is English."""
    return " ".join(name.split()) + (f"\t{lang}" if is_foreign(lang) else "")


def split_tag(tag: str) -> tuple[str, str | None]:
    name, _, lang = tag.partition("\t")
    return name, lang or None


def is_foreign(lang: str | None) -> bool:
    return lang is not None and lang not in ("", *ENGLISH_TAGS) and not lang.startswith("en-")


def column_number(key: str) -> int:
    """0.1.0 knew a column by this hash of its name, added to its place times `COLUMN_KEYS`."""
    return zlib.crc32(key.encode(errors="replace")) % COLUMN_KEYS


def facts_from_rows(rows: Sequence[FactRow]) -> pa.Table:
    """Turn tuples in the order of `FACT_SCHEMA` into a batch."""
    columns = [[row[place] for row in rows] for place in range(len(FACT_SCHEMA))]
    return pa.table(columns, schema=FACT_SCHEMA)


def table_rows(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    return zip(*table.to_pydict().values(), strict=True)


def facts_from_columns(
    kind: Fact,
    subject: pa.Array,
    value: pa.Array | None = None,
    lang: pa.Array | None = None,
    number: pa.Array | None = None,
) -> pa.Table:
    """Make a batch of facts of one kind."""
    columns = [subject, pa.repeat(pa.scalar(kind, pa.uint8()), len(subject)), value, lang, number]
    filled = [pa.nulls(len(subject)) if column is None else column for column in columns]
    return pa.table(filled, names=FACT_SCHEMA.names).cast(FACT_SCHEMA)


@dataclass
class Reading:
    """The options of one build, and what its readers have noticed so far."""

    options: SourceOptions
    columns_seen: set[str] = field(default_factory=set)
    fields_seen: set[str] = field(default_factory=set)
    lending_languages: set[str] = field(default_factory=set)  # their pages name English ones
    repaired_lines: int = 0
    malformed_lines: int = 0
    malformed_places: list[str] = field(default_factory=list)

    def malformed(self, path: FilePath, line: int, cause: str) -> None:
        """Count a line that was left out in whole or in part, and report the first few."""
        self.malformed_lines += 1
        if len(self.malformed_places) < PLACES_KEPT:
            self.malformed_places.append(str(InputError(path, cause, line)))
            log.warning("Skipped: %s", self.malformed_places[-1])
