"""A trained WikiME model and an anchor dictionary, as folders."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from pivotlink.linker.documents import Span
from pivotlink.linker.ranker import Ranker
from pivotlink.linker.wikime.anchors import Anchors
from pivotlink.linker.wikime.features import (
    NIL_FEATURES,
    TITLE_FEATURES,
    features_in_turn,
    read_mentions,
)
from pivotlink.linker.wikime.space import Space
from pivotlink.linker.wikime.spotting import Spotter
from pivotlink.textio.files import FilePath
from pivotlink.textio.saved_folder import SavedFolder

MODEL_FOLDER = SavedFolder("WikiME model", "train-wikime", "wikime.json", version=1)
ANCHORS_FOLDER = SavedFolder("dictionary of anchors", "anchors", "anchors.json", version=1)

_WEIGHTS = "weights.json"
_NAMES = {"title": TITLE_FEATURES, "NIL": NIL_FEATURES}


class Answer(NamedTuple):
    """A span's candidate titles by number, and their chances followed by that of NIL."""

    span: Span
    titles: np.ndarray
    chances: np.ndarray


class WikiME:
    """The folder that `pivotlink train-wikime` made. Give it as the `method` of a call."""

    def __init__(self, folder: FilePath) -> None:
        path = self._folder = Path(folder).absolute()
        with MODEL_FOLDER.reading(folder):
            self.anchors, self._space = Anchors(path), Space(path)
            self._spotter = Spotter(path, self.anchors)
            stored = json.loads((path / _WEIGHTS).read_bytes())
            title, nil = (
                np.asarray_chkfinite([stored[part][name] for name in names], float)
                for part, names in _NAMES.items()
            )
        self._ranker = Ranker(title, nil, np.empty(0))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self._folder,)

    def wikify(self, text: str, spans: Sequence[Span] | None) -> list[Answer]:
        """Answer for the given spans, in their order, or else for those that it finds."""
        asked = self._spotter.spans(text) if spans is None else spans
        ordered = sorted(set(asked))
        mentions = read_mentions(self.anchors, self._space, text, ordered)
        features = features_in_turn(self._space, mentions, self._ranker)
        answers = {
            span: Answer(span, mention.titles.numbers, self._ranker.chances(own))
            for span, mention, own in zip(ordered, mentions, features, strict=True)
        }
        return [answers[span] for span in asked]


def write_weights(folder: Path, ranker: Ranker) -> None:
    weights = {
        part: dict(zip(names, values.tolist(), strict=True))
        for (part, names), values in zip(_NAMES.items(), ranker, strict=False)
    }
    (folder / _WEIGHTS).write_text(json.dumps(weights, indent=1), "utf-8")


def open_anchors(folder: FilePath) -> tuple[Anchors, str | None]:
    """Return the anchors in a folder of either kind, and their language."""
    kind = MODEL_FOLDER if Path(folder, MODEL_FOLDER.manifest_name).exists() else ANCHORS_FOLDER
    with kind.reading(folder) as manifest:
        return Anchors(Path(folder)), manifest["language"]
