"""`link --scheduler`: partitioned files in, a folder of linked partitions out."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from xxhash import xxh3_64_hexdigest

from pivotlink.batch.partitions.cluster import Cluster, connected
from pivotlink.batch.partitions.files import InputFile, Survey, input_files
from pivotlink.batch.partitions.linker import TableLinker, Versioned
from pivotlink.batch.partitions.output import OutputFolder, claimed
from pivotlink.batch.partitions.tasks import Task, has_any, link_part, name_digest, survey_file
from pivotlink.batch.partitions.views import Held, numbered
from pivotlink.batch.resuming.conditions import INDEX_CONDITION, command_conditions
from pivotlink.batch.tables.linking import Settled, named_columns, refuse_blanks, sum_up
from pivotlink.batch.tables.sampling import excerpt
from pivotlink.linker.decisions import Decision, Decisions
from pivotlink.textio.errors import InputError
from pivotlink.textio.progress import log, progress


def link_on_cluster(
    open_linker: Callable[[], Versioned],
    named_input: str,
    scheduler: str,
    partition_rows: int,
    *,
    output: str,
    encoding: str | None = None,
    **options: Any,
) -> None:
    """Link the partitions that `output` lacks, as its others were."""
    files = input_files(named_input, Path(output))
    with connected(scheduler) as cluster, claimed(Path(output).absolute()) as folder:
        linker = open_linker()
        folder.resume(command_conditions() | {INDEX_CONDITION: linker.info["generation"]}, files)
        record, decided = folder.record, _digests(linker.decisions())
        changed = {name for name, _ in record.get("decisions", decided).items() ^ decided.items()}
        if not (wanted := [file for file in files if changed or not folder.is_finished(file)]):
            log.info("%s has every partition already", output)
            return folder.mark(is_done=True)

        reading = {"columns": named_columns(options), "encoding": encoding, "size": partition_rows}
        whole, tasks = _survey(cluster, folder, wanted, reading)
        sample = Held(wanted[0].path, whole.header, numbered(whole.excerpt))
        earlier = _from_record(record["settled"]) if "settled" in record else None
        table_linker = TableLinker(linker, sample, options, earlier)
        finished = [task for task in tasks if task.target.exists()] if changed else []
        found = cluster.each(has_any, finished, name_place=whole.name_place, names=changed)
        folder.drop([task.target for task, is_outdated in found if is_outdated])
        record.update(header=whole.header, settled=table_linker.settled, decisions=decided)
        folder.mark(is_done=False)
        folder.save_record()

        missing = [task for task in tasks if not task.target.exists()]
        total = sum(one["parts"] for one in record["files"].values())
        log.info(f"Linking {len(missing):,} of {total:,} partition(s)")
        return _link(cluster, folder, missing, table_linker)


def _survey(
    cluster: Cluster, folder: OutputFolder, files: Sequence[InputFile], reading: Mapping[str, Any]
) -> tuple[Survey, list[Task]]:
    """Check the files before any linking. Return their joint excerpt, and all their parts."""
    whole, tasks = None, []
    with progress("Checking", len(files), "files") as bar:
        for file, own in cluster.each(survey_file, files, in_order=True, **reading):
            header = folder.record.get("header") or (whole or own).header
            if own.header != header:
                raise InputError(file.path, f"its columns are not the others': {', '.join(header)}")
            rows = numbered(chain(whole.excerpt if whole else (), own.excerpt))
            whole = replace(own, excerpt=excerpt(rows, own.name_place, len(header)))
            folder.record["files"][file.name] = {"stamp": file.stamp, "parts": len(own.parts)}
            parts = zip(own.parts, own.heights, folder.parts(file), strict=True)
            tasks += [Task(file, own.keys, *part) for part in parts]
            bar.update()
    assert whole
    return whole, tasks


def _link(
    cluster: Cluster, folder: OutputFolder, tasks: Sequence[Task], table_linker: TableLinker
) -> None:
    tally, refused = Counter[str](), 0
    shared = {"table_linker": table_linker, "drafts": folder.drafts}
    with progress("Linking", sum(task.height for task in tasks), "rows") as bar:
        for task, linked in cluster.each(link_part, tasks, False, **shared):
            task.file.check_unchanged()
            folder.publish(linked.draft, task.target)
            tally, refused = tally + linked.tally, refused + linked.refused
            bar.update(task.height)
    folder.mark(is_done=True)
    sum_up(tally, table_linker.settled.compared.values())
    refuse_blanks(refused)


def _digests(decisions: Sequence[Decision]) -> dict[str, str]:
    """Map each decided name to something that differs once the decisions on it do."""
    by_name = Decisions(decisions)
    return {
        name_digest(one.mention): xxh3_64_hexdigest(ascii(by_name.on(one.mention)).encode())
        for one in decisions
    }


def _from_record(stored: list[Any]) -> Settled:
    compared, context_places, kind = stored
    places = {int(place): field for place, field in compared.items()}
    return Settled(places, context_places, None if kind is None else tuple(map(tuple, kind)))
