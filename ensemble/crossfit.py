"""What each way of choosing scores on articles that had no say in the choice."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensemble.methods import Choices, Chooser, Method, Selection
from qa_models.data.corpus import Floats, Ints
from search.ablation.intervals import Interval, article_interval

FOLDS = 5
Unit = Literal["article", "paragraph"]


@dataclass(frozen=True)
class CrossFit:
    unit: Unit
    group_of: Ints  # [questions], its article or paragraph
    folds: list[Choices]  # each made without the groups of that fold

    def scores(self, method: Method) -> Floats:
        """[questions, 3], columns as in Scores"""
        return self._held_out([fold.selections[method] for fold in self.folds])

    def scores_at_size(self, method: Method, size: int) -> Floats:
        """The same, for the method's first so many members."""
        return self._held_out([fold.by_size[method][:size][-1] for fold in self.folds])

    def interval(self, points: Floats) -> Interval:
        """For the mean of `points` [questions] on other articles like these."""
        sizes = np.bincount(self.group_of).astype(float)
        return article_interval(np.bincount(self.group_of, points).astype(float), sizes)

    def _held_out(self, selections: list[Selection]) -> Floats:
        rows = np.stack([selection.scores for selection in selections])
        return rows[self.group_of % FOLDS, np.arange(len(self.group_of))]


def cross_fit(chooser: Chooser) -> CrossFit | None:
    """By paragraph if dev is one article, and not at all if it is one paragraph."""
    split = chooser.judge.split
    units: dict[Unit, Ints] = {"article": split.article_of, "paragraph": split.context_of}
    for unit, labels in units.items():
        groups, group_of = np.unique(labels, return_inverse=True)
        if len(groups) > 1:
            folds = range(min(FOLDS, len(groups)))
            others = (np.flatnonzero(group_of % FOLDS != fold) for fold in folds)
            return CrossFit(unit, group_of, list(map(chooser.choose, others)))
    return None
