"""The spelling networks. Each reads words of one length and gives a vector for each word."""

import torch
from torch import Tensor, nn

from pivotlink.alignment.spelling.letters import ALPHABET, TRIGRAM_BUCKETS

DIMENSION = 128


class Network(nn.Module):
    """Embeds letters; subclasses read the embeddings."""

    trains_in_bfloat16 = False

    def __init__(self, natives: int, width: int, trigrams: bool) -> None:
        super().__init__()
        sizes = [len(ALPHABET), natives + 1, TRIGRAM_BUCKETS][: 3 if trigrams else 2]
        self.tables = nn.ModuleList(nn.Embedding(size, width) for size in sizes)
        # What training never saw stays zero, so an unknown script falls back on its letters.
        for table in list(self.tables)[1:]:
            nn.init.zeros_(table.get_parameter("weight"))

    def embed(self, codes: Tensor) -> Tensor:
        parts = [table(codes[..., i]).float() for i, table in enumerate(self.tables)]
        return sum(parts[1:], parts[0])

    def read(self, letters: Tensor, english: bool) -> Tensor:
        raise NotImplementedError

    def forward(self, codes: Tensor) -> tuple[Tensor, Tensor]:
        # The exporter merges the two readings where they share their weights.
        letters = self.embed(codes)
        return self.read(letters, False), self.read(letters, True)


class BiLstm(Network):
    """Liu et al., section 5.4.1: a BiLSTM for each side, giving its two last states."""

    def __init__(self, natives: int) -> None:
        super().__init__(natives, 48, trigrams=False)
        self.sides = nn.ModuleList(
            nn.LSTM(48, DIMENSION // 2, batch_first=True, bidirectional=True) for _ in range(2)
        )

    def read(self, letters: Tensor, english: bool) -> Tensor:
        _, (last, _) = self.sides[english](letters)
        return torch.cat([last[0], last[1]], dim=1)


class CharCnn(Network):
    """PBEL's other encoder: for each side, filters 2 to 5 letters wide, summed over the word."""

    def __init__(self, natives: int) -> None:
        super().__init__(natives, 32, trigrams=False)
        self.sides = nn.ModuleList(
            nn.ModuleList(nn.Linear(32 * size, 64) for size in range(2, 6)) for _ in range(2)
        )
        self.output = nn.Linear(4 * 64, DIMENSION, bias=False)

    def read(self, letters: Tensor, english: bool) -> Tensor:
        padded = nn.functional.pad(letters, (0, 0, 0, 4))
        windows = torch.cat([padded[:, start : start - 5] for start in range(5)], dim=2)
        pooled = [
            filters(windows[..., : 32 * size]).relu().sum(dim=1)
            for size, filters in enumerate(self.sides[english].children(), 2)
        ]
        return self.output(torch.cat(pooled, dim=1))
