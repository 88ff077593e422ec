"""What a Dask worker does with one part of a file."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from xxhash import xxh3_64_hexdigest

from pivotlink.batch.partitions.files import InputFile, Survey, survey
from pivotlink.batch.partitions.linker import TableLinker
from pivotlink.batch.partitions.views import Held, Part, with_keys
from pivotlink.batch.tables.linking import save
from pivotlink.batch.tables.writers import LinkedRow
from pivotlink.linker.decisions import folded
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import kept_warnings


@dataclass(frozen=True)
class Task:
    file: InputFile
    keys: dict[str, str]
    part: Part
    height: int
    target: Path


@dataclass(frozen=True)
class Linked:
    draft: Path
    tally: Counter[str]
    refused: int


def survey_file(
    file: InputFile, columns: list[str], encoding: str | None, size: int
) -> tuple[Survey, list[str]]:
    with kept_warnings() as warnings:
        return survey(file, columns, encoding, size), warnings


def link_part(task: Task, table_linker: TableLinker, drafts: Path) -> tuple[Linked, list[str]]:
    """Write a draft under a name of this attempt's own, since Dask may make several."""
    if not drafts.is_dir():
        raise PivotlinkError(f"a worker cannot see {drafts.parent}; all need it under this path")
    part, draft = task.part, drafts / f"{uuid4().hex}{task.target.suffix}"
    with kept_warnings() as warnings:
        header, rows = [*part.header, *task.keys], with_keys(part, task.keys)
        asked = Held(part.path, header, rows, part.header_line)
        run, linked = table_linker.answer(asked)
        part.added, part.is_explained = asked.added, asked.is_explained
        save(part, map(LinkedRow, part.rows(), (one.mention for one in linked)), draft)
    return Linked(draft, run.tally, run.queries.refused), warnings


def has_any(task: Task, name_place: int, names: Collection[str]) -> tuple[bool, list[str]]:
    """Tell whether a part has one of some names, which are given as by `name_digest`."""
    return any(name_digest(row.cell(name_place)) in names for row in task.part.body()), []


def name_digest(name: str) -> str:
    return xxh3_64_hexdigest(ascii(folded(name)).encode())
