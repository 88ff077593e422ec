"""Remake Tables 2 to 5 and Figures 3 and 4 of Liu et al. (2021). See docs/liu-2021.md.

Every cell is cached, so a run that was stopped resumes.
"""

import logging
import shutil
import sys
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import click
import liu_published as published
import numpy as np
from liu_cells import Bench, Cells, Remembered, fast_align_lexicon
from liu_disambiguation import CUTOFFS, Disambiguation
from liu_plots import plot_nms, plot_pivots
from report import QALD_LANGUAGES, data_argument, index_option, print_header, print_row

from pivotlink.alignment.lexicon.lexicon import Lexicon
from pivotlink.alignment.spaces.aligned_space import AlignedSpace
from pivotlink.alignment.spelling.fallback import WithCharacters
from pivotlink.retriever.baselines import semsearch
from pivotlink.retriever.baselines.pbel import PbelSettings
from pivotlink.retriever.baselines.pbel_training import DESIGNS, train_pbel
from pivotlink.retriever.paper import PaperSettings, written_words
from pivotlink.retriever.retriever import Retriever

LOW_RESOURCE = ["mr", "lo", "te"]
RELATED = {"hi": ["mr", "te"], "th": ["lo"]}
PIVOT_COUNTS = range(1, 11)
LEXICONS = {"titles": "", "gold": ", QALD's entities left in", "fast-align": ", fast_align"}


class Rows:
    """Each method's cells. `space` is the language of an aligned space; None is the encoder."""

    def __init__(self, bench: Bench, spaces: dict[str, Path]) -> None:
        self.bench = bench
        self.spaces = {language: AlignedSpace.open(folder) for language, folder in spaces.items()}
        # Aligning anew makes a new folder, whose cells are then measured anew.
        self._stamps = {language: int(path.stat().st_mtime) for language, path in spaces.items()}
        self.with_lexicons = cache(self._with_lexicons)
        self.with_space = cache(self._with_space)
        self._remembering = cache(self._remembering_neighbours)

    def trans(self, method: str, lexicon: str = "titles") -> Cells:
        retriever = partial(self.with_lexicons, lexicon)
        return self.bench.recall(f"{method}-{lexicon}", QALD_LANGUAGES, retriever, method)

    def semsearch(self, languages: Sequence[str], space: str | None, exact: bool = False) -> Cells:
        row = f"semsearch-{self._name(space)}{'-exact' * exact}"
        scanned = sys.maxsize if exact else semsearch.MOST_SCANNED
        with patch.object(semsearch, "MOST_SCANNED", scanned):
            return self.bench.recall(row, languages, partial(self.with_space, space), "semsearch")

    def pivots(
        self,
        languages: Sequence[str],
        space: str | None,
        count: int = 7,
        nms: bool = True,
        characters: bool = True,
    ) -> Cells:
        row = f"paper-{self._name(space)}-{count}{'-nms' * nms}{'-characters' * characters}"
        # The remembered space has the characters in it, where they are wanted.
        settings = PaperSettings(pivots=count, nms=nms, characters=False)
        retriever = partial(self._remembering, space, characters)
        return self.bench.recall(row, languages, retriever, settings)

    def pbel(self, design: str, pivoting: bool) -> Cells:
        cells: Cells = {}
        for related, languages in RELATED.items():
            encoder = self.bench.folder / f"pbel-{related}-{design}"
            if not encoder.exists():
                titles = self.bench.data / "names" / f"{related}.train.tsv.gz"
                train_pbel([titles], encoder, design=design)
            row, settings = encoder.name + "-pivoting" * pivoting, PbelSettings(encoder, pivoting)
            cells |= self.bench.recall(row, languages, partial(self.with_space, None), settings)
        return {language: cells[language] for language in LOW_RESOURCE}

    def _name(self, space: str | None) -> str:
        return "encoder" if space is None else f"aligned-{self._stamps[space]}"

    def _with_space(self, space: str | None) -> Retriever:
        return Retriever(self.bench.index, (), self.spaces[space] if space else None)

    def _remembering_neighbours(self, space: str | None, characters: bool) -> Retriever:
        words = self.bench.index.vectors
        if space is not None:
            words = WithCharacters(self.spaces[space]) if characters else self.spaces[space]
        return Retriever(self.bench.index, (), Remembered(words))

    def _with_lexicons(self, kind: str) -> Retriever:
        make = fast_align_lexicon if kind == "fast-align" else Lexicon
        lexicons = [make(self.bench.titles(code, kind == "gold"), code) for code in QALD_LANGUAGES]
        return Retriever(self.bench.index, lexicons)


def with_mean(cells: Cells, measure: str = "R@1000") -> list[float]:
    recalls = [cell[measure] for cell in cells.values()]
    return [*recalls, float(np.mean(recalls))]


def print_published(name: str, figures: Sequence[float | None]) -> None:
    shown = ("" if figure is None else f"*{f'{figure:.3f}'[1:]}*" for figure in figures)
    print_row([f"*{name}, published*", *shown])


def table_2(rows: Rows, lexicons: list[str]) -> None:
    def print_some(name: str, measure: Callable[[str], Cells], languages: Sequence[str]) -> None:
        recalls = {code: measure(code)[code]["R@1000"] for code in languages}
        if recalls:
            print_row([name, *(recalls.get(code, "") for code in QALD_LANGUAGES), ""])

    print_header(["Table 2: R@1000", *QALD_LANGUAGES, "mean"])
    for name in ("TRANS-Match", "TRANS-Search"):
        for kind in lexicons:
            print_row([name + LEXICONS[kind], *with_mean(rows.trans(name.lower(), kind))])
        print_published(name, published.TABLE_2[name])
    aligned = list(rows.spaces)
    print_row(["SemSearch, encoder", *with_mean(rows.semsearch(QALD_LANGUAGES, None))])
    print_some("The same, exact search", lambda code: rows.semsearch([code], None, True), ["de"])
    print_some("SemSearch, aligned", lambda code: rows.semsearch([code], code), aligned)
    exact = aligned[:1]
    print_some("The same, exact search", lambda code: rows.semsearch([code], code, True), exact)
    for name in ("SemSearch", "Spotlight", "TagMe"):
        print_published(name, published.TABLE_2[name])
    print_row(["Pivots, encoder", *with_mean(rows.pivots(QALD_LANGUAGES, None))])
    print_some("Pivots, aligned", lambda code: rows.pivots([code], code), aligned)
    print_published("Pivots", published.TABLE_2["Pivots"])


def table_3(rows: Rows) -> None:
    measures = [f"R@{n}" for n in (1, 10, 50, 200, 500, 1000)]

    def print_means(name: str, cells: Cells) -> None:
        print_row([name, *(with_mean(cells, measure)[-1] for measure in measures)])

    print_header(["Table 3: retrieval", *measures])
    for name, cells in {
        "TRANS-Search": rows.trans("trans-search"),
        "SemSearch": rows.semsearch(QALD_LANGUAGES, None),
        "Pivots": rows.pivots(QALD_LANGUAGES, None),
    }.items():
        print_means(name, cells)
        print_published(name, [None, None, *published.TABLE_3[name][:4]])
    for code in rows.spaces:
        print_means(f"SemSearch, {code} aligned", rows.semsearch([code], code))
        print_means(f"Pivots, {code} aligned", rows.pivots([code], code))


def table_3_disambiguated(rows: Rows, bert: Disambiguation) -> None:
    measures = [f"{stage}R@{n}" for stage in ("before ", "") for n in CUTOFFS]
    print_header(["Table 3: BERT", "Gold", *measures])
    plain = partial(rows.with_space, None)
    for name, retriever, method in (
        ("TRANS-Search", partial(rows.with_lexicons, "titles"), "trans-search"),
        ("SemSearch", plain, "semsearch"),
        ("Pivots", plain, "paper"),
    ):
        cells = bert.cells(method, retriever, method)
        gold = sum(cell["gold"] for cell in cells.values())
        print_row([name, gold, *(with_mean(cells, measure)[-1] for measure in measures)])
        print_published(name, [None] * 4 + published.TABLE_3[name][4:])


def table_4(rows: Rows) -> None:
    print_header(["Table 4: R@30", *LOW_RESOURCE, "mean"])
    print_row(["SemSearch", *with_mean(rows.semsearch(LOW_RESOURCE, None), "R@30")])
    print_published("SemSearch", published.TABLE_4["SemSearch"])
    for design in DESIGNS:
        name = f"PBEL, {design}"
        print_row([name, *with_mean(rows.pbel(design, True), "R@30")])
        if design == "bilstm":
            print_row(["The same, no pivoting", *with_mean(rows.pbel(design, False), "R@30")])
        print_published(name, published.TABLE_4[name])
    print_row(["Pivots", *with_mean(rows.pivots(LOW_RESOURCE, None), "R@30")])
    print_published("Pivots", published.TABLE_4["Pivots"])


def table_5(rows: Rows) -> None:
    print_header(["Table 5: R@1000", "Out of vocabulary", "Without characters", "With"])
    for code, space in rows.spaces.items():
        keywords = [word for question in rows.bench.questions(code) for word in question.keywords]
        unknown = [any(space.source.row(w) is None for w in written_words(k)) for k in keywords]
        recalls = (rows.pivots([code], code, characters=on)[code]["R@1000"] for on in (False, True))
        print_row([f"{code}, aligned", float(np.mean(unknown)), *recalls])
        print_published(code, published.TABLE_5[code])


def figure_3(rows: Rows, path: Path) -> None:
    without, with_nms = (
        with_mean(rows.pivots(QALD_LANGUAGES, None, nms=on)) for on in (False, True)
    )
    aligned = {
        code: tuple(rows.pivots([code], code, nms=on)[code]["R@1000"] for on in (False, True))
        for code in rows.spaces
    }
    print_header(["Figure 3: R@1000", *QALD_LANGUAGES, "mean", *(f"{c}, aligned" for c in aligned)])
    print_row(["Without NMS", *without, *(pair[0] for pair in aligned.values())])
    print_row(["With NMS", *with_nms, *(pair[1] for pair in aligned.values())])
    plot_nms(without, with_nms, aligned, path)


def figure_4(rows: Rows, path: Path) -> None:
    by_count = {n: with_mean(rows.pivots(QALD_LANGUAGES, None, n)) for n in PIVOT_COUNTS}
    aligned = {
        code: [rows.pivots([code], code, n)[code]["R@1000"] for n in PIVOT_COUNTS]
        for code in rows.spaces
    }
    print_header(["Figure 4: R@1000 by T_m", *map(str, PIVOT_COUNTS)])
    print_row(["Encoder, mean", *(recalls[-1] for recalls in by_count.values())])
    for code, recalls in aligned.items():
        print_row([f"{code}, aligned", *recalls])
    plot_pivots(by_count, aligned, path)


@click.command(help=__doc__)
@data_argument
@index_option
@click.option(
    "--space",
    "spaces",
    type=(click.Choice(QALD_LANGUAGES), click.Path(exists=True, path_type=Path)),
    metavar="LANG DIR",
    multiple=True,
    help="A language's aligned space. Table 5 needs at least one.",
)
@click.option("--fast-align", is_flag=True, help="Add TRANS rows with systran-align's lexicon.")
@click.option(
    "--reranker",
    type=click.Path(exists=True, path_type=Path),
    help="A folder made by `pivotlink train-reranker`, for the lower half of Table 3.",
)
@click.option("--questions", type=click.IntRange(1), default=10, help="For BERT, in each language.")
@click.option("--reranked", type=click.IntRange(10), default=20, help="Candidates that BERT sees.")
@click.option("--plots", type=click.Path(path_type=Path), default=".", help="Where the plots go.")
@click.option("--afresh", is_flag=True, help="Forget this index's cells, as after a code change.")
def main(
    data: Path,
    index: str,
    spaces: tuple[tuple[str, Path], ...],
    fast_align: bool,
    reranker: Path | None,
    questions: int,
    reranked: int,
    plots: Path,
    afresh: bool,
) -> None:
    logging.getLogger("pivotlink").setLevel(logging.INFO)
    logging.basicConfig(format="%(message)s")
    bench = Bench(data, index)
    if afresh:
        shutil.rmtree(bench.folder)
        bench.folder.mkdir()
    plots.mkdir(parents=True, exist_ok=True)
    rows = Rows(bench, dict(spaces))
    table_2(rows, [kind for kind in LEXICONS if fast_align or kind != "fast-align"])
    table_3(rows)
    table_4(rows)
    if spaces:
        table_5(rows)
    figure_3(rows, plots / "liu-nms.png")
    figure_4(rows, plots / "liu-pivots.png")
    if reranker:
        table_3_disambiguated(rows, Disambiguation(bench, reranker, questions, reranked))


if __name__ == "__main__":
    main()
