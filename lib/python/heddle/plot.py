"""Matplotlib figures of heddle.lab's results, sized for one column of a paper."""

import itertools
from typing import TYPE_CHECKING

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.ticker import MaxNLocator

from .lab import Result

if TYPE_CHECKING:
    import pandas

__all__ = ["gantt", "profile", "ratios", "sweep"]

# Okabe and Ito's, which colour-blind readers can tell apart.
_COLOURS = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#56B4E9", "#CC79A7", "#F0E442", "#999999"]
_LINES = ["-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1))]
_WIDTH, _FONT = 3.4, 8


def _axes(ax: Axes | None, height: float, x_label: str, y_label: str = "") -> Axes:
    if ax is None:
        ax = pyplot.subplots(figsize=(_WIDTH, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=_FONT)
    ax.set_xlabel(x_label, fontsize=_FONT)
    ax.set_ylabel(y_label, fontsize=_FONT)
    return ax


def _literal(name: object) -> str:
    """Matplotlib takes dollars for mathematics."""
    return str(name).replace("$", r"\$")


def gantt(result: Result, ax: Axes | None = None) -> Axes:
    """A row for each worker, with tasks coloured by kind, and the lower bound as a dashed line."""
    scale, unit = next(
        pair for pair in [(1, "s"), (1e3, "ms"), (1e6, "µs")] if result.makespan * pair[0] >= 1 or pair[0] == 1e6
    )
    ax = _axes(ax, min(0.9 + 0.16 * result.workers, 4), f"time ({unit})", "worker")
    kinds = result.schedule.groupby("kind", sort=False, dropna=False)
    for (_, tasks), colour in zip(kinds, itertools.cycle(_COLOURS), strict=False):
        x = tasks[["start", "start", "end", "end"]].to_numpy() * scale
        y = tasks[["worker"]].to_numpy() + np.array([-0.4, 0.4, 0.4, -0.4])
        edge = 0.3 if len(result.schedule) < 100 * result.workers else 0
        ax.add_collection(PolyCollection(list(np.dstack([x, y])), facecolor=colour, edgecolor="white", linewidth=edge))
    if 1 < kinds.ngroups <= len(_COLOURS):
        names = [_literal(kind) for kind, _ in kinds]
        ax.legend(
            ax.collections[-len(names) :],
            names,
            fontsize=_FONT - 1,
            frameon=False,
            ncols=4,
            handlelength=1,
            columnspacing=1,
            loc="lower center",
            bbox_to_anchor=(0.5, 1),
        )
    ax.axvline(result.lower_bound * scale, color="black", linestyle="--", linewidth=0.8)
    ax.set(xlim=(0, result.makespan * scale * 1.01 or 1), ylim=(result.workers - 0.5, -0.5))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    return ax


def ratios(runs: "pandas.DataFrame", ax: Axes | None = None) -> Axes:
    """A box plot for each policy in a table from compare(), of its makespans over the best."""
    policies = list(runs.groupby("policy", sort=False)["ratio"])
    ax = _axes(ax, 0.6 + 0.25 * len(policies), "makespan over the best")
    ax.boxplot(
        [each for _, each in policies],
        orientation="horizontal",
        widths=0.6,
        patch_artist=True,
        tick_labels=[_literal(name) for name, _ in policies],
        boxprops={"facecolor": _COLOURS[4]},
        medianprops={"color": "black"},
        flierprops={"markersize": 2},
    )
    ax.invert_yaxis()
    return ax


def profile(runs: "pandas.DataFrame", ax: Axes | None = None) -> Axes:
    """Dolan and Moré's performance profile: the share of cases in which a policy is within a factor of the best."""
    ax = _axes(ax, 2.2, "makespan over the best", "share of cases")
    worst = max(runs["ratio"].max(), 1.01) * 1.02
    styles = zip(itertools.cycle(_COLOURS), itertools.cycle(_LINES), strict=False)
    lines, names = [], []
    for (name, each), (colour, line) in zip(runs.groupby("policy", sort=False)["ratio"], styles, strict=False):
        x, y = [1, *np.sort(each), worst], [*np.linspace(0, 1, len(each) + 1), 1]
        lines += ax.step(x, y, where="post", color=colour, linestyle=line, linewidth=1.2)
        names.append(_literal(name))
    ax.set(xlim=(1, worst), ylim=(0, 1.02))
    ax.legend(lines, names, fontsize=_FONT - 1, frameon=False, loc="lower right")
    return ax


def sweep(runs: "pandas.DataFrame", over: str = "graph", ax: Axes | None = None) -> Axes:
    """A line for each policy: the geometric mean of its ratios for each value of a column, such as "machine"."""
    ax = _axes(ax, 2.2, _literal(over), "makespan over the best")
    means = runs["ratio"].apply(np.log).groupby([runs[over], runs["policy"]]).mean().apply(np.exp).unstack()
    is_numeric = runs[over].dtype.kind in "iuf"
    means = means if is_numeric else means.loc[runs[over].unique()]
    x = means.index if is_numeric else [_literal(value) for value in means.index]
    names, lines = runs["policy"].unique(), []
    for name, colour, line in zip(names, itertools.cycle(_COLOURS), itertools.cycle(_LINES), strict=False):
        lines += ax.plot(x, means[name], color=colour, linestyle=line, linewidth=1.2, marker="o", markersize=3)
    ax.legend(lines, [_literal(name) for name in names], fontsize=_FONT - 1, frameon=False)
    return ax
