"""The files of an aligned word space."""

import json
from pathlib import Path
from tokenize import TokenError

import numpy as np

from pivotlink.alignment.spaces.word_table import WordVectors
from pivotlink.textio.errors import InputError
from pivotlink.textio.files import FilePath
from pivotlink.textio.saved_folder import SavedFolder

SPACE_FOLDER = SavedFolder("word space", "align", "space.json", version=1)

_WORDS = "words.json"
_ARRAYS = ("source.npy", "english.npy", "english-hubness.npy")
# numpy reads an array's header as Python source.
_DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    OverflowError,
    RecursionError,
    SyntaxError,
    TokenError,
)


def read_space(folder: FilePath) -> tuple[WordVectors, WordVectors, np.ndarray]:
    """Return the source table, the English table and the English words' hubness."""
    path = Path(folder)
    manifest = SPACE_FOLDER.manifest(folder)
    try:
        words = json.loads((path / _WORDS).read_bytes())
        arrays = [np.asarray(np.lib.format.open_memmap(path / name, "r")) for name in _ARRAYS]
        size, dimensions = len(words["english"]), manifest["dimensions"]
        shapes = [(len(words["source"]), dimensions), (size, dimensions), (size,)]
        if [array.shape for array in arrays] != shapes:
            raise ValueError("its files do not belong together")
        if any(array.dtype != np.float32 for array in arrays):
            raise ValueError("its vectors are not float32")
        for side in (words["source"], words["english"]):
            if not isinstance(side, list) or not set(map(type, side)) <= {str}:
                raise ValueError("its words are not text")
    except _DAMAGE as error:
        cause = f"the word space is damaged ({error}); run `pivotlink align` again"
        raise InputError(folder, cause) from None
    source, english, hubness = arrays
    return WordVectors(words["source"], source), WordVectors(words["english"], english), hubness


def write_space(
    folder: FilePath, source: WordVectors, english: WordVectors, english_hubness: np.ndarray
) -> None:
    words = {"source": list(source.words), "english": list(english.words)}
    arrays = (source.vectors, english.vectors, english_hubness)
    with SPACE_FOLDER.writing(folder, dimensions=source.dimensions) as new:
        for name, array in zip(_ARRAYS, arrays, strict=True):
            np.save(new / name, np.asarray(array, np.float32), allow_pickle=False)
        (new / _WORDS).write_text(json.dumps(words, ensure_ascii=False), "utf-8")
