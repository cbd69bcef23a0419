"""A few spans for each dev question, on which a mixture is tried far faster than it is decoded.

Shapes: M candidates, Q questions, K spans.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ensemble.threshold import Fit, answered, fit_threshold
from qa_models.data.corpus import MAX_ANSWER_TOKENS, Floats, Ints
from qa_models.evaluation.judge import Judge

SPANS = 32
_TINY = 1e-37


@dataclass(frozen=True)
class Shortlist:
    """Column 0 is no answer. A sum of candidates' rows stands for their mixture."""

    chances: Floats  # [M, 2, Q, 1 + K], of each span's start and of its end
    gain: Floats  # [Q, 1 + K], the F1 of giving it, less that of abstaining

    @classmethod
    def of(cls, pool: Sequence[Floats], judge: Judge) -> Self:
        """The spans that any mixture could rate highest. No label has a say in which they are."""
        ceiling = np.zeros_like(pool[0])
        for probabilities in pool:
            np.maximum(ceiling, probabilities, out=ceiling)
        lengths = judge.split.context_lengths
        nulls = np.cumsum(lengths) - lengths
        places = np.zeros((2, len(lengths), 1 + SPANS), np.intp)
        gain = np.zeros(places.shape[1:], np.float32)
        for question, (null, length) in enumerate(zip(nulls, lengths, strict=True)):
            if length > 1:
                best = _likeliest(ceiling[:, null + 1 : null + length], SPANS) + 1
                places[:, question, 1:] = best
                gain[question, 1:] = [judge.gain(question, *span) for span in best.T.tolist()]
        places += nulls[:, None]
        chances = np.empty((len(pool), *places.shape), np.float32)
        for row, (start, end) in zip(chances, pool, strict=True):
            row[0], row[1] = start[places[0]], end[places[1]]
        return cls(chances, gain)

    def among(self, questions: Ints) -> "Shortlist":
        return Shortlist(self.chances.take(questions, axis=2), self.gain[questions])

    @cached_property
    def worths(self) -> list[float]:
        """Of each candidate on its own."""
        return [self.fit(candidate).worth for candidate in self.chances]

    def fit(self, mixture: Floats) -> Fit:
        """`mixture` is [2, Q, 1 + K]. Its scale makes no difference."""
        return fit_threshold(*self._best_spans(mixture))

    def points(self, mixture: Floats) -> Floats:
        """[Q], what it gains over abstaining at its own threshold."""
        margin, gain = self._best_spans(mixture)
        return gain * answered(margin, fit_threshold(margin, gain).threshold)

    def _best_spans(self, mixture: Floats) -> tuple[Floats, Floats]:
        """The margin and the gain of each question's."""
        products = mixture[0] * mixture[1]
        no_answer = products[:, 0] + _TINY
        products[:, 0] = -1
        best = products.argmax(axis=1) + np.arange(0, products.size, products.shape[1])
        margin = np.log(products.take(best) + _TINY) - np.log(no_answer)
        return margin, self.gain.take(best)


def _likeliest(words: Floats, count: int) -> Ints:
    """First and last words [2, count], best first. A short context repeats its spans."""
    start, end = words
    within_reach = sliding_window_view(
        np.append(end, np.zeros(MAX_ANSWER_TOKENS - 1)), MAX_ANSWER_TOKENS
    )
    products = (start[:, None] * within_reach).ravel()
    count_here = min(count, len(products))
    cells = np.sort(np.argpartition(-products, count_here - 1)[:count_here])
    first, extra = np.divmod(cells[np.argsort(-products[cells], kind="stable")], MAX_ANSWER_TOKENS)
    last = np.minimum(first + extra, len(end) - 1)
    return np.stack([np.resize(first, count), np.resize(last, count)])
