"""What each way of choosing scores on articles that had no say in the choice."""

from dataclasses import dataclass

import numpy as np

from ensemble.selection.groups import FOLDS, Unit
from ensemble.selection.methods import Choices, Method, Selection, Selector
from qa_models.data.corpus import Floats, Ints


@dataclass(frozen=True)
class CrossFit:
    unit: Unit
    group_of: Ints  # [questions]
    folds: list[Choices]  # each made without the groups of that fold

    def scores(self, method: Method) -> Floats:
        """[questions, 3], columns as in Scores"""
        return self._held_out([fold.selections[method] for fold in self.folds])

    def scores_at_size(self, method: Method, size: int) -> Floats:
        """The same, for the method's first so many members."""
        return self._held_out([fold.by_size[method][:size][-1] for fold in self.folds])

    def _held_out(self, selections: list[Selection]) -> Floats:
        rows = np.stack([selection.scores for selection in selections])
        return rows[self.group_of % FOLDS, np.arange(len(self.group_of))]


def cross_fit(selector: Selector) -> CrossFit | None:
    """None if dev has too few questions to fill the folds."""
    if len(group_of := selector.group_of) < FOLDS:
        return None
    others = (np.flatnonzero(group_of % FOLDS != fold) for fold in range(FOLDS))
    return CrossFit(selector.unit, group_of, list(map(selector.choose, others)))
