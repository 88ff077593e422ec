"""From dumps to a folder: a whole WikiME model, or only its anchor dictionary."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.alignment.spaces.cca import Canonical, check_enough_pairs
from pivotlink.linker.wikime import dataset, title_pairs
from pivotlink.linker.wikime.anchor_counts import count_anchors
from pivotlink.linker.wikime.comparison import compare
from pivotlink.linker.wikime.embeddings import Embeddings
from pivotlink.linker.wikime.fitting import Examples, check_enough_mentions, fit_ranker
from pivotlink.linker.wikime.model import ANCHORS_FOLDER, MODEL_FOLDER, write_weights
from pivotlink.linker.wikime.plan import Plan
from pivotlink.linker.wikime.scratch import Scratch, open_scratch
from pivotlink.linker.wikime.sources import Sources
from pivotlink.linker.wikime.spotting import write_plain_phrases
from pivotlink.linker.wikime.wikipedia import read_wikipedia
from pivotlink.textio.errors import PivotlinkError, require_gensim
from pivotlink.textio.files import FilePath
from pivotlink.textio.progress import log, with_progress
from pivotlink.textio.tokens import fold

_PAGES_FOR_SPOTTING = 20_000
_SPOTTING_SAMPLE = """
SELECT text, mention_keys FROM source_pages WHERE title IN (
    SELECT title FROM source_pages
    WHERE len(targets) > 0 AND title NOT IN (SELECT unnest($left_out::TEXT[]))
    ORDER BY md5(title) LIMIT $pages)
"""


def make_anchors(sources: Sources, output: FilePath) -> int:
    """Write the anchor dictionary alone, and return how many English titles it has."""
    with (
        ANCHORS_FOLDER.writing(output, language=sources.checked_language()) as new,
        open_scratch(new.parent) as scratch,
    ):
        read_foreign(scratch, sources, words=False)
        title_pairs.pair_links(scratch, sources)
        return len(count_anchors(scratch, new))


def make_model(
    sources: Sources, plan: Plan, output: FilePath, word_pairs: FilePath | None
) -> dict[str, Any]:
    """Write a model, and return its report. `word_pairs` adds WordAlign to the comparison."""
    require_gensim("training WikiME")
    if not sources.english:
        raise PivotlinkError("give a dump of English Wikipedia")
    if word_pairs and not plan.test_pages:
        raise PivotlinkError("--word-pairs is for the comparison, which needs --test-pages")
    language = sources.checked_language()
    words = read_pairs(word_pairs, sources.encoding) if word_pairs else ()
    folded = [(fold(word), fold(english)) for word, english in words]
    with (
        MODEL_FOLDER.writing(output, language=language, plan=vars(plan)) as new,
        open_scratch(new.parent) as scratch,
    ):
        report = Training(scratch, sources, plan, new).finish(language, folded)
        (new / "report.json").write_text(json.dumps(report, indent=1), "utf-8")
    return report


def read_foreign(scratch: Scratch, sources: Sources, words: bool) -> int:
    """Read the foreign Wikipedia and pair its titles. Return how many pairs there are."""
    title_pairs.read_stated_pairs(scratch, sources)
    read_wikipedia(
        scratch, "source", sources.foreign, sources.keep_partial, words=words, anchors=True
    )
    return title_pairs.pair_titles(scratch)


class Training:
    """Making one reads the dumps, builds the dataset and trains the embeddings."""

    def __init__(self, scratch: Scratch, sources: Sources, plan: Plan, folder: Path) -> None:
        self._scratch, self._plan, self._folder = scratch, plan, folder
        pairs = read_foreign(scratch, sources, words=True)
        check_enough_pairs(pairs, plan.dimensions, f"for this Wikipedia in {sources.pairs_file}")
        read_wikipedia(
            scratch, "english", sources.english, sources.keep_partial, words=True, anchors=False
        )
        scratch.db.execute(title_pairs.FOLLOW_ENGLISH_REDIRECTS)
        title_pairs.pair_links(scratch, sources)

        log.info("Counting anchors")
        train, test = dataset.split_pages(scratch, plan)
        self._held_out_pages = test if plan.hold_out else []
        self._anchors = self._train_anchors = count_anchors(scratch, folder, self._held_out_pages)
        if plan.hold_out:  # or each training mention would have its own link to go by
            self._train_anchors = count_anchors(
                scratch, self._scratch_folder("train"), [*train, *test]
            )
        self._train, self._test = (dataset.read_articles(scratch, side) for side in (train, test))
        dataset.choose_mentions(self._train, self._train_anchors, self._test, self._anchors)
        check_enough_mentions(self._train, self._train_anchors)
        self.embeddings = Embeddings(scratch, plan, self._held_out_pages)

    def finish(self, language: str | None, word_pairs: Sequence[tuple[str, str]]) -> dict[str, Any]:
        """Align, fit the ranker, write the rest of the folder, and compare on any test pages."""
        embeddings, folder = self.embeddings, self._folder
        aligned = embeddings.align(embeddings.title_pairs)
        report: dict[str, Any] = {
            "foreign tokens": embeddings.corpora["source"].tokens,
            "English tokens": embeddings.corpora["english"].tokens,
            "aligned titles": len(embeddings.title_pairs),
            "weakest correlation": round(float(aligned.correlations[-1]), 2),
        }
        for name, articles in (("train", self._train), ("test", self._test)):
            if articles:
                dataset.write_dataset(folder / f"{name}.jsonl", articles, self._anchors, language)
                report[f"{name} pages"] = len(articles)
                report[f"{name} mentions"] = sum(len(article.chosen) for article in articles)
        write_plain_phrases(folder, self._anchors, self._spotting_sample())
        with threadpool_limits(1):  # the matrices are small, so BLAS threads only cost
            train, test = self._examples(folder, aligned)
            log.info("Fitting the ranker")
            ranker = fit_ranker(train)
            write_weights(folder, ranker)
            if report.get("test mentions"):
                log.info("Fitting the baselines")
                report["P@1"] = compare(train, test, ranker, self._rivals(word_pairs))
        return report

    def _rivals(self, words: Sequence[tuple[str, str]]) -> dict[str, tuple[Examples, Examples]]:
        alignments: dict[str, Canonical | None] = {"MonoEmb": None}
        if words:
            try:
                alignments["WordAlign"] = self.embeddings.align(self.embeddings.word_pairs(words))
            except PivotlinkError as error:  # a missing baseline must not cost the model
                log.warning(f"WordAlign is left out: {error}")
        return {
            name: self._examples(self._scratch_folder(name), one)
            for name, one in alignments.items()
        }

    def _examples(self, folder: Path, aligned: Canonical | None) -> tuple[Examples, Examples]:
        space = self.embeddings.write_space(folder, aligned)
        train = Examples(self._train, self._train_anchors, space)
        return train, Examples(self._test, self._anchors, space)

    def _spotting_sample(self) -> Iterator[tuple[str, list[int]]]:
        settings = {"left_out": self._held_out_pages, "pages": _PAGES_FOR_SPOTTING}
        pages = self._scratch.db.execute(_SPOTTING_SAMPLE, settings).fetchall()
        return with_progress(pages, "Finding plain phrases", "pages")

    def _scratch_folder(self, name: str) -> Path:
        folder = self._scratch.folder / name
        folder.mkdir()
        return folder
