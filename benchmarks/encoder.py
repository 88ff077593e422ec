"""Our encoder beside sentence-transformers, on the same names in one run."""

import time
from pathlib import Path

import click
import numpy as np
import torch
from report import data_argument, names_files, print_header, print_row, records
from sentence_transformers import SentenceTransformer

from pivotlink.alignment.encoder import Encoder
from pivotlink.alignment.vectors import unit
from pivotlink.defaults import MODEL


@click.command(help=__doc__)
@data_argument
def main(data: Path) -> None:
    names = [row["mention"] for row in records(names_files(data))][::10]
    runtimes = {
        "sentence-transformers, float32": SentenceTransformer(MODEL, device="cpu").encode,
        "sentence-transformers, bfloat16": SentenceTransformer(MODEL, device="cpu")
        .to(torch.bfloat16)
        .encode,
        "pivotlink, int8": Encoder(MODEL).encode,
    }
    print_header(["Runtime", "Names a second", "One name, ms", "Mean cosine to float32", "Lowest"])
    reference = None
    for runtime, encode in runtimes.items():
        encode(names[:20])
        started = time.perf_counter()
        vectors = unit(encode(names))
        batched = time.perf_counter()
        for name in names[:50]:
            encode([name])
        single = (time.perf_counter() - batched) / 50
        reference = vectors if reference is None else reference
        close = np.vecdot(vectors, reference)
        rate = round(len(names) / (batched - started))
        print_row([runtime, rate, round(single * 1000), float(close.mean()), float(close.min())])


if __name__ == "__main__":
    main()
