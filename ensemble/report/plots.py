"""The ensemble's pictures, as SVG to put in a page."""

import numpy as np
from matplotlib.ticker import MaxNLocator

from ensemble.selection.cross_fitting import CrossFit
from ensemble.selection.greedy.threshold import THRESHOLDS
from ensemble.selection.methods import Choices, Selection
from ensemble.selection.reliability import Confidences, Reliability
from qa_models.evaluation.evaluator import F1
from search.report.html.drawing import BLUE, GREY, INK, canvas, styled, svg, within_100


@styled
def score_against_size(choices: Choices, held_out: CrossFit | None) -> str:
    figure, axes = canvas(3.6, "Members", "Dev F1")
    for method, selections in choices.by_size.items():
        colour, sizes = BLUE if method == "greedy" else GREY, range(1, len(selections) + 1)
        as_chosen = [selection.scores[:, F1].mean() for selection in selections]
        axes.plot(sizes, as_chosen, "o--", color=colour, mfc="white", label=f"{method}, as chosen")
        if held_out:
            crossed = [held_out.scores_at_size(method, size)[:, F1].mean() for size in sizes]
            axes.plot(sizes, crossed, "o-", color=colour, label=f"{method}, cross-fitted")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    within_100(axes)
    figure.legend(loc="outside upper left", ncols=4)
    return svg(figure)


@styled
def threshold_curve(selection: Selection) -> str:
    figure, axes = canvas(3.4, "No-answer threshold (higher abstains more)", "Dev score")
    near = selection.threshold + THRESHOLDS[abs(THRESHOLDS) <= 6]
    curves = [selection.outcomes.at(threshold).mean(axis=0) for threshold in near]
    em, f1, avna = zip(*curves, strict=True)
    axes.plot(near, f1, color=BLUE, linewidth=2, label="F1")
    axes.plot(near, em, color=GREY, label="EM")
    axes.plot(near, avna, "--", color=GREY, label="AvNA")
    axes.axvline(selection.threshold, color=INK, linestyle=":", label="submitted")
    within_100(axes)
    figure.legend(loc="outside upper left", ncols=4)
    return svg(figure)


@styled
def reliability_curve(reliability: Reliability) -> str:
    figure, axes = canvas(3.6, "Confidence (%)", "Exact match, cross-fitted")
    axes.plot([0, 100], [0, 100], ":", color=INK, label="ideal")
    for label, colour in {"uncalibrated": GREY, "calibrated": BLUE}.items():
        sizes, stated, right = getattr(reliability, label).bins()
        axes.plot(100 * stated, 100 * right, color=colour, label=label)
        areas = 5 + 250 * sizes / sizes.sum()
        axes.scatter(100 * stated, 100 * right, areas, colour, clip_on=False)
    within_100(axes)
    figure.legend(loc="outside upper left", ncols=3)
    return svg(figure)


@styled
def withholding_curve(confidences: Confidences) -> str:
    figure, axes = canvas(3.4, "Answers withheld (%)", "Exact match of the rest")
    accuracy, stated = 100 * confidences.accuracy_of_surest(), np.sort(confidences.stated)[::-1]
    withheld = np.arange(91)
    last = np.ceil(len(stated) * (1 - withheld / 100)).astype(int) - 1  # that is kept
    axes.plot(withheld, accuracy[last], "o-", color=BLUE, markevery=10)
    for share, place in zip(withheld[10::10], last[10::10], strict=True):
        where = share, accuracy[place]
        axes.annotate(f"{stated[place]:.2f}", where, (4, -14), textcoords="offset points")
    within_100(axes)
    return svg(figure)
