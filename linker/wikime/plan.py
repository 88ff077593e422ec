"""The settings of a training run. Light to import, so that `--help` can show them."""

import os
from dataclasses import dataclass

from pivotlink.textio.errors import PivotlinkError

MAX_DIMENSIONS = 2000


@dataclass(frozen=True)
class Plan:
    """The options of `pivotlink train-wikime`. The first two are the paper's, the next gensim's."""

    dimensions: int = 500
    ratio: float = 0.5
    epochs: int = 5
    min_count: int = 5
    vocabulary: int = 1_000_000
    train_pages: int = 1000
    test_pages: int = 0
    hold_out: bool = True
    threads: int = min(16, os.cpu_count() or 1)

    def __post_init__(self) -> None:
        for name in ("dimensions", "epochs", "min_count", "vocabulary", "train_pages", "threads"):
            if getattr(self, name) < 1:
                raise PivotlinkError(f"--{name.replace('_', '-')} must be at least 1")
        if self.dimensions > MAX_DIMENSIONS or not 0 < self.ratio <= 1 or self.test_pages < 0:
            raise PivotlinkError(
                f"--dimensions goes up to {MAX_DIMENSIONS:,}, --ratio from above 0 to 1, "
                "and --test-pages from 0"
            )
