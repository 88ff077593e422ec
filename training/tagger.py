"""Trains the name tagger and the entity type classifier. Needs torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from safetensors.numpy import save_file
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout
from torch.nn.utils.rnn import pad_sequence

from pivotlink.alignment.spelling.export import export_network
from pivotlink.linker.documents import Span
from pivotlink.linker.reading import BEGIN, END, INSIDE, OUTSIDE, SINGLE, TAGS, WORD_CUES
from pivotlink.linker.types import TYPES
from pivotlink.textio.progress import progress
from training.step import SEED

UNLABELLED = -100

_WIDTH = 128
_BATCH = 32


class Tagged(NamedTuple):
    """A passage's words: inputs, tags and types, the last two UNLABELLED where not known."""

    inputs: np.ndarray
    tags: np.ndarray
    types: np.ndarray


class Tagger(nn.Module):
    """A word's state and cues, and its neighbours', give its place in a name and its type."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.states = nn.Linear(inputs - WORD_CUES, _WIDTH)
        self.cues = nn.Linear(WORD_CUES, _WIDTH)
        self.neighbours = nn.Conv1d(_WIDTH, _WIDTH, 3, padding=1)
        self.tags = nn.Linear(_WIDTH, len(TAGS))
        self.types = nn.Linear(_WIDTH, len(TYPES))

    def forward(self, words: Tensor) -> tuple[Tensor, Tensor]:
        states, cues = words[:, :, :-WORD_CUES], words[:, :, -WORD_CUES:]
        own = (self.states(dropout(states, 0.3, self.training)) + self.cues(3 * cues)).relu()
        own = dropout(own, 0.2, self.training) * (states.abs().amax(dim=2, keepdim=True) > 0)
        mixed = own + self.neighbours(own.transpose(1, 2)).transpose(1, 2).relu()
        return self.tags(mixed), self.types(mixed)


def word_labels(
    count: int, runs: Sequence[tuple[Span, str | None]], complete: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Label a document's words. Unless it is `complete`, unmarked words may be names too."""
    tags = np.full(count, OUTSIDE if complete else UNLABELLED)
    types = np.full(count, UNLABELLED)
    for (first, end), kind in runs:
        if end > first:
            tags[first:end] = (
                [SINGLE] if end - first == 1 else [BEGIN, *[INSIDE] * (end - first - 2), END]
            )
            types[first:end] = TYPES.index(kind) if kind else UNLABELLED
    return tags, types


def train_tagger(passages: Sequence[Tagged], passes: int, output: Path) -> None:
    torch.manual_seed(SEED)
    rng = np.random.default_rng(SEED)
    tagger = Tagger(passages[0].inputs.shape[1])
    ordered = sorted(passages, key=lambda passage: len(passage.tags) + rng.random())
    batches = [ordered[start : start + _BATCH] for start in range(0, len(ordered), _BATCH)]
    steps = passes * len(batches)
    optimiser = torch.optim.AdamW(tagger.parameters(), 0.002, weight_decay=0.1, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / steps)
    with progress("Training the tagger", steps, "batches") as bar:
        for number in np.concatenate([rng.permutation(len(batches)) for _ in range(passes)]):
            inputs, *answers = (
                pad_sequence([torch.from_numpy(array) for array in arrays], True, filler)
                for arrays, filler in zip(
                    zip(*batches[number], strict=True), (0, UNLABELLED, UNLABELLED), strict=True
                )
            )
            tag_loss, type_loss = (
                cross_entropy(logits.transpose(1, 2), answer, reduction="sum", label_smoothing=0.01)
                for logits, answer in zip(tagger(inputs.float()), answers, strict=True)
            )
            optimiser.zero_grad()
            ((tag_loss + type_loss) / answers[0].numel()).backward()
            optimiser.step()
            schedule.step()
            bar.update()
    example = torch.from_numpy(passages[0].inputs[None]).float()
    export_network(
        tagger, {"words": (example, ["passages", "length"])}, ["tags", "types"], {}, output
    )


def train_entity_types(vectors: np.ndarray, kinds: Sequence[str], output: Path) -> None:
    """Fit a linear classifier on entities' name and description vectors, side by side."""
    inputs, answers = torch.from_numpy(vectors), torch.tensor([TYPES.index(kind) for kind in kinds])
    weight = torch.zeros(len(TYPES), vectors.shape[1], requires_grad=True)
    optimiser = torch.optim.Adam([weight], 0.05)
    for _ in range(300):
        optimiser.zero_grad()
        (cross_entropy(inputs @ weight.T, answers) + 1e-4 * weight.square().sum()).backward()
        optimiser.step()
    save_file({"weight": weight.detach().numpy()}, output)
