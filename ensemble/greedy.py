"""Greedy selection with replacement, and an estimate of how it does on unseen articles."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qa_models.data.corpus import Ints
from qa_models.decoding import Floats
from qa_models.evaluation import Judge, mean_scores
from qa_models.scoring import Scores

ROUNDS = 10
FOLDS = 5


@dataclass(frozen=True)
class Selection:
    weights: dict[int, float]  # by position in the pool; they sum to 1
    threshold: float

    def probabilities(self, pool: Sequence[Floats]) -> Floats:
        return average((weight, pool[member]) for member, weight in self.weights.items())


def average(members: Iterable[tuple[float, Floats]]) -> Floats:
    return np.asarray(sum(np.float32(weight) * probabilities for weight, probabilities in members))


def select(
    pool: Sequence[Floats], judge: Judge, among: Ints | slice = slice(None), rounds: int = ROUNDS
) -> Selection:
    """Each round adds the model, new or repeated, that gives the best F1 `among` dev's questions.

    The threshold is tuned anew for every ensemble tried. The best round wins, and a tie goes to
    the earlier round and the earlier model.
    """
    picks: list[int] = []
    total = np.zeros_like(pool[0])  # a sum decodes as its mean does
    best_f1, best_size = -1.0, 0
    for size in range(1, rounds + 1):
        f1s = [judge.outcomes(total + model).tuned(among)[1] for model in pool]
        picks.append(int(np.argmax(f1s)))
        total += pool[picks[-1]]
        if max(f1s) > best_f1 + 1e-9:
            best_f1, best_size = max(f1s), size
    weights = {member: n / best_size for member, n in Counter(picks[:best_size]).most_common()}
    outcomes = judge.outcomes(Selection(weights, 0).probabilities(pool))
    return Selection(weights, outcomes.tuned(among)[0])


def cross_fitted(pool: Sequence[Floats], judge: Judge, rounds: int = ROUNDS) -> Scores | None:
    """Each question's score under a selection made without its article. None with one article."""
    articles, article_of = np.unique(judge.split.article_of, return_inverse=True)
    if len(articles) < 2:
        return None
    fold_of = article_of % FOLDS
    rows = np.empty((len(fold_of), len(Scores._fields)))
    for fold in np.unique(fold_of):
        held_out = fold_of == fold
        selection = select(pool, judge, np.flatnonzero(~held_out), rounds)
        outcomes = judge.outcomes(selection.probabilities(pool))
        rows[held_out] = outcomes.at(selection.threshold)[held_out]
    return mean_scores(rows)
