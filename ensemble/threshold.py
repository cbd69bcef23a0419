"""When to abstain, and what a choice of spans is worth at that threshold.

Dev's own best threshold follows a few questions near it, and does badly on other articles. So a
question counts as answered by degrees, and a threshold pays for its distance from zero.
"""

from typing import NamedTuple

import numpy as np

from qa_models.decoding import Floats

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
    nearest = np.rint((margin.clip(-REACH, REACH) + REACH) / STEP).astype(np.intp)
    worth = _ANSWERED @ np.bincount(nearest, gain, len(THRESHOLDS)) - PULL * THRESHOLDS**2
    best = worth.argmax()
    return Fit(float(worth[best]), float(THRESHOLDS[best]))
