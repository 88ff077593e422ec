"""What an engineer would write instead: LaBSE through sentence-transformers, and a faiss index."""

from pathlib import Path

import click
import faiss
import torch
from sentence_transformers import SentenceTransformer

PRECISIONS = ("float32", "bfloat16")


def rival_encoder(precision: str) -> SentenceTransformer:
    model = SentenceTransformer("sentence-transformers/LaBSE", device="cpu")
    return model.to(getattr(torch, precision))


@click.command(help=__doc__)
@click.argument("catalogue", type=click.Path(exists=True, path_type=Path))
@click.argument("mention")
@click.option("--precision", type=click.Choice(PRECISIONS), default="float32")
def main(catalogue: Path, mention: str, precision: str) -> None:
    rows = [line.split("\t") for line in catalogue.read_text("utf-8").splitlines()[1:]]
    model = rival_encoder(precision)
    vectors = model.encode([label for _, label in rows])
    index = faiss.IndexFlatIP(vectors.shape[1])
    index.add(vectors)
    for row in index.search(model.encode([mention]), 10)[1][0]:
        print(*rows[row])


if __name__ == "__main__":
    main()
