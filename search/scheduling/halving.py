"""Asynchronous successive halving (ASHA): where trials are compared, and which go on."""

import math
from collections.abc import Iterable

import numpy as np

from qa_models.config import Config
from qa_models.evaluation.evaluator import Evaluation
from qa_models.training.progress import Progress
from search.runs.records import Run, TrialRecord
from search.spaces.comparison import Comparison
from search.spaces.search_space import Space

REDUCTION = 3
FIRST_RUNG_SHARE = 1 / 18  # so the rungs are at 1/18, 1/6 and 1/2 of the budget
FIRST_ENCODER_RUNG = 2000  # questions; any sooner, the smaller encoder leads whatever comes later
SMALLEST_SAMPLE = 500  # dev questions


def rungs_for(space: Space | Comparison, budget: int) -> list[int]:
    """In training questions. A trial that pretrains has time to learn the task before the first."""
    if isinstance(space, Comparison):
        return []
    if space.base.family == "pretrained":
        rung = math.ceil(budget / REDUCTION)
        return [rung] if rung >= FIRST_ENCODER_RUNG else []
    axis, usual = space.axes.get("pretraining_share"), space.base.pretraining_share
    pretraining = max(float(share or 0) for share in axis.key_values(usual)) if axis else usual
    rung = max(1, int(budget * max(FIRST_RUNG_SHARE, 2 * pretraining * space.may_pretrain())))
    rungs = []
    while rung < budget:
        rungs.append(rung)
        rung *= REDUCTION
    return rungs


def rungs_of(run: Run) -> list[int]:
    """Those of its search, once that has begun."""
    return rungs_for(run.space, run.searched[0].progress.budget) if run.searched else []


def dev_sample(config: Config, budget: int, dev: int) -> int | None:
    """The dev questions that a rung is scored on, if not all. For an encoder, a question costs
    about as much to evaluate as to train on.
    """
    size = max(SMALLEST_SAMPLE, budget // 8)
    return size if config.family == "pretrained" and size <= dev // 2 else None


def at_rung(progress: Progress, rung: int) -> Evaluation | None:
    return next((e for e in progress.evaluations if e.questions >= rung), None)


class Halving:
    """A trial goes on if it is in the top third of those that reached a rung before it."""

    def __init__(self, rungs: Iterable[int], earlier: Iterable[TrialRecord] = ()) -> None:
        self._scores: dict[int, dict[int, float]] = {rung: {} for rung in rungs}  # then by trial
        for record in earlier:
            self.survives(record.number, record.progress)

    def survives(self, number: int, progress: Progress) -> bool:
        """Enter the trial at each rung that it has newly reached."""
        goes_on = True
        for rung, scores in self._scores.items():
            if number not in scores and (reached := at_rung(progress, rung)):
                rivals = list(scores.values()) or [reached.score]
                goes_on &= bool(reached.score >= np.percentile(rivals, (1 - 1 / REDUCTION) * 100))
                scores[number] = reached.score
        return goes_on


def expected_survivors(arrivals: float) -> float:
    """Of trials that reach a rung in random order. The first always goes on."""
    return sum(
        min(1, arrivals - earlier) * ((earlier - 1) / REDUCTION + 1) / (earlier + 1)
        for earlier in range(1, int(arrivals) + 1)
    ) + min(1, arrivals)
