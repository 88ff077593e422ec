"""Runs the steps whose keys have changed, and records each in the manifest as it finishes."""

import json
import os
import shutil
from collections.abc import Collection, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click

from pivotlink.indexer.engines import open_store
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.shipped import VARIABLE
from training.keys import code_files, file_hashes, value_hash
from training.step import ROOT, SEED, Job, Step
from training.worker import call_apart

MANIFEST = "manifest.json"
INDEX = "index"
_OWN_DATA = ["training/data/**/*.tsv", "training/data/**/*.jsonl"]

Record = dict[str, Any]


def read_manifest(output: Path) -> dict[str, Record]:
    return json.loads((output / MANIFEST).read_bytes())


def claim(output: Path) -> None:
    """Steps empty their folders, so only a new or an earlier output folder will do."""
    output.mkdir(parents=True, exist_ok=True)
    if not (output / MANIFEST).exists():
        if any(output.iterdir()):
            raise PivotlinkError(f"{output} is neither empty nor an earlier run's output")
        _write_manifest(output, {})


def run_steps(
    steps: Sequence[Step],
    chosen: Collection[str],
    data: Path,
    output: Path,
    given_index: str | None = None,
    tiny: bool = False,
) -> None:
    """Make the `chosen` steps' models, on top of the shipped ones of the other steps."""
    upstream: dict[str, str] = {}
    fitted: list[Path] = []
    index = ""
    for number, step in enumerate(steps):
        folder = output / step.name
        if step.name == INDEX and given_index:
            index = given_index
            upstream |= _outputs(step, index)
        elif step.name in chosen or (step.name == INDEX and _need_index(steps[number:], chosen)):
            job = Job(data, folder, "" if step.alone else index, tiny)
            upstream |= _bring_up_to_date(
                step, job, *(({}, []) if step.alone else (upstream, fitted))
            )
            fitted.append(folder)
            index = str(folder) if step.name == INDEX else index
        else:
            upstream |= file_hashes(ROOT, step.makes)


def _need_index(later: Sequence[Step], chosen: Collection[str]) -> bool:
    return any(step.name in chosen and not step.alone for step in later)


def _bring_up_to_date(
    step: Step, job: Job, upstream: dict[str, str], fitted: list[Path]
) -> dict[str, str]:
    output, module = job.folder.parent, f"training.steps.{step.name}"
    manifest, inputs = read_manifest(output), _inputs(step, job, module) | {"upstream": upstream}
    record = manifest.pop(step.name, {})
    if record.get("key") == value_hash(inputs) and _is_intact(step, job.folder, record):
        click.echo(f"{step.name}: unchanged")
    else:
        click.echo(f"{step.name}: running")
        _write_manifest(output, manifest)
        shutil.rmtree(job.folder, ignore_errors=True)
        job.folder.mkdir()
        _, seconds = call_apart(module, "run", job, _environment(fitted))
        made = _outputs(step, job.folder)
        if missing := set(step.makes) - set(made):
            raise PivotlinkError(f"the step {step.name} did not write {', '.join(sorted(missing))}")
        record = {"key": value_hash(inputs), **inputs, "outputs": made, "cpu_seconds": seconds}
        record["libraries"] = {name: version(name) for name in ("numpy", "onnxruntime", "torch")}
        _write_manifest(output, manifest | {step.name: record})
    if step.scores and "dev" not in record:
        with_own = _environment([*fitted, job.folder])
        record["dev"], seconds = call_apart("training.scores", step.scores, job, with_own)
        record["cpu_seconds"] += seconds
        _write_manifest(output, manifest | {step.name: record})
        click.echo(f"{step.name}: {json.dumps(record['dev'])}")
    return record["outputs"]


def _inputs(step: Step, job: Job, module: str) -> Record:
    for pattern in step.reads:
        if not any(job.data.glob(pattern)):
            raise PivotlinkError(f"{job.data} has no {pattern}, which the step {step.name} reads")
    code = code_files(module)
    own_data = file_hashes(ROOT, _OWN_DATA) if "training/documents.py" in code else {}
    return {
        "settings": {"seed": SEED, "tiny": job.tiny},
        "data": file_hashes(job.data, step.reads) | own_data,
        "code": file_hashes(ROOT, code),
    }


def _outputs(step: Step, where: Path | str) -> dict[str, str]:
    if step.name == INDEX:
        return {INDEX: open_store(where).manifest()["generation"]}
    return file_hashes(Path(where), step.makes)


def _is_intact(step: Step, folder: Path, record: Record) -> bool:
    try:
        return _outputs(step, folder) == record["outputs"]
    except PivotlinkError:
        return False


def _environment(fitted: list[Path]) -> dict[str, str]:
    variables = {VARIABLE: os.pathsep.join(map(str, fitted))}
    # The product caches vectors by teacher and basis, which all students share.
    for folder in fitted:
        if folder.name == "student":
            variables["PIVOTLINK_CACHE"] = str(folder / "cache")
    return variables


def _write_manifest(output: Path, manifest: dict[str, Record]) -> None:
    draft = output / f"{MANIFEST}.draft"
    draft.write_text(json.dumps(manifest, indent=1) + "\n")
    draft.replace(output / MANIFEST)
