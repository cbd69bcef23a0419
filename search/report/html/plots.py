"""The report's pictures, as SVG to put in a page."""

import math
from collections.abc import Mapping, Sequence
from itertools import accumulate
from statistics import median
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from qa_models.config.options.fields import spelled
from qa_models.evaluation.evaluator import Evaluation
from search.ablation.effects import SCORES, Effect
from search.report.html.drawing import (
    BLUE,
    GREY,
    INK,
    WIDTH,
    canvas,
    log_across,
    styled,
    svg,
    within_100,
)
from search.runs.records import TrialRecord, best_first
from search.spaces.axes import Axis

COLOURS = {
    "stopped": GREY,
    "paused": "#6f5fa8",
    "interrupted": "#b07800",
    "failed": "#8f1d5c",
    "diverged": "#c4350f",
    "running": "#00876c",
    "completed": BLUE,
}
NUMBERED = 20  # curves
_PANELS_ACROSS = 3
_MARKERS = {
    "stopped": "x",
    "paused": "P",
    "diverged": "v",
    "failed": "s",
    "interrupted": "d",
    "running": ">",
}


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
        width = 0.8 if status in ("paused", "stopped") else 1.4
        axes.add_collection(LineCollection(curves, colors=colour, linewidths=width, alpha=0.8))
        _mark(axes, status, [curve[-1] for curve in curves])
    for start in (r.progress.best for r in records if r.purpose == "start" and r.progress.best):
        axes.axhline(start.score, color=INK, linestyle="--", linewidth=1, label="as it came")
    for rung in rungs:
        axes.axvline(rung, color=GREY, linestyle=":", linewidth=1, zorder=0)
    log_across(axes)
    within_100(axes)
    _number(axes, best_first(r for r in records if r.purpose != "start")[:NUMBERED])
    figure.legend(loc="outside upper left", ncols=len(COLOURS))
    return svg(figure)


def _number(axes: Axes, records: Sequence[TrialRecord]) -> None:
    """Beside each curve's end. Ends that nearly touch share a label, with the highest first."""
    low, high = axes.get_ylim()
    ends = [(r.progress.evaluations[-1], r.number) for r in records]
    labels: list[tuple[Evaluation, list[str]]] = []
    for end, number in sorted(ends, key=lambda each: -each[0].score):
        touching = (
            numbers
            for other, numbers in labels
            if math.isclose(other.epochs, end.epochs, rel_tol=0.15)
            and other.score - end.score < (high - low) / 28
        )
        if (numbers := next(touching, None)) is None:
            labels.append((end, numbers := []))
        numbers.append(str(number))
    for end, numbers in labels:
        place = end.epochs, end.score
        axes.annotate(", ".join(numbers), place, (6, -3), textcoords="offset points", fontsize=8)


@styled
def score_against_options(
    scored: Sequence[tuple[TrialRecord, float]], options: Mapping[str, Axis]
) -> str:
    tried = {n: a for n, a in options.items() if any(n in r.options for r, _ in scored)}
    rows = math.ceil(len(tried) / _PANELS_ACROSS) or 1
    figure = Figure(figsize=(WIDTH, 0.4 + 2.2 * rows))
    for place, (name, axis) in enumerate(tried.items()):
        first = figure.axes[0] if place else None
        axes = figure.add_subplot(rows, _PANELS_ACROSS, place + 1, xlabel=name, sharey=first)
        axes.set_ylabel("" if place % _PANELS_ACROSS else "Score")
        axes.grid(axis="y")
        _against(axes, axis, [(r, r.options[name], y) for r, y in scored if name in r.options])
    for axes in figure.axes:
        within_100(axes)
    keys = {line.get_label(): line for axes in figure.axes for line in axes.lines}
    figure.legend(handles=keys.values(), loc="outside upper left", ncols=len(COLOURS))
    return svg(figure)


def _against(axes: Axes, axis: Axis, points: Sequence[tuple[TrialRecord, Any, float]]) -> None:
    if axis.choices:
        for place, choice in enumerate(axis.choices):
            if scores := [score for _, value, score in points if value == choice]:
                axes.hlines(median(scores), place - 0.3, place + 0.3, color=INK, linewidth=1)
        labels = [spelled(choice).rpartition("/")[2] for choice in axis.choices]
        slanted = sum(map(len, labels)) > 30
        axes.set_xticks(
            range(len(labels)), labels, rotation=25 * slanted, ha="right" if slanted else "center"
        )
        axes.set_xlim(-0.5, len(labels) - 0.5)
        # Spread sideways, so that equal scores stay apart.
        points = [(r, axis.choices.index(v) + (r.number % 7 - 3) / 15, y) for r, v, y in points]
    elif axis.log:
        axes.set_xscale("log")
        axes.set_xticks([], minor=True)
        ticks = np.geomspace(*axis.bounds, 3)
        axes.set_xticks(ticks, [f"{tick:.2g}" for tick in ticks])
    for status in COLOURS:
        _mark(axes, status, [(x, y) for record, x, y in points if record.status == status])


@styled
def score_against_compute(records: Sequence[TrialRecord]) -> str:
    figure, axes = canvas(3.4, "Minutes of training and evaluation, summed over trials", "Score")
    in_turn = accumulate(record.progress.seconds for record in records)  # for an earlier format
    points = sorted(
        ((record.scored_after or spent) / 60, record.progress.best.score, record.status)
        for spent, record in zip(in_turn, records, strict=True)
        if record.progress.best
    )
    best = list(accumulate((score for _, score, _ in points), max))
    axes.step([x for x, _, _ in points], best, where="post", color=INK, label="best so far")
    for status in COLOURS:
        _mark(axes, status, [(x, y) for x, y, each in points if each == status])
    axes.set_xlim(left=0)
    within_100(axes)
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
        marker = _MARKERS.get(status, "o")
        axes.plot(*zip(*points, strict=True), marker, ms=5, color=COLOURS[status], label=status)
