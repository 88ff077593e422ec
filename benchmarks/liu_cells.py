"""The measurements behind liu.py: each is one method on one language, and is kept on disk."""

import json
import time
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from report import QALD_LANGUAGES

from pivotlink.alignment.lexicon.dictionaries import read_pairs
from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.spaces.csls import WordSpace
from pivotlink.alignment.spelling.word_links import english_title
from pivotlink.evaluation.labelled import Question, read_labelled
from pivotlink.evaluation.recall import score_recall
from pivotlink.indexer.engines import open_store
from pivotlink.linker.ranker import DEFAULT_RANKER, Ranker
from pivotlink.linker.session import Session
from pivotlink.retriever.index.opening import Index
from pivotlink.retriever.methods import MethodChoice
from pivotlink.retriever.retriever import Retriever
from pivotlink.textio.files import cache_folder
from pivotlink.textio.progress import log
from pivotlink.textio.tokens import search_words
from training.splits import qald_entities

QALD_CUTOFFS = [1, 5, 10, 50, 200, 500, 1000]

Cells = dict[str, dict[str, float]]  # by language, then by measure


class Bench:
    """One open index, and the cells measured on it so far."""

    def __init__(self, data: Path, index: str) -> None:
        self.data, self.index = data, Index(open_store(index))
        self.folder = cache_folder("benchmarks", "liu", self.index.manifest["generation"])

    def questions(self, language: str) -> list[Question]:
        is_qald = language in QALD_LANGUAGES
        file = f"qald/{language}.jsonl" if is_qald else f"names/{language}.dev.jsonl"
        return read_labelled([self.data / file], None)[0]

    def cells(
        self, row: str, languages: Sequence[str], measure: Callable[[list[str]], Cells]
    ) -> Cells:
        """Return a row's cells, having `measure` fill in the languages that are not on disk."""
        files = {language: self.folder / f"{row}.{language}.json" for language in languages}
        if missing := [language for language, file in files.items() if not file.exists()]:
            started = time.process_time()
            for language, cell in measure(missing).items():
                draft = files[language].with_suffix(".part")
                draft.write_text(json.dumps(cell))
                draft.replace(files[language])
            log.info(f"{row}, {' '.join(missing)}: {time.process_time() - started:.0f} CPU seconds")
        return {language: json.loads(file.read_text()) for language, file in files.items()}

    def recall(
        self,
        row: str,
        languages: Sequence[str],
        retriever: Callable[[], Retriever],
        method: MethodChoice,
    ) -> Cells:
        """Score a method as `pivotlink evaluate` does."""

        def measure(missing: list[str]) -> Cells:
            session = Session(retriever(), Ranker.load(DEFAULT_RANKER), None)
            questions = [question for language in missing for question in self.questions(language)]
            cutoffs = QALD_CUTOFFS if missing[0] in QALD_LANGUAGES else [30]
            return score_recall(session, questions, method, cutoffs, False)["languages"]

        return self.cells(row, languages, measure)

    def titles(self, language: str, with_gold: bool = False) -> list[tuple[str, str]]:
        pairs = read_pairs(self.data / "names" / f"{language}.train.tsv.gz")
        return [pair for pair in pairs if with_gold or pair[1] not in self._qald_entities]

    @cached_property
    def _qald_entities(self) -> set[str]:
        return qald_entities(self.data)


class Remembered:
    """A `WordSpace` that finds each word's neighbours once, for all the settings tried."""

    def __init__(self, space: WordSpace) -> None:
        self._space = space
        self._found: dict[tuple[str, int], list[tuple[str, float]]] = {}

    def neighbours(self, words: Sequence[str], count: int) -> list[list[tuple[str, float]]]:
        if new := [word for word in words if (word, count) not in self._found]:
            found = self._space.neighbours(new, count)
            self._found |= {(word, count): near for word, near in zip(new, found, strict=True)}
        return [self._found[word, count] for word in words]


def fast_align_lexicon(titles: list[tuple[str, str]], language: str) -> Lexicon:
    """Give each word the English word that fast_align links it to most often."""
    import systran_align

    split = ((search_words(title), search_words(english_title(gold))) for title, gold in titles)
    pairs = [(source, english) for source, english in split if source and english]
    with TemporaryDirectory() as scratch:
        corpus, *tables = (f"{scratch}/{name}" for name in ("corpus", "forward", "backward"))
        lines = (f"{' '.join(source)} ||| {' '.join(english)}\n" for source, english in pairs)
        Path(corpus).write_text("".join(lines), encoding="utf-8")
        # fast_align's recommended -d -o -v.
        systran_align.generate_alignment_probabilities(
            corpus, *tables, favor_diagonal=True, optimize_tension=True, variational_bayes=True
        )
        aligner = systran_align.Aligner(*tables)
    links: dict[str, Counter[str]] = defaultdict(Counter)
    for source, english in pairs:
        for i, j in aligner.align(source, english)["alignments"]:
            links[source[i]][english[j]] += 1
    return Lexicon(((word, seen.most_common(1)[0][0]) for word, seen in links.items()), language)
