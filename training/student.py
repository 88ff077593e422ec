"""Derives a student from a CLS-pooled encoder, a layer at a time, by least squares. Needs torch.

Each half of a layer loses the heads or neurons that the others can best stand in for (optimal
brain surgeon), and its output matrix is refitted so that the student's states return to the
teacher's. Nothing is learned by gradient descent, so a few minutes of one core are enough.
"""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from pivotlink.alignment.unit_vectors import quantise
from pivotlink.textio.progress import log

MARKER_LAYERS = 9
# Pulls a refitted matrix towards the teacher's, for the sake of text unlike the examples.
_RIDGE = 0.02
_BLOCK = 4096


class _Texts:
    """Token ids, sorted by length and laid end to end."""

    def __init__(self, ids: Sequence[Sequence[int]]) -> None:
        ids = sorted(ids, key=len)
        self.shapes = [(len(list(group)), length) for length, group in groupby(map(len, ids))]
        self.ids = torch.tensor([token for text in ids for token in text])
        self.places = torch.tensor([place for text in ids for place in range(len(text))])
        self.firsts = self.places == 0
        self.lasts = self.firsts.roll(-1)

    def attend(self, attention: Any, states: Tensor) -> Tensor:
        mixed = []
        sizes = [count * length for count, length in self.shapes]
        for rows, shape in zip(states.split(sizes), self.shapes, strict=True):
            parts = (
                part(rows.bfloat16())
                .view(*shape, attention.num_attention_heads, -1)
                .transpose(1, 2)
                for part in (attention.query, attention.key, attention.value)
            )
            mixed.append(scaled_dot_product_attention(*parts).transpose(1, 2).reshape(rows.shape))
        return torch.cat(mixed)


@torch.no_grad()
def derive_student(teacher: Any, texts: Sequence[str], price: float) -> dict[str, np.ndarray]:
    """Return a sentence-transformers model's student, as `Student` reads it, but for its basis.

    A neuron goes if it adds less than `price` to the states' relative squared error.
    """
    model = teacher[0].auto_model.bfloat16()
    laid = _Texts(teacher.tokenizer(list(texts)).input_ids)
    right = model.embeddings(laid.ids[None], position_ids=laid.places[None])[0].float()
    ours, markers = right.clone(), []
    parts: dict[str, np.ndarray] = {}
    for number, layer in enumerate(model.encoder.layer):
        if number <= MARKER_LAYERS:
            markers.append(torch.stack([right[laid.firsts].mean(0), right[laid.lasts].mean(0)]))
            ours[laid.firsts], ours[laid.lasts] = markers[-1]
        if number >= MARKER_LAYERS:
            ours[laid.lasts] = ours[laid.firsts]
        rows = ~laid.lasts if number >= MARKER_LAYERS else ~(laid.lasts | laid.firsts)
        attention = layer.attention.self
        mixed = laid.attend(attention, right), laid.attend(attention, ours)
        if layer is model.encoder.layer[-1]:
            mixed = mixed[0][laid.firsts], mixed[1][laid.firsts]
            right, ours, rows = right[laid.firsts], ours[laid.firsts], rows[laid.firsts]
        name, size = f"encoder.layer.{number}", attention.attention_head_size
        # A head costs four matrices' columns and a neuron two.
        right, ours, fitted = _refit(
            layer.attention.output, mixed, right, ours, rows, size, 2 * price
        )
        parts |= {f"{name}.attention.output.{key}": value for key, value in fitted.items()}
        wide = _in_blocks(layer.intermediate, right), _in_blocks(layer.intermediate, ours)
        right, ours, fitted = _refit(layer.output, wide, right, ours, rows, 1, price)
        parts |= {f"{name}.output.{key}": value for key, value in fitted.items()}
        heads = len(parts[f"{name}.attention.output.kept"]) // size
        log.info("Layer %d keeps %d heads and %d neurons", number, heads, len(fitted["kept"]))
    return parts | {"markers": torch.stack(markers).numpy()}


def _in_blocks(layer: Callable[[Tensor], Tensor], states: Tensor) -> Tensor:
    return torch.cat([layer(block.bfloat16()) for block in states.split(_BLOCK)])


def _refit(
    output: Any,
    inputs: tuple[Tensor, Tensor],
    right: Tensor,
    ours: Tensor,
    rows: Tensor,
    group: int,
    price: float,
) -> tuple[Tensor, Tensor, dict[str, np.ndarray]]:
    """Prune and refit one residual step. Return the teacher's and our next states, and the fit."""
    norm = output.LayerNorm.float()
    sums = right + _in_blocks(output.dense, inputs[0])
    seen, wanted = inputs[1][rows], (sums - ours)[rows]
    centre, offset = seen.mean(0, dtype=torch.float32), wanted.mean(0)
    gram, cross = torch.zeros(len(centre), len(centre)), torch.zeros(len(centre), len(offset))
    for block, target in zip(seen.split(_BLOCK), wanted.split(_BLOCK), strict=True):
        block = block - centre
        gram.addmm_(block.T, block, alpha=1 / len(seen))
        cross.addmm_(block.T, target - offset, alpha=1 / len(seen))
    ridge = _RIDGE * gram.diagonal().mean()
    gram.diagonal().add_(ridge)
    cross += ridge * output.dense.weight.T.float()
    right = norm(sums)
    sensitivity = norm.weight / sums[rows].std(1).median() / right[rows].var(0).sum().sqrt()
    kept = _worth_keeping(gram, cross * sensitivity, group, price)
    matrix = torch.linalg.solve(gram[kept][:, kept], cross[kept]).T.contiguous()
    bias = offset - matrix @ centre[kept]
    update = _in_blocks(lambda block: block[:, kept] @ matrix.T.bfloat16(), inputs[1])
    fitted = {
        "kept": kept.numpy().astype(np.int16),
        "rows": quantise(matrix.numpy()),
        "scales": matrix.abs().amax(1).numpy() / 127,
        "bias": bias.numpy(),
    }
    return right, norm(ours + update + bias), fitted


def _worth_keeping(gram: Tensor, cross: Tensor, group: int, price: float) -> Tensor:
    """Drop the cheapest groups, a few at a time, while an input costs less than `price`."""
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(gram))
    kept, weights = torch.arange(len(gram)), inverse @ cross
    while (count := len(kept) // group) > 1:
        blocks = inverse.view(count, group, count, group).diagonal(dim1=0, dim2=2).permute(2, 0, 1)
        grouped = weights.view(count, group, -1)
        errors = (grouped * torch.linalg.solve(blocks, grouped)).sum((1, 2)) / group
        cheapest = errors.argsort()[: max(count // 24, 1)]
        gone = torch.zeros(count, dtype=torch.bool)
        gone[cheapest[errors[cheapest] < price]] = True
        if not gone.any():
            break
        gone = gone.repeat_interleave(group)
        takes_over = torch.linalg.solve(inverse[gone][:, gone], inverse[gone][:, ~gone]).T
        weights = weights[~gone] - takes_over @ weights[gone]
        inverse = inverse[~gone][:, ~gone] - takes_over @ inverse[gone][:, ~gone]
        kept = kept[~gone]
    return kept
