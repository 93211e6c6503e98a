"""The papers' two plots, as SVG."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bestfirst_common.pipeline import METHODS

Curve = Sequence[tuple[float, float]]

# Okabe and Ito's colours, which the colour-blind can tell apart. A method keeps its own.
_COLOURS = ("#0072b2", "#d55e00", "#999999", "#cc79a7", "#e69f00", "#56b4e9", "#009e73", "#8c6d31")
_STYLES = {
    name: {"color": colour, "marker": marker}
    for name, colour, marker in zip(METHODS, _COLOURS, "osv^DPX*", strict=True)
}
_PEER_STYLE = {"color": "black", "marker": "s", "linestyle": "--"}


def draw_recall(axes: Axes, curves: Mapping[str, Curve], budgets: Sequence[int]) -> None:
    """Recall against datarate: figure 4 of Wu, Li and Flierl."""
    _draw(axes, curves, "Mean query size", "Recall")
    axes.set_xscale("log")
    axes.set_xticks(budgets, [f"{b / 1024:.3g} KB" if b >= 1024 else f"{b} B" for b in budgets])
    axes.minorticks_off()
    axes.set_ylim(0, 1.03)


def draw_retrieved(axes: Axes, relevant: Mapping[str, Sequence[float]]) -> None:
    """Relevant against retrieved: figures 3 and 4 of Valle, Picard and Cord."""
    curves = {name: list(enumerate(means, 1)) for name, means in relevant.items()}
    _draw(axes, curves, "Retrieved", "Relevant among them")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set_ylim(0, 1.03 * max(1, *map(max, relevant.values())))


def new_figure(rows: int, columns: int) -> tuple[Figure, list[Axes]]:
    figure = Figure((4.8 * columns, 3.2 * rows + 0.4), layout="constrained")
    return figure, list(figure.subplots(rows, columns, squeeze=False).flat)


def as_svg(figure: Figure) -> str:
    """With one legend for all its plots. The same figure gives the same text."""
    lines, names = figure.axes[0].get_legend_handles_labels()
    figure.legend(
        lines, names, loc="outside lower center", ncols=len(names), frameon=False, columnspacing=1
    )
    text = io.StringIO()
    with matplotlib.rc_context({"svg.hashsalt": "bestfirst", "svg.fonttype": "none"}):
        figure.savefig(text, format="svg", metadata={"Date": None})
    return text.getvalue()


def _draw(axes: Axes, curves: Mapping[str, Curve], across: str, up: str) -> None:
    for name, points in curves.items():
        (line,) = axes.plot(*zip(*points, strict=True), label=name, linewidth=1.2, markersize=4)
        line.update({**_STYLES.get(name, _PEER_STYLE), "markevery": max(1, len(points) // 10)})
        if name == "auto":
            line.set(linewidth=2.6, markersize=5, zorder=3)
    axes.set(xlabel=across, ylabel=up)
    axes.grid(color="#e6e6e6")
    axes.spines[["top", "right"]].set_visible(False)
