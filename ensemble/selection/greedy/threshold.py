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
NOISE = 1  # how far a well-calibrated model's best threshold strays with the articles


def answered(margin: Floats, threshold: float | Floats) -> Floats:
    """The degree, from 0 to 1."""
    return 1 / (1 + np.exp((threshold - margin.clip(-REACH, REACH)) / SOFTNESS))


_ANSWERED = answered(THRESHOLDS, THRESHOLDS[:, None])  # [threshold, margin]


class Fit(NamedTuple):
    worth: float  # points gained over always abstaining
    threshold: float


def fit_threshold(margin: Floats, gain: Floats, fixed: float | None = None) -> Fit:
    """From each question's margin over no answer, and what answering gains over abstaining."""
    if fixed is not None:
        return Fit(float(gain @ answered(margin, min(fixed, 2 * REACH))), fixed)
    worth = _worth(np.bincount(_nearest(margin), gain, len(THRESHOLDS)).astype(float))
    best = worth.argmax()
    return Fit(float(worth[best]), float(THRESHOLDS[best]))


def shrunk_threshold(margin: Floats, gain: Floats) -> float:
    """The same, but zero if it is within noise of that, and otherwise drawn towards it.

    This is Breiman's garrote. Unlike a test that passes or fails it has no jump, at which the luck
    of one article would decide.
    """
    best = fit_threshold(margin, gain).threshold
    return round(best - NOISE**2 / best, 2) if abs(best) > NOISE else 0.0


def _nearest(margin: Floats) -> Ints:
    return np.rint((margin.clip(-REACH, REACH) + REACH) / STEP).astype(np.intp)


def _worth(gains: Floats) -> Floats:
    """[..., margin] -> [..., threshold]"""
    return gains @ _ANSWERED.T - PULL * THRESHOLDS**2
