"""Gives an index the vectors of this release's term model, if it was built without them.

They are worked out from its own words into the cache. The index itself is left as it is, so it may
be read-only, or shared with older clients; its next update writes them into it.
"""

from pathlib import Path
from typing import Any

from pivotlink.alignment.terms.model import term_model
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.retriever.index.vector_build import VectorWriter
from pivotlink.textio.built_once import built_once
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import log

CACHE = "upgrades"


def has_current_terms(manifest: dict[str, Any]) -> bool:
    return manifest.get("terms") == term_model().fingerprint


def terms_folder(catalogue: CatalogueFiles, manifest: dict[str, Any]) -> Path:
    if has_current_terms(manifest):
        return catalogue.folder

    def write(draft: Path) -> None:
        log.info("An earlier release built this index. Adding what it lacks, once, to the cache")
        VectorWriter(draft, catalogue).write_terms()

    name = f"{manifest['generation']}-{term_model().fingerprint}"
    return built_once(cache_folder(CACHE) / name, write)
