import numpy as np
import pytest

from pivotlink.indexer.engines import open_store
from pivotlink.linker.documents import Document
from pivotlink.linker.mentions import make_mention
from pivotlink.linker.pipeline import DocumentLinker
from pivotlink.linker.ranker import Ranker
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.results import Ranking
from pivotlink.retriever.retriever import Retriever
from pivotlink.sample import sample_index


@pytest.fixture(scope="session")
def parts(own_cache):
    """The linker's parts, on the sample."""
    return DocumentLinker(Retriever(Index(open_store(sample_index(None)))), Ranker.load())


@pytest.fixture
def marked(parts):
    """Read a text whose mentions are in [brackets], each with its {entity: chance} as given."""

    def read_marked(text, *chances):
        pieces = text.replace("]", "[").split("[")
        ends = np.cumsum([len(piece) for piece in pieces]).tolist()
        spans = list(zip(ends[:-1:2], ends[1::2], strict=True))
        (read,) = parts.reader.read([Document("".join(pieces), spans=spans)])
        mentions = []
        for span, own in zip(spans, chances or [{}] * len(spans), strict=True):
            ids = [f"dbr:{name}" for name in own]
            numbers = parts.catalogue.find_entities(ids)
            entities = np.array([numbers[id_] for id_ in ids], np.int64)
            scores = np.array(list(own.values()))
            names = parts.catalogue.labels_of(entities)
            ranking = Ranking(entities, names, scores, chance_of_none=1 - scores.sum())
            mentions.append(make_mention(read, span, ranking))
        return read, mentions

    return read_marked
