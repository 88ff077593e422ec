"""The few fitted weights of fields and columns. Each multiplies a feature into log odds."""

import json
from collections.abc import Sequence
from functools import cache

import numpy as np

from pivotlink.textio.shipped import shipped_model

PATH = "linker/data/rows.json"


@cache
def weights(group: str, features: Sequence[str]) -> np.ndarray:
    stored = json.loads(shipped_model(PATH).read_bytes())[group]
    return np.array([stored[feature] for feature in features])
