"""Trains the pair classifier to pick the gold entity from among the retriever's wrong answers."""

from collections.abc import Sequence

import numpy as np
import torch
import transformers

from pivotlink.linker.bert.groups import Group, evenly_described
from pivotlink.linker.bert.model import PairClassifier
from pivotlink.textio.errors import PivotlinkError
from pivotlink.textio.progress import progress

_GROUPS_A_STEP = 4
_WARM_UP = 0.1


def fit(
    classifier: PairClassifier,
    groups: Sequence[Group],
    *,
    epochs: int,
    layers: int,
    learning_rate: float,
    seed: int,
) -> None:
    """Fit the output layer and the top `layers` by a softmax over each group."""
    random = np.random.default_rng(seed)
    weights = _unfreeze_top(classifier.model, layers)
    optimizer = torch.optim.AdamW(weights, learning_rate, fused=True)
    starts = range(0, len(groups), _GROUPS_A_STEP)
    steps = epochs * len(starts)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, int(_WARM_UP * steps), steps)
    with progress("Training", epochs * len(groups), "mentions") as bar:
        for _ in range(epochs):
            texts, order = evenly_described(groups, random), random.permutation(len(groups))
            for start in starts:
                rows = order[start : start + _GROUPS_A_STEP]
                pairs = [(groups[row].passage, text) for row in rows for text in texts[row]]
                logits = classifier.logits(pairs).split([len(texts[row]) for row in rows])
                loss = -torch.stack([own.log_softmax(0)[0] for own in logits]).mean()
                if not loss.isfinite():
                    raise PivotlinkError("training diverged; try a lower --learning-rate")
                loss.backward()
                torch.nn.utils.clip_grad_norm_(weights, 1.0)
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
                bar.set_postfix(loss=f"{loss.item():.2f}", refresh=False)
                bar.update(len(rows))
    classifier.model.eval()


def _unfreeze_top(model: transformers.PreTrainedModel, layers: int) -> list[torch.nn.Parameter]:
    """Return the weights to fit. The embeddings stay fixed, and with them the languages' accord."""
    stack = next(part for part in model.modules() if isinstance(part, torch.nn.ModuleList))
    model.requires_grad_(False)
    head = [part for part in model.children() if part is not model.base_model]
    for part in [*stack[-layers:], getattr(model.base_model, "pooler", None), *head]:
        if part is not None:
            part.requires_grad_(True).train()
    return [weight for weight in model.parameters() if weight.requires_grad]
