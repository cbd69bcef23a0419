"""Dev's questions in groups that vary independently, and what a gain over them is worth."""

from typing import Literal

import numpy as np

from qa_models.data.corpus import Floats, Ints, Split
from search.ablation.intervals import Interval, article_interval

FOLDS = 5  # of cross-fitting; with fewer groups, an interval is also too wide to decide anything
Unit = Literal["article", "paragraph", "question"]


def groups_of(split: Split) -> tuple[Unit, Ints]:
    """The largest unit that fills the folds, and each question's group, numbered from 0."""
    larger: dict[Unit, Ints] = {"article": split.article_of, "paragraph": split.context_of}
    for unit, labels in larger.items():
        groups, group_of = np.unique(labels, return_inverse=True)
        if len(groups) >= FOLDS:
            return unit, group_of
    return "question", np.arange(len(split))


def interval(points: Floats, group_of: Ints) -> Interval:
    """For the mean of `points` [questions] on other groups like these."""
    _, numbers, sizes = np.unique(group_of, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return Interval(float(points.mean()), -np.inf, np.inf)
    return article_interval(np.bincount(numbers, points).astype(float), sizes.astype(float))
