"""The default method's three small networks, as torch trains them. They ship as ONNX graphs."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn.functional import dropout, softplus

from pivotlink.alignment.terms.model import DIMENSION
from pivotlink.retriever.default.deciding import MATCH_COLUMNS
from pivotlink.retriever.default.evidence import (
    NAME_COLUMNS,
    PADDING,
    PAIR_SIGNALS,
    UNIT_FEATURES,
    WORD_FEATURES,
)
from pivotlink.retriever.default.narrowing import COLUMNS

_PRIORS = [NAME_COLUMNS.index(name) for name in ("prominence", "aliases")]
_EVIDENCE = [place for place in range(len(NAME_COLUMNS)) if place not in _PRIORS]
_SORTS = 6  # how many numbers say what sort of word a word is
_CLASH = 8  # the log odds that a sure clash of two words costs, to begin with
_VIEWS = 2  # each with its own idea of a match, and of which words matter


class Narrowing(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.layers = _layers(len(COLUMNS), 48, 16, 1)

    def forward(self, names: Tensor) -> Tensor:
        return 4 * self.layers(3 * (names - 0.4))[..., 0]


class Matching(nn.Module):
    """Learns how well a unit matches a word, and what it costs to leave either one unmatched."""

    def __init__(self) -> None:
        super().__init__()
        self.sort = nn.Linear(DIMENSION, _SORTS, bias=False)
        self.pair = nn.Linear(len(PAIR_SIGNALS), 32)
        self.unit = _layers(UNIT_FEATURES + len(PAIR_SIGNALS), 48, 32)
        self.word = _layers(WORD_FEATURES + len(PAIR_SIGNALS), 32, 32)
        self.match = nn.Linear(32, 2 * _VIEWS + 1)
        self.slot_weight = _layers(UNIT_FEATURES + _SORTS, 24, _VIEWS)
        self.word_weight = _layers(WORD_FEATURES + _SORTS, 24, PADDING * _VIEWS)
        with torch.no_grad():  # from the start, likeness counts for a match and not against it
            self.pair.weight[:8].abs_()
            self.match.weight[:-1, :8].abs_()
            self.match.bias[-1] = -1

    def forward(
        self,
        pairs: Tensor,
        units: Tensor,
        unit_terms: Tensor,
        cover: Tensor,
        words: Tensor,
        word_terms: Tensor,
        layout: Tensor,
        zones: Tensor,
    ) -> tuple[Tensor, Tensor]:
        """Return [mentions, names, MATCH_COLUMNS], and how well each word explains each unit."""
        # A match is also judged against the best that the unit, and the word, find elsewhere.
        own = self.unit(torch.cat([units, 3 * pairs.amax(dim=2).relu() - 1], dim=2))
        theirs = self.word(torch.cat([words, 3 * pairs.amax(dim=1).relu() - 1], dim=2))
        hidden = self.pair(3 * pairs - 1) + own[:, :, None] + theirs[:, None]
        matches = (2 * self.match(hidden.relu())).permute(0, 3, 1, 2).sigmoid()
        of_word, of_unit, clashes = matches.split([_VIEWS, _VIEWS, 1], dim=1)
        covered = cover.clamp(max=1)[:, None]  # padding covers no slot, and so counts for nothing
        is_unit = covered.amax(dim=3, keepdim=True)
        word_match = (of_word * is_unit).max(dim=2).values
        # South does not merely fail to match north, but speaks against it.
        word_clash = (clashes * is_unit).max(dim=2).values * (1 - word_match[:, :1])
        slot_match = (of_unit[:, :, :, None] * covered[..., None]).max(dim=2).values

        real = (zones < PADDING).transpose(1, 2)[:, None]  # names go last, where they are many
        flat = layout.transpose(1, 2).flatten(1)[:, None].expand(-1, _VIEWS, -1)
        shape = (-1, _VIEWS, real.shape[2], real.shape[3])
        weights = softplus(self.word_weight(self._sorted(words, word_terms)))
        weights = weights.view(words.shape[0], -1, _VIEWS).transpose(1, 2)
        cells = flat * PADDING + zones.transpose(1, 2).flatten(1).clamp(max=PADDING - 1)[:, None]
        word_weight = weights.gather(2, cells).view(shape) * real
        name_side = _summed_up(word_weight, word_match.gather(2, flat).view(shape))

        slots = slot_match.shape[2]
        in_names = slot_match.gather(3, flat[:, :, None].expand(-1, -1, slots, -1))
        in_names = in_names.view(-1, _VIEWS, slots, real.shape[2], real.shape[3])
        weights = softplus(self.slot_weight(self._sorted(units, unit_terms)))
        slot_weight = (weights.transpose(1, 2) @ (cover > 1).float())[..., None]
        mention_side = _summed_up(slot_weight, (in_names * real[:, :, None]).max(dim=3).values)
        clash = word_clash.gather(2, flat[:, :1]).view(real.shape) * real
        columns = torch.cat([mention_side, name_side, clash.max(dim=2).values], dim=1).transpose(
            1, 2
        )
        return columns, (of_word[:, 0] * of_unit[:, 0] + 1e-9).sqrt()

    def _sorted(self, features: Tensor, terms: Tensor) -> Tensor:
        return torch.cat([features, self.sort(dropout(terms, 0.3, self.training))], dim=2)


class Deciding(nn.Module):
    """Gives each name's log odds against none. Being better known never lowers them."""

    def __init__(self) -> None:
        super().__init__()
        self.read = _layers(len(MATCH_COLUMNS) + len(_EVIDENCE), 96, 48)
        self.judge = nn.Linear(48, 1 + len(_PRIORS))
        self.rivals = nn.Linear(48 + 2, 48)
        self.own = nn.Linear(48, 48)
        self.offset = nn.Linear(48, 1)

    def forward(self, matches: Tensor, names: Tensor, present: Tensor) -> Tensor:
        columns = torch.cat([matches, names[:, :, _EVIDENCE]], dim=2)
        hidden = self.read(3 * (columns - 0.4)).relu()
        judged = self.judge(hidden)
        priors = (3 * softplus(judged[:, :, 1:]) * names[:, :, _PRIORS]).sum(dim=2)
        logits = 3 * judged[:, :, 0] + priors - _CLASH * matches[:, :, -1] - 1e4 * (1 - present)
        # Whether any name is right also depends on how the best ones stand out from the rest.
        shares = (logits / 2).softmax(dim=1)[:, :, None]
        summary = [
            (shares * hidden).sum(dim=1),
            shares.amax(dim=1),
            (shares * priors[..., None]).sum(dim=1) / 4,
        ]
        rivals = self.rivals(torch.cat(summary, dim=1))[:, None]
        return logits + 2 * self.offset((self.own(hidden) + rivals).relu())[:, :, 0]


def _summed_up(weights: Tensor, matches: Tensor) -> Tensor:
    """From [mentions, views, words, names], the share matched and what is found and missing."""
    missing, total = weights * (1 - matches), weights.sum(dim=2)
    lost = missing.sum(dim=2)
    found = (total - lost).clamp(min=0)
    parts = [found / (total + 1e-3), found.log1p(), lost.log1p(), missing.max(dim=2).values.log1p()]
    return torch.cat(parts, dim=1)


def _layers(*widths: int) -> nn.Module:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])
