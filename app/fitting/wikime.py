"""Training WikiME, and counting a Wikipedia's anchors, from Python. Neither needs an index."""

from collections.abc import Iterable
from typing import Any

from pivotlink.linker.wikime.plan import Plan
from pivotlink.linker.wikime.sources import Sources
from pivotlink.linker.wikime.training import make_anchors, make_model
from pivotlink.textio.arguments import listed
from pivotlink.textio.files import FilePath

Dumps = FilePath | Iterable[FilePath]


def train_wikime(
    foreign: Dumps,
    english: Dumps,
    output: FilePath,
    *,
    langlinks: FilePath | None = None,
    title_pairs: FilePath | None = None,
    word_pairs: FilePath | None = None,
    keep_partial: bool = False,
    encoding: str | None = None,
    **plan: Any,
) -> dict[str, Any]:
    """Write a model for `WikiME`, and return its report. See `pivotlink train-wikime`."""
    sources = Sources(
        listed(foreign), listed(english), langlinks, title_pairs, keep_partial, encoding
    )
    return make_model(sources, Plan(**plan), output, word_pairs)


def count_anchors(
    foreign: Dumps,
    output: FilePath,
    *,
    langlinks: FilePath | None = None,
    title_pairs: FilePath | None = None,
    keep_partial: bool = False,
    encoding: str | None = None,
) -> int:
    """Write a folder for `dictionaries`, and return how many English titles it has."""
    sources = Sources(listed(foreign), (), langlinks, title_pairs, keep_partial, encoding)
    return make_anchors(sources, output)
