"""From start and end probabilities to spans, and the choice of when to abstain.

A split's probabilities are one array [2, tokens]: start and end over each question's context,
laid end to end in the split's order, with no padding. Models of any family can be averaged so.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qa_models.config.options.answering import PAPERS_LONGEST
from qa_models.data.corpus import Floats, Inputs, Ints, Split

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


def best_spans(probabilities: Floats, lengths: Ints, longest: int | Ints = PAPERS_LONGEST) -> Spans:
    """The span with the highest `p(start) * p(end)`; the earliest on a tie. The `longest`, in
    tokens, may differ by question.
    """
    return next(spans_in_order(probabilities, lengths, longest))


def spans_in_order(probabilities: Floats, lengths: Ints, longest: int | Ints) -> Iterator[Spans]:
    """The best, then the best that shares no token with it, and so on without end. A question that
    has none left gets position 0.
    """
    start, end = probabilities
    nulls, reach = np.cumsum(lengths) - lengths, _reach(lengths, longest)
    no_answer, taken = _log(start[nulls].astype(np.float64) * end[nulls]), np.zeros(len(end), bool)
    taken[nulls] = True
    while True:
        products = start.astype(np.float64) * highest_within(end, reach)
        products[taken] = -1
        best = np.maximum.reduceat(products, nulls)
        winners = np.flatnonzero(products == np.repeat(best, lengths))
        first = winners[np.searchsorted(winners, nulls)]
        steps = np.minimum(np.arange(reach[first].max()), reach[first, None] - 1)
        last = first + end[first[:, None] + steps].argmax(axis=1)
        last[first == nulls] = nulls[first == nulls]
        yield Spans(first - nulls, last - nulls, _log(best) - no_answer)

        taken[np.minimum(first[:, None] + steps, last[:, None])] = True
        places = np.arange(len(end), dtype=np.int32)
        next_taken = np.minimum.accumulate(np.where(taken, places, len(end))[::-1])[::-1]
        reach = np.clip(next_taken - places, 1, reach)


def _log(chances: Floats) -> Floats:
    return np.log(np.maximum(chances, _TINY))


def answers_of(probabilities: Floats, inputs: Inputs, longest: int, threshold: float) -> list[str]:
    """As text, which is empty for no answer."""
    split, contexts = inputs.split, inputs.texts.contexts
    spans = best_spans(probabilities, split.context_lengths, inputs.reach(longest))
    places = zip(split.context_of, spans.places(split, threshold), strict=True)
    return [contexts[number][slice(*place)] if place else "" for number, place in places]


def _reach(lengths: Ints, longest: int | Ints) -> Ints:
    """[tokens], how many there are in the longest answer that starts at each."""
    room = np.repeat(np.cumsum(lengths, dtype=np.int32), lengths)
    room -= np.arange(len(room), dtype=np.int32)
    return np.minimum(room, np.repeat(np.broadcast_to(np.int32(longest), len(lengths)), lengths))


def highest_within(values: Floats, reach: Ints) -> Floats:
    """For each position, the highest of so many `values` from there on."""
    highest, runs, size = values.copy(), values, 1  # `runs` has the highest of every `size`
    while size < reach.max():
        # Two runs, which may overlap, cover a reach of up to twice their size.
        now = np.flatnonzero((size < reach) & (reach <= 2 * size))
        highest[now] = np.maximum(runs[now], runs[now + reach[now] - size])
        runs, size = np.maximum(runs[:-size], runs[size:]), 2 * size
    return highest


def total_margin(probabilities: Floats, lengths: Ints, longest: int | Ints) -> Floats:
    """[questions], the log of the probability of all spans together over that of no answer."""
    start, end = probabilities.astype(np.float64)
    nulls, reach = np.cumsum(lengths) - lengths, _reach(lengths, longest)
    ends = end.copy()
    for shift in range(1, reach.max()):
        ends[:-shift] += end[shift:] * (reach[:-shift] > shift)
    ends[nulls] = 0
    return _log(np.add.reduceat(start * ends, nulls)) - _log(start[nulls] * end[nulls])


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
