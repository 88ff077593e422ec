"""Rows of one table that would become one entity, although they seem to be two."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from pivotlink.textio.errors import InputError, line_name
from pivotlink.textio.files import FilePath


class Clashes:
    """Finds rows that share a key and differ in value. It keeps only hashes: 24 bytes a row."""

    def __init__(self) -> None:
        self._noted: list[np.ndarray] = []
        self._cause = ""

    def note(self, keys: pa.Array, values: pa.Array, lines: pa.Array, cause: str) -> None:
        """`cause` is what to say of a clash, with LINE for the earlier row's line."""
        given = pc.and_(keys.is_valid(), values.is_valid())
        hashes = [
            np.fromiter(map(hash, texts.filter(given).to_pylist()), np.int64)
            for texts in (keys, values)
        ]
        self._noted.append(np.stack([*hashes, lines.filter(given).to_numpy()]))
        self._cause = cause

    def check(self, path: FilePath) -> None:
        if not self._noted:
            return
        keys, values, lines = np.concatenate(self._noted, axis=1)
        order = np.argsort(keys, kind="stable")
        places = np.flatnonzero((np.diff(keys[order]) == 0) & (np.diff(values[order]) != 0))
        if len(places):
            first = places[order[places + 1].argmin()]
            earlier, later = lines[order[first : first + 2]].tolist()
            raise InputError(path, self._cause.replace("LINE", line_name(path, earlier), 1), later)
