"""The ways to choose an ensemble: the greedy one, and the controls that it has to beat."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from ensemble.answering.members import average
from ensemble.selection.greedy.hill_climbing import bagged, best_prefix, ranking
from ensemble.selection.greedy.shortlist import Shortlist
from ensemble.selection.greedy.threshold import shrunk_threshold
from ensemble.selection.greedy.weak_members import without_weak_members
from ensemble.selection.groups import groups_of
from qa_models.data.corpus import Floats, Ints
from qa_models.data.task import NEVER
from qa_models.evaluation.evaluator import Evaluator, Outcomes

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


class Selector:
    """With `listed`, the whole pool at equal weights takes the greedy ensemble's place.

    A `threshold` is used as it is given. `start` is the candidate that was not trained here.
    """

    def __init__(
        self,
        pool: Sequence[Floats],
        evaluator: Evaluator,
        max_models: int,
        *,
        listed: bool = False,
        threshold: float | None = None,
        start: int | None = None,
    ) -> None:
        self.pool, self.evaluator = pool, evaluator
        self._max_models, self._listed = max_models, listed
        self._start = start
        self._threshold = NEVER if threshold is None and evaluator.threshold == NEVER else threshold
        self._shortlist = Shortlist.of(pool, evaluator, self._threshold)
        self._decoded: dict[object, Outcomes] = {}  # by weights, on which folds often agree
        self.unit, self.group_of = groups_of(evaluator.split)

    def choose(self, questions: Ints) -> Choices:
        """No label outside these `questions` has any effect."""
        shortlist = self._shortlist.among(questions)
        best = ranking(shortlist)[: self._max_models]
        top = self._growing(dict.fromkeys(best, 1), questions)
        groups = self.group_of[questions]
        uniform = without_weak_members(
            shortlist, dict.fromkeys(best_prefix(shortlist, best), 1), groups
        )
        controls: dict[Method, Selection] = {
            "top-k": self._selection(uniform, questions),
            "single": top[0],
        }
        if self._start is not None:
            controls["start"] = self._selection({self._start: 1}, questions)
        if self._listed:
            everyone = self._selection(dict.fromkeys(range(len(self.pool)), 1), questions)
            return Choices({"members": everyone, **controls}, {"top-k": top})
        weights = bagged(self._shortlist, questions, self.evaluator.split.context_of)
        least = LIGHTEST * max(weights.values())
        heavy = [(member, weight) for member, weight in weights.items() if weight >= least]
        greedy = self._growing(
            without_weak_members(shortlist, dict(heavy[: self._max_models]), groups), questions
        )
        return Choices({"greedy": greedy[-1], **controls}, {"greedy": greedy, "top-k": top})

    def mixture(self, weights: Weights) -> Floats:
        """Of the members' dev probabilities."""
        return average((weight, self.pool[member]) for member, weight in weights.items())

    def _growing(self, shares: dict[int, float], questions: Ints) -> list[Selection]:
        pairs = list(shares.items())
        return [self._selection(dict(pairs[: n + 1]), questions) for n in range(len(pairs))]

    def _selection(self, shares: dict[int, float], questions: Ints) -> Selection:
        weights = {member: share / sum(shares.values()) for member, share in shares.items()}
        if (key := tuple(weights.items())) not in self._decoded:
            self._decoded[key] = self.evaluator.outcomes(self.mixture(weights))
        outcomes = self._decoded[key]
        if (threshold := self._threshold) is None:
            threshold = shrunk_threshold(outcomes.spans.margin[questions], outcomes.gain[questions])
        return Selection(weights, threshold, outcomes)
