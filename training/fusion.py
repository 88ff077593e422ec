"""Fits the fusion network on mentions whose right entity is known. Needs torch."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch

from pivotlink.alignment.runtime import start_session
from pivotlink.alignment.spelling.export import export_network
from pivotlink.retriever.default.candidates import CandidateFinder
from pivotlink.retriever.default.evidence import (
    NAME_CONTEXT,
    NAME_SIGNALS,
    PADDING,
    Evidence,
    EvidenceGatherer,
)
from pivotlink.retriever.default.fused import score
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Request, best_of_each_entity
from pivotlink.textio.progress import progress
from training.fusion_network import Fusion
from training.step import SEED

_HARDEST, _RANDOM = 40, 24
_BATCH = 32
# How often a lesson hides the right entity, the catalogue's popularity, or its alias counts.
_NO_ANSWER, _NO_FAME, _NO_ALIASES = 0.08, 0.3, 0.3
# Train files favour popular entities; so the right one is at times made unknown and left unencoded.
_OBSCURE = 0.07
_COLUMN = {name: place for place, name in enumerate(NAME_SIGNALS + NAME_CONTEXT)}
_AXES = {
    "pairs": ["units", "words"],
    "units": ["units"],
    "cover": ["units", "slots"],
    "slots": ["slots"],
    "words": ["words"],
    "layout": ["names", "longest"],
    "zones": ["names", "longest"],
    "names": ["names"],
}


class Lesson(NamedTuple):
    evidence: Evidence
    right: np.ndarray
    stands_for: np.ndarray  # for each name, the log of how many names it was sampled in place of


def make_lessons(
    index: Index,
    finder: CandidateFinder,
    labelled: Sequence[tuple[str, str]],
    network: Path | None,
) -> Iterator[Lesson]:
    """Yield each (mention, entity id) with the wrong names that `network` likes best."""
    session = start_session(network) if network else None
    gatherer = EvidenceGatherer(index.catalogue, index.vectors)
    numbers = index.catalogue.find_entities([gold for _, gold in labelled])
    rng = np.random.default_rng(SEED)
    analysed = [(finder.analyse(text), numbers.get(gold, -1)) for text, gold in labelled]
    usable = [(mention, gold) for mention, gold in analysed if mention.units]
    for start in range(0, len(usable), 64):
        mentions, golds = zip(*usable[start : start + 64], strict=True)
        requests = [Request(mention.text) for mention in mentions]
        for found, gold in zip(finder.find(requests, mentions, 250, ()), golds, strict=True):
            evidence, names = gatherer.gather(*found), found.candidates.names
            entities = index.catalogue.name_entities[names]
            signals = evidence.names[:, : len(NAME_SIGNALS)]
            logits = score(session, evidence)[0] if session else signals.sum(axis=1)
            best = best_of_each_entity(entities, names, logits)
            yield _lesson(evidence, best, entities == gold, rng)


def fit(
    network: Fusion,
    lessons: Sequence[Lesson],
    passes: int,
    rate: float = 0.01,
    alter: Callable[[Evidence], None] | None = None,
) -> None:
    """Teach the network to pick the right name, or none. `alter` may edit each batch first."""
    rng = np.random.default_rng(SEED)
    order = sorted(range(len(lessons)), key=lambda row: lessons[row].evidence.pairs.shape[:2])
    batches = [order[start : start + _BATCH] for start in range(0, len(order), _BATCH)]
    steps = passes * len(batches)
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.003, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    with progress("Fitting fusion", steps, "batches") as bar:
        for number in np.concatenate([rng.permutation(len(batches)) for _ in range(passes)]):
            batch = [lessons[row] for row in batches[number]]
            evidence = _stack([lesson.evidence for lesson in batch])
            right = _padded([lesson.right for lesson in batch], 0)
            evidence.zones[right & (rng.random((len(batch), 1)) < _NO_ANSWER)] = PADDING
            present = evidence.zones[:, :, 0] < PADDING
            _hide(evidence, rng.random(len(batch)) < _NO_FAME, "fame", "most fame")
            _hide(evidence, rng.random(len(batch)) < _NO_ALIASES, "aliases")
            obscure = right & (rng.random((len(batch), 1)) < _OBSCURE) & _some_unencoded(evidence)
            _hide(evidence, obscure, "fame", "aliases", "meaning", "encoded")
            if alter:
                alter(evidence)
            logits = network(*map(torch.from_numpy, evidence))[0]
            logits = logits + torch.from_numpy(_padded([lesson.stands_for for lesson in batch], 0))
            logits = logits.masked_fill(torch.from_numpy(~present), -1e4)
            with_none = torch.nn.functional.pad(logits, (0, 1))
            right &= present
            answers = np.where(right.any(axis=1), right.argmax(axis=1), right.shape[1])
            loss = torch.nn.functional.cross_entropy(with_none, torch.from_numpy(answers))
            optimiser.zero_grad()
            loss.backward()
            torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
            optimiser.step()
            schedule.step()
            bar.update()


def save(network: Fusion, example: Lesson, path: Path) -> None:
    inputs = {
        name: (torch.from_numpy(part[None]), ["mentions", *_AXES[name]])
        for name, part in example.evidence._asdict().items()
    }
    export_network(network, inputs, ["logits", "mention_share", "name_share"], {}, path)


def _lesson(
    evidence: Evidence, ranked: np.ndarray, right: np.ndarray, rng: np.random.Generator
) -> Lesson:
    """Keep the right name, the hardest wrong ones, and a weighted sample of the long tail."""
    vectors = evidence.names[ranked][:, [_COLUMN["meaning"], _COLUMN["spelling"]]]
    sure = (np.arange(len(ranked)) < _HARDEST) | right[ranked]
    sure[vectors.argmax(axis=0)] = True
    chance = 1 / np.maximum(np.arange(len(ranked)), 1) * ~sure
    chance = np.where(sure, 1, np.minimum(chance * _RANDOM / max(chance.sum(), 1e-9), 1))
    drawn = rng.random(len(ranked)) < chance
    kept = ranked[drawn]
    return Lesson(
        _keep_names(evidence, kept), right[kept], -np.log(chance[drawn], dtype=np.float32)
    )


def _keep_names(evidence: Evidence, rows: np.ndarray) -> Evidence:
    zones = evidence.zones[rows]
    longest = (zones < PADDING).sum(axis=1).max()
    words, layout = np.unique(evidence.layout[rows, :longest], return_inverse=True)
    return evidence._replace(
        pairs=evidence.pairs[:, words],
        words=evidence.words[words],
        layout=layout,
        zones=zones[:, :longest].copy(),
        names=evidence.names[rows],
    )


def _stack(batch: list[Evidence]) -> Evidence:
    parts = zip(Evidence._fields, zip(*batch, strict=True), strict=True)
    return Evidence(*(_padded(arrays, PADDING * (name == "zones")) for name, arrays in parts))


def _padded(arrays: Sequence[np.ndarray], filler: int) -> np.ndarray:
    shape = np.max([array.shape for array in arrays], axis=0)
    stacked = np.full((len(arrays), *shape), filler, arrays[0].dtype)
    for target, array in zip(stacked, arrays, strict=True):
        target[tuple(map(slice, array.shape))] = array
    return stacked


def _some_unencoded(evidence: Evidence) -> np.ndarray:
    """Which mentions come from a catalogue larger than the vector budget."""
    return evidence.names[:, :1, _COLUMN["size"]] > np.log(1_000_000) / 12


def _hide(evidence: Evidence, where: np.ndarray, *signals: str) -> None:
    for signal in signals:
        evidence.names[:, :, _COLUMN[signal]][where] = 0
