"""The knowledge base alone, and grown with generated labels: building, querying and updating."""

import shutil
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import click
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from processes import run_pivotlink, write_lines
from report import data_argument, index_option, names_files, print_header, print_row, records

from pivotlink import Linker
from pivotlink.indexer.catalogue.files import CatalogueFiles
from pivotlink.indexer.engines import open_store
from pivotlink.textio.files import cache_folder

_BLOCK = 1_000_000
_NEW_WORDS = 0.03


def generated_labels(catalogue: CatalogueFiles, count: int) -> Iterator[pa.Array]:
    """Two to four of the catalogue's words, as frequent as they are there; some get an ending."""
    rng = np.random.default_rng(0)
    for start in range(0, count, _BLOCK):
        lengths = rng.choice([2, 2, 2, 3, 4], min(_BLOCK, count - start))
        words = catalogue.words.take(rng.choice(catalogue.name_words, lengths.sum()))
        endings = np.where(rng.random(len(words)) < _NEW_WORDS, rng.integers(1, 9, len(words)), 0)
        ends = pa.array(["", "ia", "en", "ov", "ton", "ez", "ana", "ski", "ur"]).take(endings)
        words = pc.utf8_capitalize(pc.binary_join_element_wise(words.cast(pa.string()), ends, ""))
        bounds = np.insert(np.cumsum(lengths), 0, 0).astype(np.int32)
        yield pc.binary_join(pa.ListArray.from_arrays(bounds, words), " ")


def write_generated(catalogue: CatalogueFiles, count: int) -> Path:
    path = cache_folder("benchmarks") / f"generated-{count}.tsv"
    if not path.exists():
        with path.with_suffix(".draft").open("w", encoding="utf-8") as file:
            file.write("id\tlabel\n")
            for block, labels in enumerate(generated_labels(catalogue, count)):
                rows = enumerate(labels.to_pylist(), block * _BLOCK)
                file.writelines(f"made:{number}\t{label}\n" for number, label in rows)
        path.with_suffix(".draft").rename(path)
    return path


@click.command(help=__doc__)
@data_argument
@index_option
@click.option("--labels", multiple=True, default=[0, 50_000_000], help="0 adds no labels.")
def main(data: Path, index: str, labels: tuple[int, ...]) -> None:
    folder, catalogue = cache_folder("benchmarks"), CatalogueFiles(open_store(index).open().folder)
    titles = records(names_files(data))[::10]
    mentions = write_lines(folder / "scale.txt", [row["mention"] for row in titles])
    new = [f"new:{n}\t{row['mention']}" for n, row in enumerate(islice(titles, 1000))]
    changes = write_lines(folder / "scale-changes.tsv", ["id\tlabel", *new])
    steps = [
        f"{step}: {unit}" for step in ("Build", "Query", "Update") for unit in ("s", "CPU s", "GB")
    ]
    print_header(["Labels", "On disk, GB", "R@30", *steps])
    for size in labels:
        sources, where = sorted(data.glob("kb/*.tsv.xz")), folder / "scale-index"
        if size:
            sources.append(write_generated(catalogue, size - len(catalogue.name_entities)))
        usages = [run_pivotlink("index", *sources, "--index", where)]
        usages.append(run_pivotlink("retrieve", "--input", mentions, "--index", where))
        linker = Linker.open(where)
        found = linker.retrieve_batch([row["mention"] for row in titles], top=30)
        hits = [row["gold"] in [c.id for c in own] for row, own in zip(titles, found, strict=True)]
        sizes = [f"{linker.info['names']:,}", f"{linker.info['bytes'] / 1e9:.1f}"]
        del linker
        usages.append(run_pivotlink("update", changes, "--index", where))
        cells = [cell for s, cpu, size in usages for cell in (round(s), round(cpu), f"{size:.1f}")]
        print_row([*sizes, float(np.mean(hits)), *cells])
        shutil.rmtree(where)


if __name__ == "__main__":
    main()
