"""What the classifier learns from: a passage, with a right entity and some wrong ones."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Option(NamedTuple):
    """An entity's text, and the same without its description."""

    text: str
    bare: str

    @property
    def is_described(self) -> bool:
        return self.text != self.bare


class Group(NamedTuple):
    """A passage and the entities to choose from, of which the first is right."""

    passage: str
    options: Sequence[Option]


def evenly_described(groups: Sequence[Group], random: np.random.Generator) -> list[list[str]]:
    """Return each group's texts, with descriptions as common among right as among wrong ones.

    Entities that people label are better described than their rivals. That is a fact about the
    catalogue, and a classifier left to learn it would hardly read the passage.
    """
    texts = [[option.text for option in group.options] for group in groups]
    right = [(row, 0) for row in range(len(groups))]
    wrong = [(row, place) for row, own in enumerate(texts) for place in range(1, len(own))]
    sides = [
        ([(row, place) for row, place in side if groups[row].options[place].is_described], side)
        for side in (right, wrong)
    ]
    share = min(len(described) / len(side) for described, side in sides)
    for described, side in sides:
        for row, place in random.permutation(described)[round(share * len(side)) :]:
            texts[row][place] = groups[row].options[place].bare
    return texts
