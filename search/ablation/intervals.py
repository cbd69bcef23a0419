"""Intervals for a score or a difference that varies with the article, and with the seed.

Shapes: S seeds, A articles.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from qa_models.data.corpus import Floats

LEVEL = 0.95


class Interval(NamedTuple):
    estimate: float
    low: float
    high: float

    @property
    def holds_zero(self) -> bool:
        return self.low <= 0 <= self.high


def article_interval(points: Floats, questions: Floats) -> Interval:
    """For the mean per question, from the total points [A] and the questions [A], if A > 1."""
    means, weights = points / questions, questions / questions.sum()
    estimate, (leverage, freedom) = float(means @ weights), _unequal(weights)
    half = stdtrit(freedom, (1 + LEVEL) / 2) * np.sqrt((means - estimate) ** 2 @ leverage)
    return Interval(estimate, float(estimate - half), float(estimate + half))


def _unequal(weights: Floats) -> tuple[Floats, float]:
    """A large article pulls the mean towards itself, and leaves fewer degrees of freedom."""
    freedom = float((weights**2).sum() ** 2 / (weights**4).sum()) - 1
    return weights**2 / (1 - weights), max(1, freedom)


def paired_interval(gains: Floats, questions: Floats) -> Interval:
    """For the mean gain per question, from the total gains [S, A] and the questions [A].

    Seeds and articles are crossed random effects. The spread of the seeds' means covers the
    seeds and their interplay with articles; the articles add what is left of their own spread.
    Each part takes its own t quantile (Banerjee's interval), which keeps its level with two or
    three seeds, where a bootstrap or Satterthwaite's approximation is too narrow.
    """
    gains, questions = gains[:, questions > 0], questions[questions > 0]
    seeds, articles = gains.shape
    means, weights = gains / questions, questions / questions.sum()
    by_seed, by_article = means @ weights, means.mean(axis=0)
    estimate = float(by_seed.mean())
    if seeds < 2 or articles < 2:
        return Interval(estimate, -math.inf, math.inf)

    leverage, freedom = _unequal(weights)
    interplay = means - by_seed[:, None] - by_article + estimate
    of_seeds = by_seed.var(ddof=1) / seeds
    of_articles = (by_article - estimate) ** 2 @ leverage
    of_both = (interplay**2 @ leverage).sum() / (seeds * (seeds - 1))
    quantiles = stdtrit([seeds - 1, freedom], (1 + LEVEL) / 2)
    spread = np.sqrt(quantiles**2 @ [of_seeds, max(0, of_articles - of_both)])
    half = float(max(spread, np.sqrt(of_both)))  # a few seeds can tie by luck
    return Interval(estimate, estimate - half, estimate + half)
