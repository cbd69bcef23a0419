"""The report's pictures, as SVG to put in a page."""

import io
import math
from collections.abc import Sequence
from itertools import accumulate

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from search.ablation.effects import SCORES, Effect
from search.records import TrialRecord

COLOURS = {
    "stopped": "#8a8f98",
    "interrupted": "#b07800",
    "failed": "#8f1d5c",
    "diverged": "#c4350f",
    "running": "#00876c",
    "completed": "#0b62b8",
}
_MARKERS = {"stopped": "x", "diverged": "v", "failed": "s", "interrupted": "d", "running": ">"}
_LEGEND = {"stopped": "stopped by ASHA"}
_INK, _GREY, _BLUE = "#1f2328", COLOURS["stopped"], COLOURS["completed"]
_WIDTH = 10  # inches
_STYLE = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": _GREY,
    "axes.axisbelow": True,
    "grid.color": "#e8eaed",
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}
_styled = mpl.rc_context(_STYLE)  # type: ignore[arg-type]


@_styled
def learning_curves(records: Sequence[TrialRecord], rungs: Sequence[float]) -> str:
    """`rungs` are in epochs."""
    figure, axes = _canvas(4.2, "Epochs", "Score")
    for status, colour in COLOURS.items():
        curves = [
            [(e.epochs, e.score) for e in record.progress.evaluations]
            for record in records
            if record.status == status
        ]
        width = 0.8 if status == "stopped" else 1.4
        axes.add_collection(LineCollection(curves, colors=colour, linewidths=width, alpha=0.8))
        _mark(axes, status, [curve[-1] for curve in curves])
    for rung in rungs:
        axes.axvline(rung, color=_GREY, linestyle=":", linewidth=1, zorder=0)
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    figure.legend(loc="outside upper left", ncols=len(COLOURS))
    return _svg(figure)


@_styled
def score_against_compute(records: Sequence[TrialRecord]) -> str:
    figure, axes = _canvas(3.4, "Minutes of training and evaluation, summed over trials", "Score")
    minutes = accumulate(record.progress.seconds / 60 for record in records)
    points = [
        (spent, record.progress.best.score, record.status)
        for spent, record in zip(minutes, records, strict=True)
        if record.progress.best
    ]
    best = list(accumulate((score for _, score, _ in points), max))
    axes.step([x for x, _, _ in points], best, where="post", color=_INK, label="best so far")
    for status in COLOURS:
        _mark(axes, status, [(x, y) for x, y, each in points if each == status])
    axes.set_xlim(left=0)
    figure.legend(loc="outside upper left", ncols=len(COLOURS) + 1)
    return _svg(figure)


@_styled
def importance_bars(shares: dict[str, float]) -> str:
    figure, axes = _canvas(0.7 + 0.3 * len(shares), "Share of importance (%)", "")
    bars = axes.barh(list(shares), [100 * share for share in shares.values()], 0.6, color=_BLUE)
    axes.bar_label(bars, fmt="%.0f", padding=4)
    axes.invert_yaxis()
    axes.grid(visible=False)
    return _svg(figure)


@_styled
def ablation_intervals(effects: Sequence[Effect]) -> str:
    figure = Figure(figsize=(_WIDTH, 1.1 + 0.34 * len(effects)))
    panels = figure.subplots(1, len(SCORES), sharey=True)
    for axes, (name, label) in zip(panels, SCORES.items(), strict=True):
        axes.axvline(0, color=_INK, linewidth=0.8)
        axes.set_xlabel(f"Δ {label}")
        axes.grid(axis="y")
        for row, effect in enumerate(effects):
            if interval := effect.differences.get(name):
                colour = _GREY if interval.holds_zero else _BLUE
                if math.isfinite(interval.low):
                    axes.hlines(row, interval.low, interval.high, color=colour, linewidth=2)
                face = "white" if interval.holds_zero else colour
                axes.plot(interval.estimate, row, "o", color=colour, markerfacecolor=face)
    panels[0].set_yticks(range(len(effects)), [e.label.replace(" ", "\n") for e in effects])
    panels[0].set_ylim(len(effects) - 0.5, -0.5)
    keys = [
        Line2D([], [], marker="o", color=_BLUE, label="the interval excludes zero"),
        Line2D([], [], marker="o", color=_GREY, markerfacecolor="white", label="it holds zero"),
    ]
    figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return _svg(figure)


def _canvas(height: float, across: str, up: str) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(_WIDTH, height))
    axes = figure.add_subplot(xlabel=across, ylabel=up)
    axes.grid(axis="y")
    return figure, axes


def _mark(axes: Axes, status: str, points: Sequence[tuple[float, float]]) -> None:
    if points:
        marker, label = _MARKERS.get(status, "o"), _LEGEND.get(status, status)
        axes.plot(*zip(*points, strict=True), marker, ms=5, color=COLOURS[status], label=label)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(
        text, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"])
    )
    return text.getvalue()[text.getvalue().index("<svg") :]
