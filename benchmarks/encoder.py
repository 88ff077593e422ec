"""Our encoder beside sentence-transformers, on the same names in one run."""

import time
from pathlib import Path

import click
import numpy as np
from report import data_argument, names_files, print_header, print_row, records
from rival import PRECISIONS, rival_encoder

from pivotlink.alignment.encoder.conversion import teacher_fingerprint
from pivotlink.alignment.encoder.model import Encoder
from pivotlink.alignment.encoder.student import Student, student_file
from pivotlink.alignment.unit_vectors import unit
from pivotlink.retriever.index.defaults import MODEL


@click.command(help=__doc__)
@data_argument
def main(data: Path) -> None:
    names = [row["mention"] for row in records(names_files(data))][::10]
    ours, basis = Encoder(MODEL), Student(student_file(teacher_fingerprint(MODEL))).basis
    runtimes = {
        **{f"sentence-transformers, {kind}": rival_encoder(kind).encode for kind in PRECISIONS},
        "pivotlink, int8, whole": lambda texts: np.array([r.vector for r in ours.read(texts)]),
        "pivotlink, int8, student": ours.encode,
    }
    print_header(["Runtime", "Names a second", "One name, ms", "Mean cosine to float32", "Lowest"])
    reference = None
    for runtime, encode in runtimes.items():
        encode(names[:20])
        started = time.perf_counter()
        vectors = encode(names)
        batched = time.perf_counter()
        for name in names[:50]:
            encode([name])
        single = (time.perf_counter() - batched) / 50
        vectors = unit(vectors @ basis if vectors.shape[1] == len(basis) else vectors)
        reference = vectors if reference is None else reference
        close = np.vecdot(vectors, reference)
        rate = round(len(names) / (batched - started))
        print_row([runtime, rate, round(single * 1000), float(close.mean()), float(close.min())])


if __name__ == "__main__":
    main()
