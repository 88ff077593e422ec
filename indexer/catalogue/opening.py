"""Opening a generation's catalogue in the way that its engine and this machine call for."""

import os

from pivotlink.indexer.catalogue.catalogue import Catalogue
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.catalogue.server import ServerCatalogue
from pivotlink.indexer.engines.generation import Generation


def open_catalogue(snapshot: Generation) -> Catalogue:
    if snapshot.remote is None or os.getenv("PIVOTLINK_WHOLE_COPY", "") not in ("", "0"):
        return CatalogueFiles(snapshot.folder)
    return ServerCatalogue(snapshot.remote)
