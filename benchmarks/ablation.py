"""What each signal is worth: take it away, refit fusion briefly, and measure on the dev files.

It refits on the lessons that `python -m training` keeps in its output folder.
"""

from contextlib import ExitStack
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import click
import numpy as np
import torch
from report import data_argument, index_option, names_files, print_header, print_row, records
from safetensors.torch import load_file

from pivotlink.indexer.engines import open_store
from pivotlink.indexer.engines.query import Hits
from pivotlink.retriever.default import fused, lattice
from pivotlink.retriever.default.evidence import NAME_CONTEXT, NAME_SIGNALS, PAIR_SIGNALS, Evidence
from pivotlink.retriever.default.units import Kind
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Request
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.files import cache_folder
from training.fusion import fit, save
from training.fusion_network import Fusion
from training.steps.fusion import stored_lessons

SOUNDS = ("letters shared", "consonants shared", "consonant classes shared")
NONE = np.empty(0, np.int64)


class Signal(NamedTuple):
    """Its columns for word pairs and for names, its kinds of unit, and its source of candidates."""

    pairs: tuple[str, ...] = ()
    names: tuple[str, ...] = ()
    kinds: tuple[Kind, ...] = ()
    source: str = ""

    def erase(self, evidence: Evidence) -> None:
        evidence.pairs[..., [PAIR_SIGNALS.index(name) for name in self.pairs]] = 0
        evidence.names[..., [(NAME_SIGNALS + NAME_CONTEXT).index(name) for name in self.names]] = 0
        evidence.cover[evidence.units[..., list(self.kinds)].any(axis=-1)] = 0


SIGNALS = {
    "nothing": Signal(),
    "the lattice search": Signal(source="lattice"),
    "word meanings": Signal(pairs=("meaning", "meaning against the best"), source="meaning"),
    "word spellings": Signal(pairs=("spelling", "spelling against the best"), source="spelling"),
    "whole-name meanings": Signal(names=("meaning", "encoded"), source="names_by_meaning"),
    "whole-name spellings": Signal(names=("spelling",), source="names_by_spelling"),
    "letters and consonants": Signal(pairs=SOUNDS, names=SOUNDS),
    "compounds, stems and runs": Signal(kinds=(Kind.PART, Kind.STEM, Kind.RUN)),
    "initials": Signal(names=("initials",), kinds=(Kind.INITIALS,)),
    "popularity and alias counts": Signal(names=("fame", "most fame", "aliases")),
}


def without(signal: Signal, index: Index, stack: ExitStack) -> None:
    score, options = fused.score, lattice.weighted_options

    def erased_score(network: Any, evidence: Evidence) -> list[np.ndarray]:
        signal.erase(evidence)
        return score(network, evidence)

    def other_options(pivots: Any, count: int) -> dict[int, tuple[float, str]]:
        if pivots.unit.kind in signal.kinds:
            return {}
        if signal.source == "meaning":
            return options(pivots._replace(meaning=None), count)
        if signal.source == "spelling":
            return options(pivots._replace(spelling=None), count)
        return options(pivots, count)

    stack.enter_context(patch.object(fused, "score", erased_score))
    stack.enter_context(patch.object(lattice, "weighted_options", other_options))
    if signal.source == "meaning":
        stack.enter_context(patch.object(lattice, "_TOGETHER", 0))
    if signal.source == "lattice":
        stack.enter_context(
            patch.object(index.snapshot, "search", lambda q, *_: [Hits(NONE, NONE)] * len(q))
        )
    if signal.source.startswith("names_"):
        table = getattr(index.vectors, signal.source)
        stack.enter_context(patch.object(table, "search", lambda queries, _: [NONE] * len(queries)))


@click.command(help=__doc__)
@data_argument
@index_option
@click.option("--trained", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--every", default=8, help="Use one dev mention in this many.")
def main(data: Path, index: str, trained: Path, every: int) -> None:
    torch.set_num_threads(1)
    opened, lessons, work = (
        Index(open_store(index)),
        stored_lessons(trained / "fusion"),
        cache_folder("benchmarks"),
    )
    documents = records(
        data / "documents" / f"{name}.dev.jsonl"
        for name in ("nerel.ru", "news100.de", "mintaka.en")
    )
    in_text = {
        (row["text"][m["start"] : m["end"]], m["gold"])
        for row in documents
        for m in row["mentions"]
        if m.get("gold")
    }
    sets = [
        [(row["mention"], row["gold"]) for row in records(names_files(data))][::every],
        sorted(in_text)[:: every // 2 or 1],
    ]
    numbers = opened.catalogue.find_entities([gold for pairs in sets for _, gold in pairs])
    retriever = Retriever(opened)
    print(f"{len(sets[0]):,} titles and {len(sets[1]):,} mentions from text")
    print_header(["Without", "Titles R@1", "R@30", "Text R@1", "R@30"])
    for name, signal in SIGNALS.items():
        network = Fusion()
        network.load_state_dict(load_file(trained / "fusion" / "fusion.safetensors"))
        fit(network, lessons, 1, 0.003, signal.erase)
        save(network, lessons[0], work / "ablated.onnx")
        row: list[object] = [name]
        with ExitStack() as stack:
            session = fused.start_session(work / "ablated.onnx")
            stack.enter_context(patch.object(retriever.methods.default, "_network", session))
            without(signal, opened, stack)
            for pairs in sets:
                rankings = retriever.rank([Request(text) for text, _ in pairs], 30)
                golds = [numbers[gold] for _, gold in pairs]
                for top in (1, 30):
                    row.append(
                        float(
                            np.mean(
                                [
                                    g in r.entities[:top]
                                    for g, r in zip(golds, rankings, strict=True)
                                ]
                            )
                        )
                    )
        print_row(row)


if __name__ == "__main__":
    main()
