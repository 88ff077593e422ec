"""Learns which directions of the encoder's space tell a name's translation from other names.

LaBSE was trained on sentences. On names, much of a vector says which language, script and letter
case it is in; a linear map fitted on title pairs plays that down. Needs torch.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, normalize

DIMENSION = 128

_STEPS, _RATE, _SHARPNESS = 600, 0.002, 14
# Holds the map near the identity. Without it, names unlike Wikipedia's titles lose accuracy.
_PULL = 0.4


def fit_basis(vectors: np.ndarray, kinds: Sequence[tuple[np.ndarray, int]]) -> np.ndarray:
    """Return a map from `vectors`' space to one of `DIMENSION` axes.

    Each of `kinds` has [pairs, 2] rows of a text and its English, and how many a batch takes.
    """
    generator = torch.Generator().manual_seed(0)
    texts, identity = torch.from_numpy(vectors), torch.eye(vectors.shape[1])
    matrix = identity.clone().requires_grad_()
    optimiser = torch.optim.Adam([matrix], _RATE)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: 1 - step / _STEPS)
    for _ in range(_STEPS):
        batch = torch.cat(
            [
                torch.from_numpy(pairs)[torch.randint(len(pairs), (count,), generator=generator)]
                for pairs, count in kinds
            ]
        )
        foreign, english = normalize(texts[batch] @ matrix, dim=2).unbind(1)
        also_right = (batch[:, 1] == batch[:, 1:]).fill_diagonal_(False)
        logits = (_SHARPNESS * foreign @ english.T).masked_fill(also_right, -torch.inf)
        drift = (matrix - identity).square().sum(1).mean()
        loss = cross_entropy(logits, torch.arange(len(batch))) + _PULL * drift
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    fitted = matrix.detach()
    # Turned at random, so that every axis has a like share, as int8 rows and PQ codes need.
    turn = torch.linalg.qr(torch.randn(DIMENSION, DIMENSION, generator=generator)).Q
    return (fitted @ main_axes(normalize(texts @ fitted), DIMENSION) @ turn).numpy()


def main_axes(vectors: Tensor, count: int) -> Tensor:
    """Return the axes that hold the most of the vectors' length, as columns."""
    return torch.linalg.eigh(vectors.T @ vectors).eigenvectors[:, -count:].flip(1)
