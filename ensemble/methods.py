"""The ways to choose an ensemble: the greedy one, and the controls that it has to beat."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ensemble.earning import earned
from ensemble.greedy import bagged, best_prefix, ranking
from ensemble.groups import groups_of
from ensemble.shortlist import Shortlist
from ensemble.threshold import shrunk_threshold
from qa_models.data.corpus import Floats, Ints
from qa_models.data.task import NEVER
from qa_models.evaluation.judge import Judge, Outcomes

Method = Literal["members", "greedy", "top-k", "single", "start"]
Weights = dict[int, float]  # by position in the pool, heaviest first; they sum to 1
LIGHTEST = 0.1  # of the heaviest member's weight; a lighter one is not worth its inference


@dataclass(frozen=True)
class Selection:
    weights: Weights
    threshold: float
    outcomes: Outcomes  # on all of dev, decoded in full

    @property
    def scores(self) -> Floats:
        """[questions, 3], columns as in Scores"""
        return self.outcomes.at(self.threshold)


@dataclass(frozen=True)
class Choices:
    """All that is chosen on one set of questions."""

    selections: dict[Method, Selection]
    by_size: dict[Method, list[Selection]]  # of the first 1, 2, 3... members


def average(members: Iterable[tuple[float, Floats]]) -> Floats:
    return np.asarray(sum(np.float32(weight) * probabilities for weight, probabilities in members))


class Chooser:
    """With `listed`, the whole pool at equal weights takes the greedy ensemble's place.

    A `threshold` is used as it is given. `start` is the candidate that was not trained here.
    """

    def __init__(
        self,
        pool: Sequence[Floats],
        judge: Judge,
        max_models: int,
        *,
        listed: bool = False,
        threshold: float | None = None,
        start: int | None = None,
    ) -> None:
        self.pool, self.judge = pool, judge
        self._max_models, self._listed = max_models, listed
        self._start = start
        self._threshold = NEVER if threshold is None and judge.threshold == NEVER else threshold
        self._shortlist = Shortlist.of(pool, judge, self._threshold)
        self.unit, self.group_of = groups_of(judge.split)

    def choose(self, questions: Ints) -> Choices:
        """No label outside these `questions` has any effect."""
        shortlist = self._shortlist.among(questions)
        best = ranking(shortlist)[: self._max_models]
        top = self._growing(dict.fromkeys(best, 1), questions)
        groups = self.group_of[questions]
        uniform = earned(shortlist, dict.fromkeys(best_prefix(shortlist, best), 1), groups)
        controls: dict[Method, Selection] = {
            "top-k": self._selection(uniform, questions),
            "single": top[0],
        }
        if self._start is not None:
            controls["start"] = self._selection({self._start: 1}, questions)
        if self._listed:
            everyone = self._selection(dict.fromkeys(range(len(self.pool)), 1), questions)
            return Choices({"members": everyone, **controls}, {"top-k": top})
        weights = bagged(self._shortlist, questions, self.judge.split.context_of)
        least = LIGHTEST * max(weights.values())
        heavy = [(member, weight) for member, weight in weights.items() if weight >= least]
        greedy = self._growing(
            earned(shortlist, dict(heavy[: self._max_models]), groups), questions
        )
        return Choices({"greedy": greedy[-1], **controls}, {"greedy": greedy, "top-k": top})

    def _growing(self, shares: dict[int, float], questions: Ints) -> list[Selection]:
        pairs = list(shares.items())
        return [self._selection(dict(pairs[: n + 1]), questions) for n in range(len(pairs))]

    def _selection(self, shares: dict[int, float], questions: Ints) -> Selection:
        weights = {member: share / sum(shares.values()) for member, share in shares.items()}
        outcomes = self.judge.outcomes(average((w, self.pool[m]) for m, w in weights.items()))
        if (threshold := self._threshold) is None:
            threshold = shrunk_threshold(outcomes.spans.margin[questions], outcomes.gain[questions])
        return Selection(weights, threshold, outcomes)
