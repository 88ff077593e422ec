"""What a step declares, and what its recipe is given."""

from pathlib import Path
from typing import NamedTuple, TypeVar

ROOT = Path(__file__).parents[1]
SEED = 0

_Setting = TypeVar("_Setting")


class Step(NamedTuple):
    name: str  # of its module in `training.steps`
    makes: tuple[str, ...]  # its models' paths in the source tree
    reads: tuple[str, ...]  # patterns of its files in the data folder
    scores: str | None = None  # a function of `training.scores`
    alone: bool = False  # whether it does without the earlier steps' outputs


class Job(NamedTuple):
    """While a recipe runs, the product loads the earlier steps' models in place of the shipped."""

    data: Path
    folder: Path  # the step's own, and empty at first
    index: str  # the knowledge base's; blank for a step that is alone or comes before it
    tiny: bool

    def output(self, path: str) -> Path:
        """Return where to write the model that has this path in the source tree."""
        (self.folder / path).parent.mkdir(parents=True, exist_ok=True)
        return self.folder / path

    def either(self, full: _Setting, tiny: _Setting) -> _Setting:
        return tiny if self.tiny else full
