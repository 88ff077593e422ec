"""Time `pivotlink align` on the vector tables of two spaCy models. See docs/word-spaces.md."""

import argparse
import os
import subprocess
import sys
import time
from pathlib import Path

WORDS = 200_000


def export(model: Path, target: Path, sort_as: str | None) -> None:
    """Write a model's most frequent words as a .vec file. `sort_as` is a language code."""
    from spacy.vocab import Vocab

    vocab = Vocab().from_disk(model / "vocab")
    # Most models' keys are in order of frequency. The rows need not be, and keys may share one.
    words: dict[int, str] = {}
    for key, row in vocab.vectors.key2row.items():
        words.setdefault(row, vocab.strings[key])
    rows = [row for row, word in words.items() if " " not in word and "\n" not in word]
    if sort_as:
        from wordfreq import get_frequency_dict

        frequencies = get_frequency_dict(sort_as)
        rows.sort(key=lambda row: -frequencies.get(words[row], 0))
    rows = rows[:WORDS]
    dimensions = vocab.vectors.shape[1]
    template = "%s" + " %.4f" * dimensions + "\n"
    partial = target.with_suffix(".part")
    with partial.open("w", encoding="utf-8", newline="\n") as file:
        file.write(f"{len(rows)} {dimensions}\n")
        for row in rows:
            file.write(template % (words[row], *vocab.vectors.data[row].tolist()))
    partial.replace(target)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="Further options go to `pivotlink align`."
    )
    parser.add_argument("source_model", type=Path, help="a model's folder, which holds vocab/")
    parser.add_argument("english_model", type=Path)
    parser.add_argument("--work", type=Path, required=True, help="folder for the .vec files")
    parser.add_argument(
        "--sort-as", metavar="LANG", help="order an alphabetical source model by wordfreq's counts"
    )
    arguments, options = parser.parse_known_args()

    arguments.work.mkdir(parents=True, exist_ok=True)
    files = []
    models = [(arguments.source_model, arguments.sort_as), (arguments.english_model, None)]
    for model, sort_as in models:
        files.append(arguments.work / f"{model.resolve().name}.vec")
        if not files[-1].exists():
            export(model, files[-1], sort_as)

    command = [Path(sys.executable).with_name("pivotlink"), "align", *files, *options]
    started = time.monotonic()
    status = subprocess.run(command, check=False).returncode
    if status:
        sys.exit(status)
    times = os.times()
    processor = times.children_user + times.children_system
    print(f"\n{time.monotonic() - started:.0f} s elapsed, {processor:.0f} s of processor time")


if __name__ == "__main__":
    main()
