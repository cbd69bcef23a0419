"""The report's pictures, as SVG to put in a page."""

import math
from collections.abc import Sequence
from itertools import accumulate

from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from search.ablation.effects import SCORES, Effect
from search.report.html.drawing import BLUE, GREY, INK, WIDTH, canvas, log_across, styled, svg
from search.runs.records import TrialRecord

COLOURS = {
    "stopped": GREY,
    "interrupted": "#b07800",
    "failed": "#8f1d5c",
    "diverged": "#c4350f",
    "running": "#00876c",
    "completed": BLUE,
}
_MARKERS = {"stopped": "x", "diverged": "v", "failed": "s", "interrupted": "d", "running": ">"}
_LEGEND = {"stopped": "stopped by ASHA"}


@styled
def learning_curves(records: Sequence[TrialRecord], rungs: Sequence[float]) -> str:
    """`rungs` are in epochs."""
    figure, axes = canvas(4.2, "Epochs", "Score")
    for status, colour in COLOURS.items():
        curves = [
            [(e.epochs, e.score) for e in record.progress.evaluations]
            for record in records
            if record.status == status and record.purpose != "start"
        ]
        width = 0.8 if status == "stopped" else 1.4
        axes.add_collection(LineCollection(curves, colors=colour, linewidths=width, alpha=0.8))
        _mark(axes, status, [curve[-1] for curve in curves])
    for start in (r.progress.best for r in records if r.purpose == "start" and r.progress.best):
        axes.axhline(start.score, color=INK, linestyle="--", linewidth=1, label="as it came")
    for rung in rungs:
        axes.axvline(rung, color=GREY, linestyle=":", linewidth=1, zorder=0)
    log_across(axes)
    figure.legend(loc="outside upper left", ncols=len(COLOURS))
    return svg(figure)


@styled
def score_against_compute(records: Sequence[TrialRecord]) -> str:
    figure, axes = canvas(3.4, "Minutes of training and evaluation, summed over trials", "Score")
    minutes = accumulate(record.progress.seconds / 60 for record in records)
    points = [
        (spent, record.progress.best.score, record.status)
        for spent, record in zip(minutes, records, strict=True)
        if record.progress.best
    ]
    best = list(accumulate((score for _, score, _ in points), max))
    axes.step([x for x, _, _ in points], best, where="post", color=INK, label="best so far")
    for status in COLOURS:
        _mark(axes, status, [(x, y) for x, y, each in points if each == status])
    axes.set_xlim(left=0)
    figure.legend(loc="outside upper left", ncols=len(COLOURS) + 1)
    return svg(figure)


@styled
def importance_bars(shares: dict[str, float]) -> str:
    figure, axes = canvas(0.7 + 0.3 * len(shares), "Share of importance (%)", "")
    bars = axes.barh(list(shares), [100 * share for share in shares.values()], 0.6, color=BLUE)
    axes.bar_label(bars, fmt="%.0f", padding=4)
    axes.invert_yaxis()
    axes.grid(visible=False)
    return svg(figure)


@styled
def ablation_intervals(effects: Sequence[Effect]) -> str:
    figure = Figure(figsize=(WIDTH, 1.1 + 0.34 * len(effects)))
    panels = figure.subplots(1, len(SCORES), sharey=True)
    for axes, (name, label) in zip(panels, SCORES.items(), strict=True):
        axes.axvline(0, color=INK, linewidth=0.8)
        axes.set_xlabel(f"Δ {label}")
        axes.grid(axis="y")
        for row, effect in enumerate(effects):
            if interval := effect.differences.get(name):
                colour = GREY if interval.holds_zero else BLUE
                if math.isfinite(interval.low):
                    axes.hlines(row, interval.low, interval.high, color=colour, linewidth=2)
                face = "white" if interval.holds_zero else colour
                axes.plot(interval.estimate, row, "o", color=colour, markerfacecolor=face)
    panels[0].set_yticks(range(len(effects)), [e.label.replace(" ", "\n") for e in effects])
    panels[0].set_ylim(len(effects) - 0.5, -0.5)
    keys = [
        Line2D([], [], marker="o", color=BLUE, label="the interval excludes zero"),
        Line2D([], [], marker="o", color=GREY, markerfacecolor="white", label="it holds zero"),
    ]
    figure.legend(handles=keys, loc="outside upper right", ncols=2)
    return svg(figure)


def _mark(axes: Axes, status: str, points: Sequence[tuple[float, float]]) -> None:
    if points:
        marker, label = _MARKERS.get(status, "o"), _LEGEND.get(status, status)
        axes.plot(*zip(*points, strict=True), marker, ms=5, color=COLOURS[status], label=label)
