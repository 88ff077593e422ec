"""Peak memory as the input grows, and a killed run against an unbroken one.

The rows are drawn from the sample's few hundred labels, so nearly all repeat an earlier one:
this measures reading, remembering and writing, not the linker's speed. A resumed run has no
name left to encode, so its peak shows growth that the encoder's working memory would hide.
"""

import csv
import filecmp
import json
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from processes import run_pivotlink
from report import print_header, print_row

SAMPLE = Path(__file__).parents[1] / "app" / "data" / "sample.tsv"
JOBS = {".jsonl": ["retrieve", "--top", "3"], ".csv": ["link", "--column", "mention"]}


def write_rows(path: Path, count: int) -> None:
    names = [line.split("\t")[1] for line in SAMPLE.read_text("utf-8").splitlines()[1:]]
    choose = random.Random(0).choice
    rows = ({"id": number, "mention": choose(names)} for number in range(count))
    with path.open("w", encoding="utf-8", newline="") as stream:
        if path.suffix == ".csv":
            table = csv.DictWriter(stream, ["id", "mention"])
            table.writeheader()
            table.writerows(rows)
        else:
            stream.writelines(json.dumps(row) + "\n" for row in rows)


def kill_part_way(arguments: list[str], output: Path, size: int) -> None:
    draft = Path(f"{output}.unfinished", f"pivotlink-draft{output.suffix}")
    with subprocess.Popen([sys.executable, "-m", "pivotlink", "--quiet", *arguments]) as process:
        while not draft.exists() or draft.stat().st_size < size:
            if process.poll() is not None:
                raise click.ClickException("the run ended before it could be killed")
            time.sleep(0.02)
        process.kill()


@click.command()
@click.option("--rows", "sizes", type=int, multiple=True, default=[100_000, 1_000_000])
@click.option("--record", metavar="URL", help="Record the runs too.")
def main(sizes: tuple[int, ...], record: str | None) -> None:
    run_pivotlink("retrieve", "Oslo")  # builds the sample's index
    print_header(["Command", "Rows", "Peak MB", "CPU s", "Resumed: peak MB", "Same bytes"])
    with TemporaryDirectory() as folder:
        for suffix, job in JOBS.items():
            source, whole, resumed = (Path(folder, name + suffix) for name in "abc")
            command = [*job, *(["--record", record] if record else [])]
            command += ["--input", str(source), "--output"]
            for size in sizes:
                write_rows(source, size)
                unbroken = run_pivotlink(*command, whole)
                kill_part_way([*command, str(resumed)], resumed, whole.stat().st_size // 10)
                peak = round(run_pivotlink(*command, resumed).gigabytes * 1000)
                figures = round(unbroken.gigabytes * 1000), round(unbroken.cpu_seconds)
                same = "yes" if filecmp.cmp(whole, resumed, shallow=False) else "NO"
                print_row([f"`{' '.join(job)}`, {suffix}", f"{size:,}", *figures, peak, same])


if __name__ == "__main__":
    main()
