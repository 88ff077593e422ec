"""The plot of precision against coverage."""

from collections.abc import Mapping
from pathlib import Path
from typing import IO, Any

from pivotlink.options import SURE
from pivotlink.textio.errors import InputError, require_extra
from pivotlink.textio.files import FilePath

FORMATS = ("png", "svg", "pdf")

_LINE, _CHOSEN = "#2563a8", "#c2410c"


def plot_format(path: FilePath) -> str:
    """Return the format that `path` names, having checked that the plot can be made."""
    require_extra("plot", "matplotlib", "a plot")
    if (suffix := Path(path).suffix.lower()[1:]) not in FORMATS:
        raise InputError(path, f"a plot's name ends in one of .{', .'.join(FORMATS)}")
    if not Path(path).parent.is_dir():
        raise InputError(path, "there is no such folder")
    return suffix


def draw(report: Mapping[str, Any], file: FilePath | IO[Any], file_format: str) -> None:
    from matplotlib.figure import Figure
    from matplotlib.ticker import PercentFormatter

    curve, wanted, chosen = report["curve"], report["wanted_precision"], report["at_precision"]
    figure = Figure(figsize=(7, 4.4), dpi=150, layout="constrained")
    axes = figure.subplots()
    coverage, precision, least = (
        [point[key] for point in curve] for key in ("coverage", "precision", "at least")
    )
    axes.plot(coverage, precision, color=_LINE, label="On these rows")
    about = "On rows like them, at least (95% sure)"
    axes.fill_between(coverage, least, precision, color=_LINE, alpha=0.15, lw=0, label=about)
    axes.axhline(wanted, color=_CHOSEN, lw=0.8, ls="--", label=f"Wanted: {100 * wanted:g}%")
    marks = [point for point in curve if point["threshold"] in (0.1, 0.25, 0.5, 0.75, SURE)]
    labelled = [chosen["coverage"]] if chosen else []
    for point in marks:
        if all(abs(point["coverage"] - other) > 0.05 for other in labelled):
            labelled.append(point["coverage"])
            _mark(axes, point, f"{point['threshold']:g}", _LINE)
    if chosen:
        _mark(axes, chosen, f"threshold {chosen['threshold']:g}", _CHOSEN)
    lowest = min([*precision, wanted])
    axes.set(
        title=f"Precision against coverage on {report['rows_all']['rows']:,} rows, by threshold",
        xlabel="Coverage: rows that are linked",
        ylabel="Precision: links that are right",
        xlim=(0, 1.02),
        ylim=(max(lowest - 0.1, 0), 1 + (1.1 - lowest) / 15),
    )
    axes.set_yticks([tick for tick in axes.get_yticks() if axes.get_ylim()[0] <= tick <= 1.001])
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, 0))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25)
    axes.legend(loc="lower left")
    figure.savefig(file, format=file_format)


def _mark(axes: Any, point: Mapping[str, Any], text: str, colour: str) -> None:
    place = point["coverage"], point["precision"]
    axes.plot(*place, "o", color=colour, ms=5)
    axes.annotate(text, place, (4, 5), textcoords="offset points", color=colour)
