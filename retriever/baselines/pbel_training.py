"""Trains a PBEL encoder on a related language's title pairs."""

from collections.abc import Iterable

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.alignment.spelling.examples import title_examples
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.retriever.baselines.pbel_folder import NETWORK_FILE, PBEL_FOLDER, seal
from pivotlink.textio.errors import PivotlinkError, require_extra
from pivotlink.textio.files import FilePath

DESIGNS = ("bilstm", "charcnn")
FEWEST_PAIRS = 20


def train_pbel(
    files: Iterable[FilePath],
    output: FilePath,
    *,
    design: str = "bilstm",
    steps: int = 300,
    encoding: str | None = None,
) -> int:
    """Train on files of title pairs and save the encoder. Return how many pairs it learned from."""
    if design not in DESIGNS or steps < 1:
        raise PivotlinkError(f"design is {' or '.join(DESIGNS)}, and steps is at least 1")
    PBEL_FOLDER.check_replaceable(output)
    titles = list(dict.fromkeys(pair for file in files for pair in read_pairs(file, encoding)))
    examples = title_examples((title, english_title(english)) for title, english in titles)
    if len(examples) < FEWEST_PAIRS:
        raise PivotlinkError(
            f"PBEL needs at least {FEWEST_PAIRS} title pairs, and thousands to be of use; "
            f"{len(examples)} of the {len(titles):,} given are short names with words on both sides"
        )
    require_extra("train", "torch", "training")
    from pivotlink.alignment.spelling.networks import BiLstm, CharCnn
    from pivotlink.alignment.spelling.training import train_spelling

    with PBEL_FOLDER.writing(output, design=design, steps=steps) as new:
        train_spelling(
            examples, BiLstm if design == "bilstm" else CharCnn, steps, new / NETWORK_FILE
        )
        seal(new, titles)
    return len(examples)
