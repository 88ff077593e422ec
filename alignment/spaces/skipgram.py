"""Skip-gram vectors for the tokens of a text file."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from pivotlink.textio.progress import progress


def train_skipgram(
    corpus: Path, counts: Mapping[str, int], tokens: int, dimensions: int, epochs: int, threads: int
) -> np.ndarray:
    """Return a vector for each token of `counts`, which has the commonest first.

    `corpus` has `tokens` in all, between spaces. One thread gives the same vectors every time.
    """
    from gensim.models import Word2Vec
    from gensim.models.callbacks import CallbackAny2Vec

    model = Word2Vec(
        vector_size=dimensions, sg=1, min_count=1, sorted_vocab=0, workers=threads, seed=0
    )
    model.build_vocab_from_freq(counts)
    with progress(f"Embedding {corpus.stem}", epochs, "epochs") as bar:

        class Report(CallbackAny2Vec):
            def on_epoch_end(self, model: Word2Vec) -> None:
                bar.update()

        model.train(
            corpus_file=str(corpus), total_words=tokens, epochs=epochs, callbacks=[Report()]
        )
    return model.wv.vectors
