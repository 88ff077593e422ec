"""Link names and text in any language to an English catalogue."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pivotlink.api import Linker
    from pivotlink.results import Candidate, Entity, Mention, Retrieval
    from pivotlink.retriever.paper import PaperSettings
    from pivotlink.textio.errors import PivotlinkError

__all__ = [
    "Candidate",
    "Entity",
    "Linker",
    "Mention",
    "PaperSettings",
    "PivotlinkError",
    "Retrieval",
]

# Imported on first use, so that the command line starts without numpy or the model.
_HOMES = {
    "Candidate": "results",
    "Entity": "results",
    "Linker": "api",
    "Mention": "results",
    "PaperSettings": "retriever.paper",
    "PivotlinkError": "textio.errors",
    "Retrieval": "results",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pivotlink' has no attribute {name!r}")
    return getattr(import_module(f"pivotlink.{_HOMES[name]}"), name)
