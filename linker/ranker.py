"""The ranker: linear weights over named features, stored as JSON."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from pivotlink.linker.features import ENTITY_FEATURES, FIRST_OF_CONTEXT, NONE_FEATURES, Features
from pivotlink.linker.spotting import SPAN_FEATURES
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath, open_bytes
from pivotlink.textio.shipped import shipped_model

DEFAULT_RANKER = shipped_model("linker/data/ranker.json")
FORMAT = "pivotlink ranker"
VERSION = 1
MAX_BYTES = 1_000_000

_NAMES = {"entity": ENTITY_FEATURES, "none": NONE_FEATURES, "span": SPAN_FEATURES}


class Ranker(NamedTuple):
    entity: np.ndarray
    none: np.ndarray
    span: np.ndarray

    @classmethod
    def load(cls, path: FilePath = DEFAULT_RANKER) -> "Ranker":
        with open_bytes(path) as stream:
            content = stream.read(MAX_BYTES)
        try:
            stored = json.loads(content)
            if stored["format"] != FORMAT:
                raise ValueError
            if stored["version"] > VERSION:
                cause = (
                    f"a ranker of format {stored['version']}, but this pivotlink reads {VERSION}"
                )
                raise InputError(path, f"{cause}; upgrade it")
            parts = [
                np.array([float(stored[part][name]) for name in names])
                for part, names in _NAMES.items()
            ]
            np.asarray_chkfinite(np.concatenate(parts))
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise InputError(path, "not a ranker; `pivotlink train` makes one") from None
        return cls(*parts)

    def save(self, path: FilePath) -> None:
        """Write the weights, but never over a file that is not a ranker."""
        check_free(path)
        weights = {
            part: dict(zip(names, values.round(4).tolist(), strict=True))
            for (part, names), values in zip(_NAMES.items(), self, strict=True)
        }
        draft = Path(f"{path}.draft")
        draft.write_text(
            json.dumps({"format": FORMAT, "version": VERSION} | weights, indent=1) + "\n"
        )
        draft.replace(path)

    def chances(self, features: Features) -> np.ndarray:
        """Return each candidate's chance of being right, and last the chance that none is."""
        return softmax(np.append(features.entities @ self.entity, features.none @ self.none))

    def explain(self, features: Features, row: int) -> dict[str, float]:
        """Return what each kind of context added to a candidate's log odds."""
        parts = features.entities[row] * self.entity
        context, coherence = FIRST_OF_CONTEXT, ENTITY_FEATURES.index("like other entities")
        sums = {"context": parts[context:coherence].sum(), "coherence": parts[coherence:].sum()}
        return {name: round(float(value), 3) for name, value in sums.items() if value}


def check_free(path: FilePath) -> None:
    if not Path(path).parent.is_dir():
        raise InputError(path, "there is no such folder")
    if Path(path).exists():
        with Path(path).open("rb") as file:
            if FORMAT.encode() not in file.read(100):
                raise InputError(path, "this file exists and is not a ranker; choose another name")
