"""From start and end probabilities to spans, and the choice of when to abstain.

A split's probabilities are one array [2, tokens]: start and end over each question's context,
laid end to end in the split's order, with no padding. Models of any family can be averaged so.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qa_models.data.corpus import MAX_ANSWER_TOKENS, Floats, Ints, Split

_TINY = 1e-300


@dataclass(frozen=True)
class Spans:
    """Each question's best span, whether or not it is worth giving."""

    first: Ints
    last: Ints
    margin: Floats  # log of its probability over that of no answer

    def answered(self, threshold: float) -> NDArray[np.bool_]:
        return (self.margin >= threshold) & (self.first > 0)

    def places(self, split: Split, threshold: float) -> list[tuple[int, int] | None]:
        """Each answer's start and end in the characters of its context, or None for no answer."""
        return [
            split.characters_of(n, self.first[n], self.last[n]) if answered else None
            for n, answered in enumerate(self.answered(threshold))
        ]


def best_spans(probabilities: Floats, lengths: Ints) -> Spans:
    """The span of at most 15 tokens with the highest `p(start) * p(end)`; the earliest on a tie."""
    start, end = probabilities
    stops = np.cumsum(lengths)
    nulls = stops - lengths

    # The best end within reach of each start, by doubling the reach.
    room = np.repeat(stops, lengths) - np.arange(len(end))
    best_end, reach = end.copy(), 1
    while reach < MAX_ANSWER_TOKENS:
        shift = min(reach, MAX_ANSWER_TOKENS - reach)
        further = best_end[shift:] * (room[:-shift] > shift)
        np.maximum(best_end[:-shift], further, out=best_end[:-shift])
        reach += shift

    products = start.astype(np.float64) * best_end
    products[nulls] = -1
    best = np.maximum.reduceat(products, nulls)
    winners = np.flatnonzero(products == np.repeat(best, lengths))
    first = winners[np.searchsorted(winners, nulls)]
    window = np.minimum(first[:, None] + np.arange(MAX_ANSWER_TOKENS), stops[:, None] - 1)
    last = first + end[window].argmax(axis=1)

    no_answer = start[nulls].astype(np.float64) * end[nulls]
    margin = np.log(np.maximum(best, _TINY)) - np.log(np.maximum(no_answer, _TINY))
    return Spans(first - nulls, last - nulls, margin)


def confidence(probabilities: Floats, lengths: Ints, spans: Spans, threshold: float) -> Floats:
    """The share that each outcome has among all that could have been given, no answer included.

    The threshold is taken as a correction to the odds of no answer.
    """
    start, end = probabilities.astype(np.float64)
    stops = np.cumsum(lengths)
    nulls = stops - lengths
    room = np.repeat(stops, lengths) - np.arange(len(end))
    ends = end.copy()
    for shift in range(1, MAX_ANSWER_TOKENS):
        ends[:-shift] += end[shift:] * (room[:-shift] > shift)
    weights = start * ends
    weights[nulls] = np.maximum(start[nulls] * end[nulls], _TINY) * np.exp(threshold)
    span = start[nulls + spans.first] * end[nulls + spans.last]
    given = np.where(spans.answered(threshold), span, weights[nulls])
    return given / np.add.reduceat(weights, nulls)


def best_threshold(margin: Floats, gain: Floats) -> float:
    """The threshold on `margin` that collects the most `gain`, the worth of answering.

    It lies midway between two margins. Of equally good ones, it is the nearest to zero.
    """
    order = np.argsort(-margin, kind="stable")
    edges = np.concatenate([[margin.max() + 1], margin[order], [margin.min() - 1]])
    thresholds = (edges[:-1] + edges[1:]) / 2  # the k-th answers the k most confident
    totals = np.concatenate([[0], np.cumsum(gain[order])])
    totals[edges[:-1] == edges[1:]] = -np.inf  # no threshold separates equal margins
    candidates = thresholds[totals >= totals.max() - 1e-6]
    return float(candidates[np.abs(candidates).argmin()])
