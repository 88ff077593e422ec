"""The catalogues and documents that the tagger and the ranker are fitted on."""

import random

from pivotlink.evaluation.labelled import parse_labelled
from pivotlink.fitting.ranker import numbered
from pivotlink.indexer.engines import open_store
from pivotlink.linker.ranker_training import (
    NIL,
    Labelled,
)
from pivotlink.linker.reading import Reader
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.retriever import Retriever
from training.catalogues import lookalikes, small_index, write_subset
from training.documents import (
    PRODUCTS,
    Record,
    mintaka_documents,
    own_documents,
    product_documents,
)
from training.projection import projected_documents
from training.step import SEED, Job
from training.tiny import TINY_DOCUMENTS

# The choice among spans is fitted on text that the tagger has not seen, as a user's will be.
_ONE_HELD_OUT_IN = {"own": 5, "products": 3, "questions": 8}


class Material:
    """The three catalogues, and the documents for each."""

    def __init__(self, job: Job) -> None:
        self.data, self.rng = job.data, random.Random(SEED)
        self.full = Retriever(Index(open_store(job.index)))
        most = job.either(None, TINY_DOCUMENTS)
        self.own, self.product_rows = own_documents(most), product_documents()[:most]
        # A user's catalogue lacks most of what a text names.
        golds = sorted({m["gold"] for row in self.own for m in row["mentions"] if m.get("gold")})
        self.small, self.small_rows = self._cut(golds[::2], job.either(3000, 60), ["id", "label"])
        famous = [m["gold"] for row in self.own[1::5] for m in row["mentions"] if m.get("gold")]
        kept = self.rng.sample(famous, 2 * len(famous) // 3)
        self.tiny, self.tiny_rows = self._cut(
            kept, job.either(500, 20), ["id", "label", "popularity", "description"]
        )
        self.products = Retriever(small_index(PRODUCTS / "catalogue.tsv"))
        self.questions = mintaka_documents(job.data) + projected_documents(
            Reader(self.full), job.data
        )
        self.rng.shuffle(self.questions)

    def rows(self, held_out: bool) -> dict[str, list[Record]]:
        """Return the documents that are kept from the tagger, or the others."""
        every = {"own": self.own, "products": self.product_rows, "questions": self.questions}
        return {
            name: [row for n, row in enumerate(every[name]) if (n % share == 0) == held_out]
            for name, share in _ONE_HELD_OUT_IN.items()
        }

    def _cut(self, ids: list[str], size: int, columns: list[str]) -> tuple[Retriever, list[Record]]:
        """Return a small catalogue, and the documents with what it lacks as NIL."""
        ids = ids + lookalikes(self.full.index, ids[::2])
        index = small_index(write_subset(self.full.index.catalogue, ids, size, columns))
        kept = set(index.catalogue.entities["id"].to_pylist())
        rows = [
            row
            | {
                "mentions": [
                    m if m.get("gold") in kept else m | {"gold": None} for m in row["mentions"]
                ]
            }
            for row in self.own
        ]
        return Retriever(index), rows

    def labelled(
        self, retriever: Retriever, rows: list[Record], hidden: float = 0
    ) -> list[Labelled]:
        result = []
        for document, golds in numbered(retriever.index.catalogue, list(map(parse_labelled, rows))):
            without = [gold if gold >= 0 and self.rng.random() < hidden else -1 for gold in golds]
            answers = [
                NIL if gone >= 0 else gold for gold, gone in zip(golds, without, strict=True)
            ]
            result.append(Labelled(document._replace(without=without), answers))
        return result


def lowercased(rows: list[Record]) -> list[Record]:
    lowered = (
        row | {"text": row["text"].lower()} for row in rows if row["text"] != row["text"].lower()
    )
    return [row for row in lowered if "i̇" not in row["text"]]  # İ would shift the offsets
