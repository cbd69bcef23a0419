"""When to abstain, and what a choice of spans is worth at that threshold.

Dev's own best threshold follows a few questions near it, and does badly on other articles. So a
question counts as answered by degrees, and a threshold pays for its distance from zero.
"""

from typing import NamedTuple

import numpy as np

from qa_models.data.corpus import Floats, Ints

STEP, REACH = 0.1, 12
THRESHOLDS = np.linspace(-REACH, REACH, round(2 * REACH / STEP) + 1).round(1)
SOFTNESS = 0.5  # a margin this far above the threshold counts as 73% answered
PULL = 100  # points, for the threshold's square; a question is worth up to 100

_ANSWERED = 1 / (1 + np.exp((THRESHOLDS[:, None] - THRESHOLDS) / SOFTNESS))  # [threshold, margin]


class Fit(NamedTuple):
    worth: float  # points gained over always abstaining
    threshold: float


def fit_threshold(margin: Floats, gain: Floats) -> Fit:
    """From each question's margin over no answer, and what answering gains over abstaining."""
    worth = _worth(np.bincount(_nearest(margin), gain, len(THRESHOLDS)).astype(float))
    best = worth.argmax()
    return Fit(float(worth[best]), float(THRESHOLDS[best]))


def shrunk_threshold(margin: Floats, gain: Floats, article_of: Ints) -> float:
    """The same, drawn towards zero as far as the articles disagree about it.

    Articles differ in how much is unanswerable, so the evidence is a few articles and not
    thousands of questions. This is James and Stein's estimate, with the jackknife's variance.
    """
    articles, numbers = np.unique(article_of, return_inverse=True)
    gains = np.zeros((len(articles), len(THRESHOLDS)))
    np.add.at(gains, (numbers, _nearest(margin)), gain)
    without_each = THRESHOLDS[_worth(gains.sum(axis=0) - gains).argmax(axis=1)]
    variance, best = (len(articles) - 1) * without_each.var(), fit_threshold(margin, gain).threshold
    return round(float(best - variance / best), 2) if best**2 > variance else 0.0


def _nearest(margin: Floats) -> Ints:
    return np.rint((margin.clip(-REACH, REACH) + REACH) / STEP).astype(np.intp)


def _worth(gains: Floats) -> Floats:
    """[..., margin] -> [..., threshold]"""
    return gains @ _ANSWERED.T - PULL * THRESHOLDS**2
