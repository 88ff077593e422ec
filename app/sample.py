"""The bundled sample catalogue, indexed into the cache the first time that it is used."""

from pathlib import Path

import xxhash

from pivotlink.alignment.spelling.model import DEFAULT_NETWORK
from pivotlink.alignment.terms.model import term_model
from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.store import FORMAT_VERSION
from pivotlink.indexer.sources.options import SourceOptions
from pivotlink.retriever.index.defaults import MODEL
from pivotlink.retriever.index.opening import shared_encoder
from pivotlink.textio.built_once import built_once
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import log

SAMPLE = Path(__file__).parent / "data" / "sample.tsv"


def sample_index(model: str | None) -> Path:
    log.info("Using the bundled sample catalogue; name your own index with --index")
    inputs = [
        SAMPLE.read_bytes(),
        DEFAULT_NETWORK.read_bytes(),
        term_model().fingerprint.encode(),
        f"{shared_encoder(model or MODEL).fingerprint} {model} {FORMAT_VERSION}".encode(),
    ]
    folder = cache_folder("sample") / xxhash.xxh3_64_hexdigest(b"".join(inputs))

    def build(draft: Path) -> None:
        from pivotlink.retriever.index.building import build_index

        build_index([SAMPLE], draft, SourceOptions(), model or MODEL)

    return built_once(folder, build, _opens)


def _opens(folder: Path) -> bool:
    try:
        open_store(folder).open()
    except PivotlinkError:  # not built yet, or damaged
        return False
    return True
