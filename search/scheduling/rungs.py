"""Rungs: the points of their training at which trials pause and are compared."""

import math
from typing import NamedTuple

from qa_models.training.progress import Progress
from search.runs.records import Run, TrialRecord
from search.spaces.comparison import Comparison
from search.spaces.search_space import Space

REDUCTION = 3  # a rung is 3 times as far as the one before, and one trial in 3 goes on from it
FIRST_SHARE, LAST_SHARE = 1 / 18, 1 / 4  # of the budget
EARLIEST_RUNG = 1500  # questions; much sooner, a score says little
EARLIEST_ENCODER_RUNG = 2000  # any sooner, the smaller encoder leads whatever comes later
SMALLEST_SAMPLE = 500  # dev questions
SAMPLE_SHARE = 3 / 8  # dev questions for each that a trial has trained on


class Rung(NamedTuple):
    questions: int  # of training
    sample: int | None = None  # the dev questions that it is scored on, if not all
    reduction: int = REDUCTION  # one trial in so many goes on


def rungs_for(space: Space | Comparison, budget: int, dev: int = 0) -> list[Rung]:
    """A trial that pretrains has time to learn the task before the first."""
    if isinstance(space, Comparison):
        return []
    if space.base.family == "pretrained":
        rung = math.ceil(budget / REDUCTION)
        return [Rung(rung, dev_sample(rung, dev))] if rung >= EARLIEST_ENCODER_RUNG else []
    axis, usual = space.axes.get("pretraining_share"), space.base.pretraining_share
    share = max(float(share or 0) for share in axis.key_values(usual)) if axis else usual
    pretrained = int(budget * 2 * share * space.may_pretrain())
    places = [max(1, int(budget * FIRST_SHARE), pretrained)]
    while REDUCTION * places[-1] <= LAST_SHARE * budget:
        places.append(REDUCTION * places[-1])
    rungs = [Rung(place, dev_sample(place, dev)) for place in places if place < budget]
    # A long trial has one more. That shows what is hopeless and little else, so half go on.
    warm = pretrained + space.base.in_effect("warmup_steps") * space.base.step_size
    if (early := places[0] // REDUCTION) >= max(EARLIEST_RUNG, warm):
        rungs.insert(0, Rung(early, dev_sample(early, dev), reduction=2))
    return rungs


def rungs_of(run: Run, budget: int | None = None, dev: int = 0) -> list[Rung]:
    """Those of its search. Where its trials have been compared, and on what, stays as it was."""
    sound = [r.progress for r in run.searched if r.status != "diverged"]
    rungs = rungs_for(run.space, budget or next((r.progress.budget for r in run.searched), 1), dev)
    firsts = [progress.evaluations[0].questions for progress in sound if progress.evaluations]
    if len(rungs) > 1 and max(firsts, default=0) >= rungs[1].questions:
        del rungs[0]

    def as_scored(rung: Rung) -> Rung:
        earlier = next(filter(None, (progress.at(rung.questions) for progress in sound)), None)
        return rung._replace(sample=earlier.sample) if earlier else rung

    return list(map(as_scored, rungs))


def dev_sample(trained: int, dev: int) -> int | None:
    """The dev questions on which to compare trials that have `trained` on so many, if not all."""
    size = max(SMALLEST_SAMPLE, int(SAMPLE_SHARE * trained))
    return size if size <= dev // 2 else None


def scores_at(progress: Progress, rungs: list[Rung]) -> list[float]:
    """At each that it has reached. An evaluation anywhere else does not count."""
    return [reached.score for rung in rungs if (reached := progress.at(rung.questions))]


def curve_of(record: TrialRecord, rungs: list[Rung]) -> list[float]:
    """Its scores at the rungs and then, if it got to its end, its best."""
    best = record.progress.best
    end = [best.score] if best and record.status == "completed" else []
    return scores_at(record.progress, rungs) + end
