"""What the benchmarks share: their arguments, the dev files and Markdown tables."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import click

from pivotlink.textio.files import read_json_lines

sys.path.append(str(Path(__file__).parents[1]))  # for `training`, which is not installed

QALD_LANGUAGES = ["de", "fr", "ru", "es", "it", "nl", "ro", "pt"]

data_argument = click.argument("data", type=click.Path(exists=True, path_type=Path))
index_option = click.option("--index", required=True, help="The full knowledge base's index.")


def qald_files(data: Path) -> list[Path]:
    return [data / "qald" / f"{language}.jsonl" for language in QALD_LANGUAGES]


def names_files(data: Path) -> list[Path]:
    return sorted((data / "names").glob("*.dev.jsonl"))


def records(files: Iterable[Path]) -> list[dict[str, Any]]:
    return [record for file in files for _, record in read_json_lines(file)]


def print_row(cells: Sequence[object]) -> None:
    shown = (
        f"{cell:.3f}".removeprefix("0") if isinstance(cell, float) else str(cell) for cell in cells
    )
    print(f"| {' | '.join(shown)} |", flush=True)


def print_header(cells: Sequence[str]) -> None:
    print()
    print_row(cells)
    print("|" + "-|" * len(cells))
