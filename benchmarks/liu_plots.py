"""Figures 3 and 4 of Liu et al., with what the paper's text gives of its own."""

from pathlib import Path

import liu_published as published
import numpy as np
from matplotlib.figure import Figure
from report import QALD_LANGUAGES

# R@1000 in each of QALD's languages and their mean, or in the one language of an aligned space.
Recalls = list[float]


def plot_nms(
    without: Recalls, with_nms: Recalls, aligned: dict[str, tuple[float, float]], path: Path
) -> None:
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    axes = figure.subplots()
    labels = [*QALD_LANGUAGES, "mean", *(f"{language}\naligned" for language in aligned)]
    places = np.arange(len(labels))
    for side, (recalls, label, colour) in enumerate(
        [(without, "here, without NMS", "#b7cde3"), (with_nms, "here, with NMS", "#2b6ca3")]
    ):
        heights = [*recalls, *(pair[side] for pair in aligned.values())]
        bars = axes.bar(places + (side - 0.5) * 0.42, heights, 0.42, label=label, color=colour)
        axes.bar_label(
            bars,
            [f"{height:.3f}"[1:] for height in heights],
            padding=-30,
            rotation=90,
            color="white" if side else "black",
            fontsize=9,
        )
    theirs = published.TABLE_2["Pivots"]
    mean = len(QALD_LANGUAGES)
    mark = {"linestyle": "none", "marker": "D", "color": "#c1440e"}
    axes.plot(places[: mean + 1] + 0.21, theirs, label="published, with NMS", **mark)
    lower = theirs[-1] - published.MEAN_GAIN_OF_NMS
    axes.plot(mean - 0.21, lower, label="published, without", fillstyle="none", **mark)
    axes.set(xticks=places, xticklabels=labels, ylim=(0, 0.9), ylabel="R@1000 on QALD")
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    figure.savefig(path, dpi=110)


def plot_pivots(by_count: dict[int, Recalls], aligned: dict[str, Recalls], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    counts = list(by_count)
    *languages, mean = zip(*by_count.values(), strict=True)
    colours = {}
    for language, recalls in zip(QALD_LANGUAGES, languages, strict=True):
        (line,) = axes.plot(counts, recalls, linewidth=1, label=language)
        colours[language] = line.get_color()
    axes.plot(counts, mean, "o-", color="black", linewidth=2.5, label="mean")
    for language, recalls in aligned.items():
        axes.plot(counts, recalls, "--", color=colours[language], label=f"{language}, aligned")
    best = published.TABLE_2["Pivots"][-1]
    axes.plot(published.BEST_PIVOTS, best, "D", color="#c1440e", label="published mean, its best")
    axes.set(xticks=counts, xlabel="$T_m$, pivots searched", ylabel="R@1000 on QALD")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=110)
