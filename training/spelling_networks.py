"""The designs and losses of the shipped spelling networks, beyond those that PBEL trains."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from pivotlink.alignment.spelling import training
from pivotlink.alignment.spelling.examples import Example
from pivotlink.alignment.spelling.networks import DIMENSION, BiLstm, CharCnn, Network
from pivotlink.alignment.spelling.training import MARGIN, batch_margin

_SHARPNESS = 22


class TrigramBag(Network):
    """The sum of a word's letter and trigram vectors."""

    def __init__(self, natives: int) -> None:
        super().__init__(natives, DIMENSION, trigrams=True)

    def read(self, letters: Tensor, english: bool) -> Tensor:
        return letters.sum(dim=1)


class Convolution(Network):
    """Two convolutions, summed over the word, so that a compound is near the sum of its parts."""

    trains_in_bfloat16 = True

    def __init__(self, natives: int) -> None:
        super().__init__(natives, 96, trigrams=True)
        self.first = nn.Linear(3 * 96, 160)
        self.second = nn.Linear(3 * 160, 320)
        self.output = nn.Linear(320, DIMENSION, bias=False)

    def read(self, letters: Tensor, english: bool) -> Tensor:
        narrow = self.first(_windows(letters)).relu()
        wide = self.second(_windows(nn.functional.pad(narrow, (0, 0, 1, 1)))).relu()
        return self.output(wide.sum(dim=1))


def _windows(sequence: Tensor) -> Tensor:
    return torch.cat([sequence[:, :-2], sequence[:, 1:-1], sequence[:, 2:]], dim=2)


def max_margin(source: Tensor, english: Tensor, same: Tensor) -> Tensor:
    """Equation 7 of Liu et al., with another example of the batch as the negative."""
    others = torch.randperm(len(source))
    gap = (source * english[others]).sum(1) - (source * english).sum(1)
    return ((gap + MARGIN).relu() * ~same[torch.arange(len(source)), others]).mean()


def contrastive(source: Tensor, english: Tensor, same: Tensor) -> Tensor:
    """Cross-entropy of picking each example's own English side from the whole batch."""
    logits = (_SHARPNESS * source @ english.T).float()
    logits = logits.masked_fill(same.fill_diagonal_(False), -1e4)
    return functional.cross_entropy(logits, torch.arange(len(source)))


NETWORKS = {
    "convolution": Convolution,
    "bilstm": BiLstm,
    "trigrams": TrigramBag,
    "charcnn": CharCnn,
}
LOSSES = {"contrastive": contrastive, "max-margin": max_margin, "batch-margin": batch_margin}


def train_spelling(
    examples: Sequence[Example], design: str, loss: str, steps: int, output: Path
) -> None:
    training.train_spelling(examples, NETWORKS[design], steps, output, LOSSES[loss])
