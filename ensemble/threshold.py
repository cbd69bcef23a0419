"""When to abstain, and what a choice of spans is worth at that threshold.

Dev's own best threshold follows a few questions near it, and does badly on other articles. So a
question counts as answered by degrees, and a threshold pays for its distance from zero.
"""

from typing import NamedTuple

import numpy as np

from ensemble.groups import interval
from qa_models.data.corpus import Floats, Ints

STEP, REACH = 0.1, 12
THRESHOLDS = np.linspace(-REACH, REACH, round(2 * REACH / STEP) + 1).round(1)
SOFTNESS = 0.5  # a margin this far above the threshold counts as 73% answered
PULL = 100  # points, for the threshold's square; a question is worth up to 100
WORTH_MOVING = 0.8  # F1 is so flat near its peak that a smaller move gains less than it risks


def answered(margin: Floats, threshold: float | Floats) -> Floats:
    """The degree, from 0 to 1."""
    return 1 / (1 + np.exp((threshold - margin.clip(-REACH, REACH)) / SOFTNESS))


_ANSWERED = answered(THRESHOLDS, THRESHOLDS[:, None])  # [threshold, margin]


class Fit(NamedTuple):
    worth: float  # points gained over always abstaining
    threshold: float


def fit_threshold(margin: Floats, gain: Floats) -> Fit:
    """From each question's margin over no answer, and what answering gains over abstaining."""
    worth = _worth(np.bincount(_nearest(margin), gain, len(THRESHOLDS)).astype(float))
    best = worth.argmax()
    return Fit(float(worth[best]), float(THRESHOLDS[best]))


def supported_threshold(margin: Floats, gain: Floats, group_of: Ints) -> float:
    """The same if it is far from zero and its gain over zero stands out from noise; or else zero.

    Articles differ in how much is unanswerable, so the evidence is a few groups and not thousands
    of questions. Half of the interval's reach is about one standard error.
    """
    best = fit_threshold(margin, gain).threshold
    lead = interval(gain * (answered(margin, best) - answered(margin, 0)), group_of)
    return best if abs(best) >= WORTH_MOVING and lead.low + lead.estimate > 0 else 0.0


def _nearest(margin: Floats) -> Ints:
    return np.rint((margin.clip(-REACH, REACH) + REACH) / STEP).astype(np.intp)


def _worth(gains: Floats) -> Floats:
    """[..., margin] -> [..., threshold]"""
    return gains @ _ANSWERED.T - PULL * THRESHOLDS**2
