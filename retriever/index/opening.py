"""An open index: the engine, the catalogue and its vectors, all of one generation."""

from functools import lru_cache
from typing import Any

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.opening import open_catalogue
from pivotlink.indexer.engines.store import IndexReplaced, Store
from pivotlink.retriever.index.publishing import read_limits
from pivotlink.retriever.index.upgrading import has_current_terms, terms_folder
from pivotlink.retriever.index.vectors import CatalogueVectors, Reach
from pivotlink.textio.errors import PivotlinkError


@lru_cache(maxsize=2)
def shared_encoder(model: str) -> Encoder:
    """Return the one copy of a model that this process's indexes share."""
    return Encoder(model)


def encoder_of(manifest: dict[str, Any], model: str | None) -> Encoder:
    """Return an index's encoder. `model` says where it is on this machine, if not where it was."""
    encoder = shared_encoder(model or manifest["model"])
    if encoder.fingerprint != manifest["model_weights"]:
        raise PivotlinkError(
            f"this index was built with other weights than {model or manifest['model']} "
            f"has now. Give the model that built it ({manifest['model']}) with --model, "
            "or build the index again"
        )
    return encoder


class Index:
    def __init__(self, store: Store, model: str | None = None) -> None:
        self._store = store
        self.snapshot = store.open()
        self.manifest = self.snapshot.manifest
        encoder = encoder_of(self.manifest, model)
        try:
            self.catalogue = catalogue = self._open_catalogue()
            if isinstance(catalogue, CatalogueFiles):
                folder, reach = catalogue.folder, Reach()
                terms = terms_folder(catalogue, self.manifest)
            else:
                folder = terms = catalogue.folder
                reach = read_limits(folder).reach
            self.vectors = CatalogueVectors(folder, terms, catalogue, encoder, reach)
        except FileNotFoundError:
            raise IndexReplaced("the index was rebuilt while it was being opened") from None

    def whole_catalogue(self) -> CatalogueFiles:
        """Return the catalogue's files, which from a server may first have to be downloaded."""
        if isinstance(self.catalogue, CatalogueFiles):
            return self.catalogue
        return CatalogueFiles(self.snapshot.folder)

    def _open_catalogue(self) -> Catalogue:
        if has_current_terms(self.manifest):
            return open_catalogue(self.snapshot)
        return CatalogueFiles(self.snapshot.folder)

    def is_current(self) -> bool:
        return self._store.manifest()["generation"] == self.manifest["generation"]
