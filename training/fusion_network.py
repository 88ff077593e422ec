"""The fusion network, as torch trains it. It ships as an ONNX graph of a few thousand numbers.

It learns how well a unit matches a word, how much each word and slot matters, and how those
matches weigh against the other signals. The last step is monotone: more evidence never lowers a
score, so no name can gain from a trait that merely marks the training set's right answers.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, softplus

from pivotlink.retriever.default.evidence import (
    NAME_CONTEXT,
    NAME_SIGNALS,
    PADDING,
    PAIR_SIGNALS,
    SLOT_FEATURES,
    UNIT_FEATURES,
    WORD_FEATURES,
)

_MATCH_SIGNALS = 10
_VECTOR_SIGNALS = 2  # meaning and spelling, which are also compared with the best of any name


class Fusion(nn.Module):
    """Takes a batch of `Evidence`. Gives logits, and the shares of mention and name matched."""

    def __init__(self) -> None:
        super().__init__()
        self.pair = nn.Linear(len(PAIR_SIGNALS), 32)
        self.unit = nn.Linear(UNIT_FEATURES, 32, bias=False)
        self.word = nn.Linear(WORD_FEATURES, 32, bias=False)
        self.match = nn.Linear(32, 2)
        self.slot_weight = _small_network(SLOT_FEATURES, 1)
        self.word_weight = _small_network(WORD_FEATURES, PADDING)
        self.signals = nn.Linear(_MATCH_SIGNALS + len(NAME_SIGNALS) + _VECTOR_SIGNALS, 48)
        self.context = nn.Linear(len(NAME_CONTEXT) + _VECTOR_SIGNALS, 48, bias=False)
        self.middle = nn.Linear(48, 24)
        self.last = nn.Linear(24, 1)
        self.offset = _small_network(len(NAME_CONTEXT) + _VECTOR_SIGNALS, 1)

    def forward(
        self,
        pairs: Tensor,
        units: Tensor,
        cover: Tensor,
        slots: Tensor,
        words: Tensor,
        layout: Tensor,
        zones: Tensor,
        names: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        hidden = self.pair(pairs) + self.unit(units)[:, :, None] + self.word(words)[:, None]
        explains_word, explains_slot = self.match(hidden.relu()).sigmoid().unbind(dim=3)
        # Padding in a batch covers no slot, and so counts for nothing.
        word_match = (explains_word * cover.amax(dim=2, keepdim=True)).amax(dim=1)
        slot_match = (explains_slot[:, :, None] * cover[:, :, :, None]).amax(dim=1)

        real = zones < PADDING
        flat = layout.flatten(1)
        word_match = word_match.gather(1, flat).view_as(zones)
        by_zone = softplus(self.word_weight(words)).flatten(1)
        cells = layout * PADDING + zones.clamp(max=PADDING - 1)
        word_weight = by_zone.gather(1, cells.flatten(1)).view_as(zones) * real
        slot_match = slot_match.gather(2, flat[:, None].expand(-1, slot_match.shape[1], -1))
        slot_match = slot_match.view(zones.shape[0], -1, zones.shape[1], zones.shape[2])
        slot_match = (slot_match * real[:, None]).amax(dim=3)
        slot_weight = softplus(self.slot_weight(slots)) * cover.amax(dim=1)[:, :, None]

        word_missing = word_weight * (1 - word_match)
        slot_missing = slot_weight * (1 - slot_match)
        name_share = 1 - word_missing.sum(dim=2) / (word_weight.sum(dim=2) + 1e-4)
        mention_share = 1 - slot_missing.sum(dim=1) / (slot_weight.sum(dim=1) + 1e-4)
        of_best_word = slot_match / (slot_match.amax(dim=2, keepdim=True) + 1e-4)
        matches = [
            name_share,
            mention_share,
            (slot_weight * slot_match).sum(dim=1).log1p(),
            -word_missing.sum(dim=2).log1p(),
            -slot_missing.sum(dim=1).log1p(),
            -word_missing.amax(dim=2),
            -slot_missing.amax(dim=1),
            (slot_weight * of_best_word**4).sum(dim=1) / (slot_weight.sum(dim=1) + 1e-4),
            *(
                _near_best(share * real[:, :, 0])
                for share in (mention_share, mention_share * name_share)
            ),
        ]
        signals, context = names[:, :, : len(NAME_SIGNALS)], names[:, :, len(NAME_SIGNALS) :]
        close = signals[:, :, :_VECTOR_SIGNALS] * real[:, :, :1]
        best = close.amax(dim=1, keepdim=True).expand_as(close)
        context = torch.cat([context, best], dim=2)
        evidence = torch.cat([torch.stack(matches, dim=2), signals, _near_best(close)], dim=2)
        hidden = _rising(self.signals, evidence - 0.5) + self.context(context)
        hidden = _rising(self.middle, _bend(hidden))
        logits = _rising(self.last, _bend(hidden)) + 4 * self.offset(context)
        return logits[:, :, 0], mention_share, name_share


def _small_network(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(nn.Linear(inputs, 16), nn.ReLU(), nn.Linear(16, outputs))


def _near_best(values: Tensor) -> Tensor:
    """1 for the name with the highest value, falling quickly for the others."""
    return (7 * (values - values.amax(dim=1, keepdim=True))).exp()


def _rising(layer: nn.Linear, inputs: Tensor) -> Tensor:
    return linear(inputs, layer.weight.abs(), layer.bias)


def _bend(hidden: Tensor) -> Tensor:
    """Half the units bend up and half down, so that both "and" and "or" can be learned."""
    up, down = hidden.chunk(2, dim=2)
    return torch.cat([up.relu(), -(-down).relu()], dim=2)
