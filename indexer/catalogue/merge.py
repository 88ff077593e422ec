"""Catalogue files in, one merged catalogue out: an Arrow file of entities and one of names.

Readers stream facts into DuckDB, which spills to disk what does not fit its memory limit.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import duckdb
import pyarrow as pa

from pivotlink.indexer.catalogue import merge_sql as sql
from pivotlink.indexer.catalogue import spelling_sql, wiki_sql
from pivotlink.indexer.catalogue.arrow_tables import map_table
from pivotlink.indexer.catalogue.fields import DETAILS_FILE
from pivotlink.indexer.sources.facts import FACT_SCHEMA, Reading
from pivotlink.indexer.sources.formats import read_sources
from pivotlink.indexer.sources.iris import canonical_id, name_from_id
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.tables.columns import HOW_TO_NAME
from pivotlink.textio.errors import PivotlinkError, file_name
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log, progress

MEMORY_LIMIT = "1200MB"
MAX_THREADS = 4  # each needs its share of the memory limit
BATCH_ROWS = 250_000
FACTS_PER_PASS = 1_000_000

ENTITY_SCHEMA = pa.schema(
    [
        ("id", pa.string()),
        ("label", pa.string()),
        ("description", pa.string()),
        ("types", pa.list_(pa.string())),
        ("qid", pa.string()),
        ("popularity", pa.float32()),
        ("kind", pa.uint8()),  # 0 entity, 1 ontology class, 2 category
        ("alias_count", pa.uint32()),
    ]
)
NAME_SCHEMA = pa.schema(
    [
        ("entity", pa.uint32()),
        ("text", pa.string()),
        ("role", pa.uint8()),  # 0 label, 1 alias, 2 lent by a disambiguation page
        ("lang", pa.string()),
    ]
)


@dataclass(frozen=True)
class MergeReport:
    """What went into a catalogue, and what was left out."""

    entities: int
    names: int
    entities_without_label: int
    redirects_resolved: int
    redirect_loops: int
    redirect_dead_ends: int
    foreign_pages_matched: int
    foreign_pages_unmatched: int  # their English page is in no source
    disambiguation_pages: int
    repaired_lines: int
    malformed_lines: int
    malformed_places: list[str]


def merge_sources(
    sources: Sequence[FilePath],
    options: SourceOptions,
    entities: Path,
    names: Path,
    complete: Callable[[Iterator[pa.Table]], Iterator[pa.Table]] = iter,
) -> MergeReport:
    """Write the entities, classes first and then the best known, and all their names.

    An entity's number is its row. The order of `sources` makes no difference to either file.
    The sources' facts pass through `complete`, which may add more.
    """
    reading = Reading(options)
    with (
        tempfile.TemporaryDirectory(prefix="merge-", dir=entities.parent) as scratch,
        working_database(Path(scratch), "merge") as db,
    ):
        db.execute(sql.SET_UP)
        for facts in filter(len, complete(read_sources(sources, reading, Path(scratch)))):
            db.from_arrow(facts).insert_into("facts")
        _merge(db)
        report = MergeReport(
            **{name: _answer(db, f"SELECT count(*) FROM {of}") for name, of in sql.COUNTED.items()},
            repaired_lines=reading.repaired_lines,
            malformed_lines=reading.malformed_lines,
            malformed_places=reading.malformed_places,
        )
        _check(db, report, sources)
        with progress("Writing the catalogue", report.entities + report.names, "rows") as bar:
            for query, schema, path in (
                (sql.ENTITY_ROWS, ENTITY_SCHEMA, entities),
                (sql.NAME_ROWS, NAME_SCHEMA, names),
                (sql.DETAIL_ROWS, FACT_SCHEMA, entities.with_name(DETAILS_FILE)),
            ):
                with pa.ipc.new_file(str(path), schema) as writer:
                    for batch in db.sql(query).to_arrow_reader(BATCH_ROWS):
                        writer.write_batch(batch.cast(schema))
                        bar.update(len(batch) if schema is not FACT_SCHEMA else 0)
    return report


def read_details(folder: Path) -> pa.Table:
    """Return what an update cannot tell from the merged tables, as facts.

    These are the further columns' cells, and the aliases that stand in for labels.
    """
    return map_table(folder / DETAILS_FILE)


@contextmanager
def working_database(
    scratch: Path, job: str, on_disk: bool = False
) -> Iterator[duckdb.DuckDBPyConnection]:
    """Open a database of limited memory in a temporary folder. `job` is a verb, for errors."""
    config: dict[str, Any] = {
        "memory_limit": MEMORY_LIMIT,
        "temp_directory": str(scratch),
        "threads": min(MAX_THREADS, pa.cpu_count()),
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
    }
    try:
        with duckdb.connect(
            scratch / "work.duckdb" if on_disk else ":memory:", config=config
        ) as db:
            db.execute("SET enable_progress_bar = false")
            try:
                yield db
            finally:
                db.interrupt()  # or after Ctrl-C, closing may wait for the query's threads
    except (duckdb.OperationalError, duckdb.FatalException) as error:
        cause = str(error).splitlines()[0]
        raise PivotlinkError(f"no room to {job} in {scratch.parent}: {cause}") from None
    except RuntimeError as error:
        if str(error) == "Query interrupted":  # how DuckDB passes on Ctrl-C
            raise KeyboardInterrupt from None
        raise


def _answer(db: duckdb.DuckDBPyConnection, query: str) -> Any:
    return db.execute(query).fetchall()[0][0]


def _merge(db: duckdb.DuckDBPyConnection) -> None:
    with progress("Merging", 2 + len(sql.STEPS), "steps") as bar:
        db.execute(wiki_sql.JOIN_PAGE_NUMBERS)
        if _answer(db, wiki_sql.COUNT_TRANSLATIONS):
            db.execute(wiki_sql.FOLLOW_TRANSLATIONS)
        _map_ids(db, spelling_sql.UNUSUAL_IDS, canonical_id, "spellings")
        if db.execute(spelling_sql.ANY_PREFIXED).fetchall():
            db.execute(spelling_sql.ADD_PREFIXED)
        db.execute(spelling_sql.RESPELL)
        db.execute(sql.CHOOSE_LABELS)
        _map_ids(db, "SELECT id FROM unnamed", name_from_id, "spelled_out")
        bar.update()
        # Lists and joined text cannot spill to disk, so they are made a share at a time.
        passes = _answer(db, sql.COUNT_GATHERED) // FACTS_PER_PASS + 1
        for share in range(passes):
            for query in sql.GATHER:
                db.execute(query, {"passes": passes, "share": share})
        bar.update()
        for query in sql.STEPS:
            db.execute(query)
            bar.update()
        _map_ids(db, sql.FIELD_LINKS, name_from_id, "link_names")
        db.execute(sql.LABEL_FIELD_LINKS)


def _map_ids(
    db: duckdb.DuckDBPyConnection, query: str, function: Callable[[str], str], table: str
) -> None:
    """Put each id of the query into `table`, beside what `function` makes of it."""
    with db.cursor() as reader:
        for batch in reader.sql(query).to_arrow_reader(BATCH_ROWS):
            results = pa.array(map(function, batch["id"].to_pylist()), pa.string())
            db.from_arrow(pa.table({"id": batch["id"], "result": results})).insert_into(table)


def _check(db: duckdb.DuckDBPyConnection, report: MergeReport, sources: Sequence[FilePath]) -> None:
    files = ", ".join(map(file_name, sources))
    if not report.entities:
        raise PivotlinkError(f"no entities in {files}: nothing there has a label or description")
    if _answer(db, sql.COUNT_NAMED_BY_PLAIN_ID) == report.entities:
        raise PivotlinkError(f"there are ids but no names in {files}; {HOW_TO_NAME}")
    if report.entities_without_label:
        log.warning(
            "No label for %s of %s entities, such as %r: an alias or the id stands in",
            f"{report.entities_without_label:,}",
            f"{report.entities:,}",
            _answer(db, sql.FIRST_WITHOUT_LABEL),
        )
    if report.foreign_pages_unmatched:
        log.warning(
            "Left out %s of %s foreign pages with an English link: no source has that English page",
            f"{report.foreign_pages_unmatched:,}",
            f"{report.foreign_pages_unmatched + report.foreign_pages_matched:,}",
        )
    if report.malformed_lines > len(report.malformed_places):
        log.warning("%s lines in all were malformed", f"{report.malformed_lines:,}")
