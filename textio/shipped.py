"""Where the shipped models are.

`PIVOTLINK_MODELS` lists folders, laid out like the source tree, whose models are used instead.
Set it before the process starts.
"""

import os
from pathlib import Path

VARIABLE = "PIVOTLINK_MODELS"


def shipped_model(path: str) -> Path:
    """Return the file of a model, given by its path in the source tree."""
    others = (Path(folder, path) for folder in os.getenv(VARIABLE, "").split(os.pathsep) if folder)
    return next(filter(Path.exists, others), Path(__file__).parents[1] / path)
