"""A few spans for each dev question, on which a mixture is tried far faster than it is decoded.

Shapes: M candidates, Q questions, K spans.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ensemble.selection.greedy.threshold import REACH, Fit, answered, fit_threshold
from qa_models.data.corpus import Floats, Ints
from qa_models.evaluation.decoding import highest_within
from qa_models.evaluation.evaluator import Evaluator

SPANS = 32
_TINY = 1e-37


@dataclass(frozen=True)
class Shortlist:
    """Column 0 is no answer. A sum of candidates' rows stands for their mixture."""

    chances: Floats  # [M, 2, Q, 1 + K], of each span's start and of its end
    gain: Floats  # [Q, 1 + K], the F1 of giving it, less that of abstaining
    threshold: float | None = None  # if it is not to be fitted
    counted: Ints | slice = field(default_factory=lambda: slice(None))  # of the questions

    @classmethod
    def of(
        cls, pool: Sequence[Floats], evaluator: Evaluator, threshold: float | None = None
    ) -> Self:
        """The spans that any mixture could rate highest. No label has a say in which they are."""
        ceiling = np.zeros_like(pool[0])
        for probabilities in pool:
            np.maximum(ceiling, probabilities, out=ceiling)
        lengths = evaluator.split.context_lengths
        nulls = np.cumsum(lengths) - lengths
        places = np.zeros((2, len(lengths), 1 + SPANS), np.intp)
        gain = np.zeros(places.shape[1:], np.float32)
        for question, (null, length) in enumerate(zip(nulls, lengths, strict=True)):
            if length > 1:
                best = (
                    _likeliest(ceiling[:, null + 1 : null + length], evaluator.reach[question]) + 1
                )
                places[:, question, 1:] = best
                gain[question, 1:] = evaluator.gains(question, best)
        places += nulls[:, None]
        chances = np.empty((len(pool), *places.shape), np.float32)
        for row, (start, end) in zip(chances, pool, strict=True):
            row[0], row[1] = start[places[0]], end[places[1]]
        return cls(chances, gain, threshold)

    def among(self, questions: Ints) -> Shortlist:
        return replace(self, counted=questions)

    def copy_of(self, questions: Ints) -> Shortlist:
        """The same, for a few questions on which many mixtures will be tried."""
        return Shortlist(self.chances.take(questions, axis=2), self.gain[questions], self.threshold)

    @cached_property
    def worths(self) -> list[float]:
        """Of each candidate on its own."""
        return [self.fit(candidate).worth for candidate in self.chances]

    def fit(self, mixture: Floats) -> Fit:
        """`mixture` is [2, Q, 1 + K]. Its scale makes no difference."""
        return fit_threshold(*self._best_spans(mixture), self.threshold)

    def points(self, mixture: Floats) -> Floats:
        """For each counted question, what it gains over abstaining at its own threshold."""
        margin, gain = self._best_spans(mixture)
        return gain * answered(margin, min(self.fit(mixture).threshold, 2 * REACH))

    def _best_spans(self, mixture: Floats) -> tuple[Floats, Floats]:
        """The margin and the gain of each question's."""
        products = mixture[0] * mixture[1]
        no_answer = products[:, 0] + _TINY
        products[:, 0] = -1
        best = products.argmax(axis=1) + np.arange(0, products.size, products.shape[1])
        margin = np.log(products.take(best) + _TINY) - np.log(no_answer)
        return margin[self.counted], self.gain.take(best)[self.counted]


def _likeliest(words: Floats, longest: int) -> Ints:
    """First and last words [2, SPANS], best first. A short context repeats its spans."""
    start, end = words
    reach = np.minimum(longest, len(end) - np.arange(len(end)))
    # None of the best spans can start anywhere else.
    firsts = np.sort(np.argsort(-start * highest_within(end, reach), kind="stable")[:SPANS])
    steps = np.arange(reach.max())
    lasts = np.minimum(firsts[:, None] + steps, len(end) - 1)
    products = np.where(steps < reach[firsts, None], start[firsts, None] * end[lasts], -1).ravel()
    best = np.argsort(-products, kind="stable")[:SPANS]
    return np.stack([np.resize(x, SPANS) for x in (firsts[best // len(steps)], lasts.take(best))])
