"""Marks names in Mintaka's translations by aligning their words with the English question's."""

import json
import os
from pathlib import Path

import numpy as np

from pivotlink.alignment.unit_vectors import unit
from pivotlink.linker.documents import Document
from pivotlink.linker.reading import WORD_CUES, ReadDocument, Reader
from pivotlink.textio.files import cache_folder
from training.documents import Record, mintaka_documents
from training.keys import code_files, file_hashes, value_hash
from training.step import ROOT

LANGUAGES = ["ar", "de", "es", "fr", "hi", "it", "ja", "pt"]


def word_states(reader: Reader, rows: list[Record]) -> list[tuple[ReadDocument, np.ndarray]]:
    read = reader.prepare([Document(row["text"]) for row in rows])
    states: dict[int, list[np.ndarray]] = {id(one): [] for one in read}
    for one, _, inputs in reader.tagger_inputs(read):
        states[id(one)].append(inputs[:, :-WORD_CUES])
    stacked = [np.concatenate(states[id(one)]) for one in read]
    # Taking away each language's mean leaves what the words say.
    centre = np.concatenate(stacked).mean(axis=0)
    return [(one, unit(own - centre)) for one, own in zip(read, stacked, strict=True)]


def projected_documents(reader: Reader, data: Path) -> list[Record]:
    """Cached by all that the result depends on, so that refitting the ranker is quick."""
    code = ["training/projection.py", "training/documents.py", "linker/reading.py"]
    code += code_files("pivotlink.linker.documents") + code_files(
        "pivotlink.alignment.encoder.model"
    )
    questions = file_hashes(data, ["documents/mintaka.*.train.jsonl"])
    key = value_hash([questions, file_hashes(ROOT, code), reader.tagger_encoder.fingerprint])
    saved = cache_folder("training") / f"projected-{key}.json"
    if not saved.exists():
        draft = saved.with_suffix(f".{os.getpid()}")
        draft.write_text(json.dumps(_project_all(reader, data)))
        draft.replace(saved)
    return json.loads(saved.read_bytes())


def _project_all(reader: Reader, data: Path) -> list[Record]:
    english = mintaka_documents(data)
    by_id = {
        row["id"]: (row, *pair)
        for row, pair in zip(english, word_states(reader, english), strict=True)
    }
    projected = []
    for language in LANGUAGES:
        rows = [row for row in mintaka_documents(data, language) if row["id"] in by_id]
        for row, (read, states) in zip(rows, word_states(reader, rows), strict=True):
            source, source_read, source_states = by_id[row["id"]]
            close = states @ source_states.T
            runs = [
                _project(close, source_read.words_in((m["start"], m["end"])))
                for m in source["mentions"]
            ]
            covered = [word for run in runs if run for word in range(*run)]
            if all(runs) and len(covered) == len(set(covered)):
                spans = [read.characters_of(run) for run in runs if run]
                mentions = [
                    m | {"start": a, "end": b}
                    for m, (a, b) in zip(source["mentions"], spans, strict=True)
                ]
                projected.append({"lang": language, "text": row["text"], "mentions": mentions})
    return projected


def _project(close: np.ndarray, run: tuple[int, int]) -> tuple[int, int] | None:
    """Return the stretch between the words that are mutually nearest with words of the run."""
    partners, backwards = close.argmax(axis=1), close.argmax(axis=0)
    inside = (partners >= run[0]) & (partners < run[1])
    anchors = np.flatnonzero(inside & (backwards[partners] == np.arange(len(partners))))
    if not len(anchors) or (~inside[anchors[0] : anchors[-1]]).sum() > 1:
        return None
    first, last = int(anchors[0]), int(anchors[-1])
    sure = inside & (close.max(axis=1) > 0.35)
    while first > 0 and sure[first - 1]:
        first -= 1
    while last + 1 < len(sure) and sure[last + 1]:
        last += 1
    return first, last + 1
