"""Link names and text in any language to your catalogue."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pivotlink.api import Linker as Linker
    from pivotlink.fitting.wikime import count_anchors as count_anchors
    from pivotlink.fitting.wikime import train_wikime as train_wikime
    from pivotlink.linker.decisions import Decision as Decision
    from pivotlink.linker.wikime.model import WikiME as WikiME
    from pivotlink.results import Candidate as Candidate
    from pivotlink.results import Entity as Entity
    from pivotlink.results import Mention as Mention
    from pivotlink.results import Retrieval as Retrieval
    from pivotlink.retriever.baselines.pbel import PbelSettings as PbelSettings
    from pivotlink.retriever.paper import PaperSettings as PaperSettings
    from pivotlink.textio.errors import PivotlinkError as PivotlinkError

# Imported on first use, so that the command line starts without numpy or the model.
_HOMES = {
    "Candidate": "results",
    "Decision": "linker.decisions",
    "Entity": "results",
    "Linker": "api",
    "Mention": "results",
    "PaperSettings": "retriever.paper",
    "PbelSettings": "retriever.baselines.pbel",
    "PivotlinkError": "textio.errors",
    "Retrieval": "results",
    "WikiME": "linker.wikime.model",
    "count_anchors": "fitting.wikime",
    "train_wikime": "fitting.wikime",
}
__all__ = list(_HOMES)

# These libraries report on their use unless this is set before they are first imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("OTEL_PYTHON_INSTRUMENTATION_ELASTICSEARCH_ENABLED", "false")


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pivotlink' has no attribute {name!r}")
    return getattr(import_module(f"pivotlink.{_HOMES[name]}"), name)
