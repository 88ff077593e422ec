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
    DETAIL = 4  # follows the description; `number` tells its column, by `column_number`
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


def column_number(place: int, name: str) -> int:
    """Pack a column's place, for the order, and a hash of its name into what a float32 holds."""
    return min(place, 255) * COLUMN_KEYS + zlib.crc32(name.encode(errors="replace")) % COLUMN_KEYS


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
