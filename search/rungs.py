"""Where ASHA judges a trial, and what that saves."""

import math

from qa_models.config import Config
from qa_models.evaluation.judge import Evaluation
from qa_models.training.progress import Progress
from search.spaces.compared import Recipes
from search.spaces.searched import Space

REDUCTION = 3
FIRST_RUNG_SHARE = 1 / 18  # so the rungs are at 1/18, 1/6 and 1/2 of the budget
FIRST_ENCODER_RUNG = 2000  # questions; any sooner, the smaller encoder leads whatever comes later
SMALLEST_SAMPLE = 500  # dev questions


def rungs_for(space: Space | Recipes, budget: int) -> list[int]:
    """In training questions. A trial that pretrains has time to learn the task before the first."""
    if isinstance(space, Recipes):
        return []
    if space.base.family == "pretrained":
        rung = math.ceil(budget / REDUCTION)
        return [rung] if rung >= FIRST_ENCODER_RUNG else []
    axis, usual = space.axes.get("pretraining_share"), space.base.pretraining_share
    pretraining = max(float(share or 0) for share in axis.landmarks(usual)) if axis else usual
    rung = max(1, int(budget * max(FIRST_RUNG_SHARE, 2 * pretraining * space.may_pretrain())))
    rungs = []
    while rung < budget:
        rungs.append(rung)
        rung *= REDUCTION
    return rungs


def dev_sample(config: Config, budget: int, dev: int) -> int | None:
    """The dev questions that a rung is judged on, if not all. For an encoder, a question costs
    about as much to evaluate as to train on.
    """
    size = max(SMALLEST_SAMPLE, budget // 8)
    return size if config.family == "pretrained" and size <= dev // 2 else None


def at_rung(progress: Progress, rung: int) -> Evaluation | None:
    return next((e for e in progress.evaluations if e.questions >= rung), None)


def expected_survivors(arrivals: float) -> float:
    """Of trials that reach a rung in random order. The first always goes on."""
    return sum(
        min(1, arrivals - earlier) * ((earlier - 1) / REDUCTION + 1) / (earlier + 1)
        for earlier in range(1, int(arrivals) + 1)
    ) + min(1, arrivals)
