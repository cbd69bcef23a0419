"""After a short search, which models get a full schedule, and how long one, for an ensemble."""

import math
import time
from collections.abc import Iterator
from statistics import median

from search.runs.records import Run, TrialRecord
from search.scheduling.budget import Clock, Cost, epochs_within
from search.spaces.axes import Options

MARGIN = 1.5  # of score. Seeds alone move a short trial's by about half of that.
SAFETY = 0.95  # of a finalist's time, in case the machine slows down
SHORTEST = 3  # a finalist has at least 3 times the search's epochs, and a third of any other's


def strong(run: Run) -> list[TrialRecord]:
    """Trials that got past the first rung, and were near the best at the furthest that they
    reached. Those that went further come first. An encoder must beat the base clearly.
    """
    sound = [r for r in run.searched if r.status != "diverged" and r.progress.evaluations]
    evaluations = [e for record in sound for e in record.progress.evaluations]

    def lag(record: TrialRecord) -> float:
        last = record.progress.evaluations[-1]
        rivals = (e for e in evaluations if math.isclose(e.questions, last.questions, rel_tol=0.2))
        return max(e.score for e in rivals) - last.score

    ranked = sorted(sound, key=lambda r: (-len(r.progress.evaluations), lag(r)))
    near = [
        r
        for r in ranked
        if (len(r.progress.evaluations) > 1 or r.progress.over) and lag(r) <= MARGIN
    ]
    if sound and (base := sound[0]).config.family == "pretrained":
        # An encoder's short trial is too rough a measure to overrule the first, which is the base.
        return [base, *(record for record in near if lag(record) < lag(base) - MARGIN)]
    return near or ranked[:1]


def next_finalist(candidates: list[TrialRecord], chosen: list[Options]) -> TrialRecord:
    """Of the least used, the one least like its nearest finalist; the first in a tie."""

    def merit(record: TrialRecord) -> tuple[int, int]:
        point = record.options
        distances = [sum(point.get(k) != other.get(k) for k in point | other) for other in chosen]
        return -distances.count(0), min(filter(None, distances), default=0)

    return max(candidates, key=merit)


def fitted_epochs(cost: Cost, most: float, seconds: float) -> float:
    """The seconds are shared equally by the fewest trials of up to `most` epochs that fill them."""
    rounds = math.ceil(SAFETY * seconds / cost.of(most))
    return epochs_within(
        seconds / rounds if rounds > 1 else SAFETY * seconds, cost.of, most, most / 1e5
    )


def finalists(run: Run, clock: Clock, questions: int) -> Iterator[Options]:
    """Each is chosen as a place comes free, by the time that is then left. An epoch has so many
    `questions`. Every finalist has a seed of its own.
    """
    candidates, most = strong(run), run.plan.requested.epochs
    while candidates:
        earlier = run.finalists
        chosen = [_point(finalist) for finalist in earlier]
        record, epochs = next_finalist(candidates, chosen), most
        if clock.deadline:
            cost = _cost(run, record, questions)
            epochs = fitted_epochs(cost, most, clock.deadline - time.time())
            longest = max((finalist.config.epochs for finalist in earlier), default=0)
            if epochs < max(longest / SHORTEST, min(most / SHORTEST, SHORTEST * run.plan.epochs)):
                if run.has_trained or earlier:
                    return
                epochs = max(epochs, run.plan.epochs)  # or there would be nothing to ensemble
        yield record.options | {
            "epochs": epochs,
            "seed": run.plan.fresh_seeds(1 + len(earlier))[-1],
        }


def _point(record: TrialRecord) -> Options:
    """Without what a finalist adds."""
    return {name: value for name, value in record.options.items() if name not in ("epochs", "seed")}


def _cost(run: Run, record: TrialRecord, questions: int) -> Cost:
    """By the short trial's speed, corrected by how finalists have compared with theirs."""
    speeds = {frozenset(r.options.items()): r.progress.speed for r in run.searched}
    gains = [
        final.progress.speed / before
        for final in run.finalists
        if final.progress.speed
        and final.progress.evaluations
        and (before := speeds.get(frozenset(_point(final).items())))
    ]
    speed = (record.progress.speed or 1) * median(gains or [1])
    return Cost(questions / speed, record.progress.evaluation_seconds)
