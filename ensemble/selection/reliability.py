"""Calibrating an ensemble's confidence on dev, and how true that is on questions held out."""

from typing import NamedTuple

import numpy as np
from pydantic import BaseModel

from ensemble.answering.calibration import Calibration
from ensemble.selection.cross_fitting import CrossFit
from ensemble.selection.groups import FOLDS
from ensemble.selection.methods import Method, Selection, Selector
from qa_models.data.corpus import Floats
from qa_models.evaluation.decoding import total_margin
from qa_models.evaluation.evaluator import EM

BINS = 10


class Confidences(NamedTuple):
    """Each [questions]."""

    stated: Floats
    right: Floats  # 1 for an exact match, and otherwise 0

    def bins(self) -> tuple[Floats, Floats, Floats]:
        """Of equal width, without the empty ones: their sizes, confidences and accuracies."""
        places = np.minimum((self.stated * BINS).astype(int), BINS - 1)
        sizes, stated, right = (np.bincount(places, w) for w in (None, self.stated, self.right))
        used = sizes > 0
        return sizes[used].astype(float), stated[used] / sizes[used], right[used] / sizes[used]

    @property
    def error(self) -> float:
        """The expected calibration error, in points."""
        sizes, stated, right = self.bins()
        return 100 * float(np.average(abs(stated - right), weights=sizes))

    def accuracy_of_surest(self) -> Floats:
        """[questions], among the 1, 2, 3... most confident answers."""
        ordered = self.right[np.argsort(-self.stated, kind="stable")]
        return np.cumsum(ordered) / np.arange(1, len(ordered) + 1)


class CalibrationError(BaseModel):
    """Cross-fitted, in points."""

    calibrated: float
    uncalibrated: float

    def __str__(self) -> str:
        return (
            f"Confidence is off by {self.calibrated:.1f} points on average, cross-fitted; without "
            f"calibration it would be {self.uncalibrated:.1f}."
        )


class Reliability(NamedTuple):
    calibrated: Confidences
    uncalibrated: Confidences

    @property
    def error(self) -> CalibrationError:
        return CalibrationError(
            calibrated=self.calibrated.error, uncalibrated=self.uncalibrated.error
        )


class Calibrator:
    def __init__(self, selector: Selector, selection: Selection) -> None:
        evaluator, self._selection = selector.evaluator, selection
        mixture = selector.mixture(selection.weights)
        self._total = total_margin(mixture, evaluator.split.context_lengths, evaluator.reach)

    def fitted(self, questions: slice | np.ndarray = slice(None)) -> Calibration:
        outcomes = self._selection.outcomes
        return Calibration.fitted(
            outcomes.spans.margin[questions],
            self._total[questions],
            answerable=outcomes.abstaining[questions, EM] == 0,
            right=outcomes.answering[questions, EM] > 0,
        )

    def stated(self, calibration: Calibration) -> Floats:
        spans = self._selection.outcomes.spans
        return np.where(
            spans.answered(self._selection.threshold),
            calibration.of_best(spans.margin, self._total),
            calibration.of_no_answer(self._total),
        )


def reliability_of(selector: Selector, held_out: CrossFit, method: Method) -> Reliability:
    """Each fold's members, threshold and calibration come from the other folds alone."""
    calibrated, uncalibrated = np.zeros((2, len(held_out.group_of)))
    for fold, choices in enumerate(held_out.folds):
        selection, own = choices.selections[method], held_out.group_of % FOLDS == fold
        calibrator = Calibrator(selector, selection)
        calibrated[own] = calibrator.stated(calibrator.fitted(~own))[own]
        uncalibrated[own] = calibrator.stated(Calibration.none(selection.threshold))[own]
    right = held_out.scores(method)[:, EM] / 100
    return Reliability(Confidences(calibrated, right), Confidences(uncalibrated, right))
