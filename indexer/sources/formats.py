"""Which reader takes which file. A new format is one reader and one line in `READERS`."""

import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.indexer.sources.facts import Fact, Reading, field_tag, split_tag
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.indexer.sources.rdf.statements import read_rdf
from pivotlink.indexer.sources.tables.columns import header_names
from pivotlink.indexer.sources.tables.json_lines import read_records
from pivotlink.indexer.sources.tables.name_list import read_names
from pivotlink.indexer.sources.tables.table import read_table
from pivotlink.indexer.sources.wikimedia.wikidata import is_wikidata, read_wikidata
from pivotlink.indexer.sources.wikimedia.wikipedia import read_articles, read_sql_dump, survey_dumps
from pivotlink.textio.errors import InputError, PivotlinkError
from pivotlink.textio.files import (
    FilePath,
    format_suffix,
    open_bytes,
    read_lines,
    take,
    without_fences,
)
from pivotlink.textio.pipes import copy_pipe, is_pipe
from pivotlink.textio.progress import log
from pivotlink.textio.tables.headers import column_key
from pivotlink.textio.tables.kinds import JSON_SUFFIXES, text_kind
from pivotlink.textio.tables.reading import HEADER_SEARCH_ROWS, TABLE_SUFFIXES

Reader = Callable[[FilePath, Reading], Iterator[pa.Table]]

_DUMP_PART = re.compile(r"\.xml-p\d+p\d+.*")  # enwiki-latest-pages-articles1.xml-p1p41242.bz2
_SQL = re.compile(rb"^(-- \w+( database)? dump|/\*M?!\d+|CREATE TABLE .*\(|INSERT INTO .*\()", re.M)
_MARKUP = re.compile(rb"\A\W*<(mediawiki|\?xml |!doctype |!--|html)", re.IGNORECASE)
_RDF = re.compile(r"(<\S+>|_:\S+)\s+<\S+>|@prefix\s|PREFIX\s+\S*:")
_CHECKSUM = re.compile(rb"\A([0-9a-f]{32,128} [ *]\S|(MD5|SHA\d+) \(.*\) = )")
_COMPANION = re.compile(r"(readme|licen[cs]e|copying)(\.txt|\.md)?|.*\.(md5|sha\d+)", re.I)


def _by_content(path: FilePath, options: SourceOptions) -> Reader:
    """Choose for text whose name does not tell its format."""
    with open_bytes(path) as stream:
        start = stream.read(1024)
    for pattern, reader in (
        (_MARKUP, read_articles),
        (_SQL, read_sql_dump),
        (_CHECKSUM, _pass_over),
    ):
        if pattern.search(start):
            return reader
    if is_wikidata(path, options.encoding):
        return read_wikidata
    top = take(without_fences(read_lines(path, options.encoding)), HEADER_SEARCH_ROWS)
    content = [text for line in top if (text := line.strip()) and not text.startswith("#")]
    if content and _RDF.match(content[0]):
        return read_rdf
    kind = text_kind(path, content, header_names(options))
    if kind == "json":
        return read_records
    is_table = kind == "table" or any("\t" in line for line in content)  # no name holds a tab
    return read_table if is_table else read_names


READERS: dict[str, Reader | None] = {
    **dict.fromkeys(TABLE_SUFFIXES, read_table),
    **dict.fromkeys((".nt", ".ttl", ".nq", ".tql"), read_rdf),
    ".xml": read_articles,
    ".sql": read_sql_dump,
    **dict.fromkeys((*JSON_SUFFIXES, ".txt", "")),  # the content decides
}


def read_sources(
    sources: Sequence[FilePath], reading: Reading, scratch: Path
) -> Iterator[pa.Table]:
    """Yield the facts of all sources, having first checked that each can be read at all."""
    if not sources:
        raise PivotlinkError("no catalogue files were named")
    if len(sources) > 1:
        sources = [path for path in sources if not _is_companion(path)]
    for path in sources:
        _check(path)
    readers: dict[FilePath, Reader] = {}
    for place, path in enumerate(dict.fromkeys(sources)):
        if is_pipe(path):
            path = copy_pipe(path, scratch / f"piped-{place}{_suffix(path)}")
        readers[path] = READERS[_suffix(path)] or _by_content(path, reading.options)
    reading.lending_languages = survey_dumps(
        [path for path, reader in readers.items() if reader is read_articles],
        [path for path, reader in readers.items() if reader is read_sql_dump],
    )
    for path, reader in readers.items():
        for facts in reader(path, reading):
            if reading.options.fields:
                tags = facts["lang"].filter(pc.greater_equal(facts["kind"], Fact.FIELD))
                reading.fields_seen.update(split_tag(tag)[0] for tag in tags.unique().to_pylist())
            yield facts
    for source, name in reading.options.fields.items():
        if field_tag(name) not in reading.fields_seen:
            log.warning("--field %s=%s: no source has a value for it", source, name)
    for name, role in reading.options.columns.items():
        if column_key(name) not in reading.columns_seen:
            raise PivotlinkError(f"--column {name}={role}: no source has a column named {name!r}")


def _suffix(path: FilePath) -> str:
    return ".xml" if _DUMP_PART.search(Path(path).name) else format_suffix(path)


def _is_companion(path: FilePath) -> bool:
    """Tell the files that come with a download, and that `folder/*` names too."""
    if found := bool(_COMPANION.fullmatch(Path(path).name)):
        log.warning("%s is no catalogue, and is passed over", path)
    return found


def _pass_over(path: FilePath, _: Reading) -> Iterator[pa.Table]:
    log.warning("%s lists checksums, and is passed over", path)
    return iter(())


def _check(path: FilePath) -> None:
    if path != "-" and not Path(path).exists():
        raise InputError(path, "no such file")
    if Path(path).is_dir():
        raise InputError(path, f"is a folder; name the files in it, as in {Path(path) / '*'}")
    if "-multistream-index" in Path(path).name:
        raise InputError(path, "only lists where a dump's pages start; name the dump alone")
    if _suffix(path) not in READERS:
        known = " ".join(filter(None, READERS))
        raise InputError(path, f"unknown kind of file; a catalogue's name ends in one of {known}")
