"""From a model's own odds to the chance that an answer is an exact match.

That is the chance that the question has an answer, times the chance that the span is then right.
Neither depends on the threshold, so one calibration serves wherever a user sets that.
"""

from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from qa_models.data.corpus import Floats

_EXTREME = 700  # log-odds whose exponential is still finite
_SUREST = 1 - 1e-7  # a share, as far as float32 can tell it from 1
_PRIOR = 2.0  # pulls a curve towards changing nothing, which matters on a small dev
_FLATTEST = 0.05


class Curve(BaseModel, frozen=True):
    """Beta calibration: a rising function of log-odds, with one slope for each of its ends."""

    low: float = 1
    high: float = 1
    shift: float = 0

    def __call__(self, log_odds: Floats | float) -> Floats:
        moved = _features(log_odds) @ np.array([self.low, self.high, self.shift])
        return np.exp(-np.logaddexp(0, -moved))

    @classmethod
    def fitted(cls, log_odds: Floats, happened: NDArray[np.bool_]) -> Self:
        from scipy.optimize import minimize  # slow to import, and not needed to answer

        features, usual = _features(log_odds), np.array([1.0, 1.0, 0.0])

        def loss(weights: Floats) -> tuple[float, Floats]:
            moved, away = features @ weights, weights - usual
            errors = np.exp(-np.logaddexp(0, -moved)) - happened
            total = (np.logaddexp(0, moved) - moved * happened).sum() + _PRIOR * away @ away / 2
            return total, errors @ features + _PRIOR * away

        bounds = [(_FLATTEST, None), (_FLATTEST, None), (None, None)]
        low, high, shift = minimize(loss, usual, jac=True, bounds=bounds).x.round(4).tolist()
        return cls(low=low, high=high, shift=shift)


class Calibration(BaseModel, frozen=True):
    """`margin` is a span's log-odds against no answer, and `total` those of all spans together."""

    answerable: Curve
    right: Curve = Curve()

    @classmethod
    def none(cls, threshold: float) -> Self:
        """The model's own probabilities. The threshold is taken as a correction to its odds."""
        return cls(answerable=Curve(shift=-min(max(threshold, -_EXTREME), _EXTREME)))

    @classmethod
    def fitted(
        cls, margin: Floats, total: Floats, answerable: NDArray[np.bool_], right: NDArray[np.bool_]
    ) -> Self:
        """To whether each question has an answer, and whether its best span is that."""
        lead = _log_odds(_share(margin, total))
        return cls(
            answerable=Curve.fitted(total, answerable),
            right=Curve.fitted(lead[answerable], right[answerable]),
        )

    def of_no_answer(self, total: Floats | float) -> Floats:
        return 1 - self.answerable(total)

    def of_best(self, margin: Floats | float, total: Floats | float) -> Floats:
        return self.answerable(total) * self.right(_log_odds(_share(margin, total)))

    def of_ranked(self, margins: Floats, total: float) -> Floats:
        """Of one question's spans, best first. The others share what the best leaves."""
        best, shares = self.of_best(margins[0], total), _share(margins, total)
        others = (self.answerable(total) - best) * np.minimum(1, shares[1:] / (1 - shares[0]))
        return np.minimum.accumulate(np.array([best, *others]))


def _share(margin: Floats | float, total: Floats | float) -> Floats:
    return np.minimum(np.exp(np.clip(np.asarray(margin) - total, -_EXTREME, 0)), _SUREST)


def _log_odds(share: Floats) -> Floats:
    return np.log(share / (1 - share))


def _features(log_odds: Floats | float) -> Floats:
    """[..., 3]: log p, -log(1 - p) and 1"""
    x = np.asarray(log_odds, float)
    return np.stack([-np.logaddexp(0, -x), np.logaddexp(0, x), np.ones_like(x)], axis=-1)
