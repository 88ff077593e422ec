"""Building an index: catalogue files in, a published index out."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.terms.model import term_model
from pivotlink.indexer.catalogue.build import index_names
from pivotlink.indexer.catalogue.catalogue import ENTITIES_FILE, NAMES_FILE
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.merge import merge_sources
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.index.defaults import ALL, MODEL, NAME_VECTORS, WORD_VECTORS
from pivotlink.retriever.index.opening import shared_encoder
from pivotlink.retriever.index.publishing import write_for_clients
from pivotlink.retriever.index.vector_build import VectorWriter
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import FilePath


def build_index(
    sources: Sequence[FilePath],
    where: FilePath,
    options: SourceOptions,
    model: str = MODEL,
    word_vectors: int = WORD_VECTORS,
    name_vectors: int | None = None,
) -> dict[str, Any]:
    """Build and publish an index, and return its manifest."""
    if word_vectors < 1 or (name_vectors or 0) < 0:
        raise PivotlinkError("word_vectors must be at least 1, and name_vectors at least 0")
    store = open_store(where)
    model = str(Path(model).resolve()) if Path(model).is_dir() else model
    seconds: dict[str, float] = {}

    @contextmanager
    def timed(step: str) -> Iterator[None]:
        started = time.monotonic()
        yield
        seconds[step] = round(time.monotonic() - started, 1)

    try:
        with store.building() as draft:
            folder = draft.folder
            with timed("reading"):
                report = merge_sources(
                    sources, options, folder / ENTITIES_FILE, folder / NAMES_FILE
                )
            with timed("indexing"):
                index_names(draft)
            with timed("vectors"):
                encoder = shared_encoder(model)
                if name_vectors is None:
                    name_vectors = ALL if encoder.on_gpu else NAME_VECTORS
                budgets = {"words": word_vectors, "names": name_vectors}
                counts = write_vectors(folder, encoder, budgets)
            write_for_clients(draft, budgets, None)
            about = {
                "built": now(),
                "sources": [Path(source).name for source in sources],
                "model": model,
                "model_weights": encoder.fingerprint,
                "budgets": budgets,
                "seconds": seconds,
            }
            draft.publish(about | asdict(report) | counts)
    except OSError as error:
        raise PivotlinkError(f"could not build the index at {where}: {error}") from None
    return store.manifest()


def write_vectors(
    folder: Path, encoder: Encoder, budgets: dict[str, int], base: Path | None = None
) -> dict[str, Any]:
    """Write the vectors beside the catalogue's files, and return what the manifest says of them."""
    catalogue = CatalogueFiles(folder, base)
    writer = VectorWriter(folder, catalogue, base)
    counts: dict[str, Any] = {
        "words": int((catalogue.word_counts > 0).sum()),
        "word_vectors": writer.write_word_meanings(encoder, budgets["words"]),
        "name_vectors": writer.write_name_meanings(encoder, budgets["names"]),
    }
    writer.write_spellings()
    writer.write_terms()
    writer.write_sounds()
    return counts | {"terms": term_model().fingerprint}


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
