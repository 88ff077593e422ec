"""An open index: the engine, the catalogue and its vectors, all of one generation."""

from functools import lru_cache
from typing import Any

from pivotlink.alignment.encoder.model import Encoder
from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.engines.store import IndexReplaced, Store
from pivotlink.retriever.index.upgrading import terms_folder
from pivotlink.retriever.index.vectors import CatalogueVectors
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
            self.catalogue = Catalogue(self.snapshot.folder)
            terms = terms_folder(self.catalogue, self.manifest)
            self.vectors = CatalogueVectors(self.snapshot.folder, terms, self.catalogue, encoder)
        except FileNotFoundError:
            raise IndexReplaced("the index was rebuilt while it was being opened") from None

    def is_current(self) -> bool:
        return self._store.manifest()["generation"] == self.manifest["generation"]
