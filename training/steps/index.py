"""Indexes the knowledge base with the models made so far."""

from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.index.building import build_index
from training.step import Job

_TABLES = ("entities", "redirects", "descriptions", "qids", "types")


def run(job: Job) -> None:
    tables = job.either(_TABLES, _TABLES[:1])
    build_index(
        [job.data / "kb" / f"{name}.tsv.xz" for name in tables], job.folder, SourceOptions()
    )
