"""Trains a spelling network and saves it as ONNX. Needs torch."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from pivotlink.alignment.spelling.examples import Example
from pivotlink.alignment.spelling.export import export_network
from pivotlink.alignment.spelling.letters import spell_out
from pivotlink.alignment.spelling.model import FORMAT_VERSION
from pivotlink.alignment.spelling.networks import DIMENSION, Network
from pivotlink.textio.progress import progress

BATCH = 1024

MARGIN = 0.5
_LOOKALIKES = 16
# The share of words shown without their native characters, as an unknown script would be.
_NATIVE_DROPOUT = 0.25


def batch_margin(source: Tensor, english: Tensor, same: Tensor) -> Tensor:
    """Equation 7 of Liu et al., with every other example of the batch as a negative."""
    cosines = (source @ english.T).float()
    return ((cosines - cosines.diagonal()[:, None] + MARGIN).relu() * ~same).sum(1).mean()


def train_spelling(
    examples: Sequence[Example],
    design: Callable[[int], Network],
    steps: int,
    output: Path,
    loss: Callable[[Tensor, Tensor, Tensor], Tensor] = batch_margin,
) -> None:
    """Train for `steps` batches. An example given twice is drawn twice as often."""
    torch.manual_seed(0)
    data = _NumberedExamples(examples)
    network = design(len(data.natives))
    tables = list(network.tables.parameters())
    layers = [weight for name, weight in network.named_parameters() if "tables" not in name]
    groups = [{"params": tables, "lr": 0.04}, {"params": layers, "lr": 0.004}]
    optimiser = torch.optim.AdamW(groups, weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 30, 1 - step / steps)
    )
    in_bfloat16 = network.trains_in_bfloat16 and torch.cpu.get_capabilities().get("avx512_bf16")
    with progress("Training", steps, "batches") as bar:
        for batch in islice(data.batches(), steps):
            with torch.autocast("cpu", enabled=bool(in_bfloat16)):
                names = torch.from_numpy(data.english_names[batch])
                sides = (data.embed(network, batch, english) for english in (False, True))
                error = loss(next(sides), next(sides), names[:, None] == names)
            optimiser.zero_grad()
            error.backward()
            optimiser.step()
            schedule.step()
            bar.update()
    _export(network, data.natives, output)


class _NumberedExamples:
    """The examples as arrays of word numbers."""

    def __init__(self, examples: Sequence[Example]) -> None:
        self.rng = np.random.default_rng(0)
        words = list(dict.fromkeys(word for example in examples for word in chain(*example)))
        counts = Counter(chain.from_iterable(words))
        self.natives = "".join(sorted(c for c in counts if counts[c] >= 3 and not c.isascii()))
        self.letters = spell_out(words, {c: i for i, c in enumerate(self.natives, 1)})
        numbers = {word: number for number, word in enumerate(words)}
        self.sides = []
        for names in zip(*examples, strict=True):
            padded = np.full((len(names), max(map(len, names))), -1, np.int32)
            for row, name in zip(padded, names, strict=True):
                row[: len(name)] = [numbers[word] for word in name]
            self.sides.append(padded)
        english = [" ".join(example.english) for example in examples]
        self.english_names = _ranks(english)
        self.orders = [self.english_names, _ranks([name[::-1] for name in english])]

    def batches(self) -> Iterator[np.ndarray]:
        """Yield batches made of runs that start or end alike, so that negatives are hard."""
        count = len(self.english_names)
        run = min(_LOOKALIKES, count)
        while True:
            for ranks in self.orders:
                order = np.argsort(ranks + self.rng.normal(0, 40, count))
                runs = self.rng.permutation(order[: count - count % run].reshape(-1, run))
                yield from np.array_split(runs.ravel(), max(1, count // BATCH))

    def embed(self, network: Network, batch: np.ndarray, english: bool) -> Tensor:
        names = self.sides[english][batch]
        owners, places = np.nonzero(names >= 0)
        groups = list(self.letters.by_length(names[owners, places]))
        hidden = (self.rng.random(len(batch)) < _NATIVE_DROPOUT)[owners]
        for rows, codes in groups:
            codes[hidden[rows], :, 1] = 0
        # One look-up for all lengths: each makes a gradient as large as its table.
        flat = np.concatenate([codes.reshape(-1, 3) for _, codes in groups])
        pieces = network.embed(torch.from_numpy(flat)).split([c[..., 0].size for _, c in groups])
        words = [
            network.read(piece.view(*codes.shape[:2], -1), english)
            for piece, (_, codes) in zip(pieces, groups, strict=True)
        ]
        order = torch.from_numpy(owners[np.concatenate([rows for rows, _ in groups])])
        sums = torch.zeros(len(batch), DIMENSION).index_add(0, order, torch.cat(words).float())
        return functional.normalize(sums)


def _ranks(names: list[str]) -> np.ndarray:
    ranks = {name: rank for rank, name in enumerate(sorted(set(names)))}
    return np.array([ranks[name] for name in names])


def _export(network: Network, natives: str, output: Path) -> None:
    network.tables.half()
    inputs = {"codes": (torch.zeros(1, 5, 3, dtype=torch.int32), ["words", "letters"])}
    notes = {"format": FORMAT_VERSION, "natives": natives, "dimension": str(DIMENSION)}
    export_network(network, inputs, ["source", "english"], notes, output)
