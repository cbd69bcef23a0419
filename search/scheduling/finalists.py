"""After a short search, which models get a full schedule, and how long one, for an ensemble."""

import math
from statistics import median

from search.runs.records import Run, TrialRecord
from search.scheduling.budget import Cost, Situation, epochs_within
from search.scheduling.halving import handicap, prices
from search.scheduling.rungs import curve_of, rungs_of
from search.spaces.axes import Options

MARGIN = 1.5  # of score. Seeds alone move a short trial's by about half of that.
HEADROOM = 1.1  # the last finalists plan for so much more time than there is, and follow the clock
SHORTEST = 3  # a finalist has at least 3 times the search's epochs, and a third of any other's


def strong(run: Run) -> list[TrialRecord]:
    """Trials that got past the first rung, and were near the best at the furthest that they
    reached, for their price. Those that went further come first. An encoder must beat the base
    clearly.
    """
    sound = [r for r in run.searched if r.status != "diverged" and r.progress.best]
    rungs, price = rungs_of(run), prices(sound)
    curves = {r.number: curve_of(r, rungs) for r in sound}
    top = max((score for curve in curves.values() for score in curve), default=0)
    merits = {n: [s - handicap(price[n], top) for s in curve] for n, curve in curves.items()}

    def lag(record: TrialRecord) -> float:
        if not (own := merits[record.number]):
            return math.inf
        return max(m[len(own) - 1] for m in merits.values() if len(m) >= len(own)) - own[-1]

    ranked = sorted(sound, key=lambda r: (-len(merits[r.number]), lag(r)))
    near = [
        r for r in ranked if (len(merits[r.number]) > 1 or r.progress.over) and lag(r) <= MARGIN
    ]
    if sound and (base := sound[0]).config.family == "pretrained":
        # An encoder's short trial is too rough a measure to overrule the first, which is the base.
        return [base, *(record for record in near if lag(record) < lag(base) - MARGIN)]
    return near or [record for record in sound if lag(record) <= MARGIN] or ranked[:1]


def most_different(candidates: list[TrialRecord], chosen: list[Options]) -> TrialRecord:
    """Of the least used, the one least like its nearest finalist; the first in a tie."""

    def merit(record: TrialRecord) -> tuple[int, int]:
        point = record.options
        distances = [sum(point.get(k) != other.get(k) for k in point | other) for other in chosen]
        return -distances.count(0), min(filter(None, distances), default=0)

    return max(candidates, key=merit)


def fitted_epochs(cost: Cost, most: float, seconds: float) -> float:
    """The seconds are shared equally by the fewest trials of up to `most` epochs that fill them."""
    rounds = math.ceil(seconds / HEADROOM / cost.of(most))
    share = seconds / rounds if rounds > 1 else HEADROOM * seconds
    return epochs_within(share, cost.of, most, most / 1e5)


def next_finalist(run: Run, now: Situation) -> Options | None:
    """A point, with epochs for the time that is left and a seed of its own."""
    earlier, most, candidates = run.finalists, run.plan.requested.epochs, strong(run)
    if not candidates or (not now.limits.seconds and len(earlier) >= run.plan.definition.finalists):
        return None
    weak = _fell_short(earlier)
    candidates = [record for record in candidates if record.options not in weak] or candidates
    record, epochs = most_different(candidates, list(map(_point, earlier))), most
    if now.limits.seconds:
        epochs = fitted_epochs(_cost(run, record, now.train), most, now.left)
        longest = max((finalist.config.epochs for finalist in earlier), default=0)
        if epochs < max(longest / SHORTEST, min(most / SHORTEST, SHORTEST * run.plan.epochs)):
            if run.has_trained or earlier:
                return None
            epochs = max(epochs, run.plan.epochs)  # or there would be nothing to ensemble
    return record.options | {"epochs": epochs, "seed": run.plan.fresh_seeds(1 + len(earlier))[-1]}


def _fell_short(finalists: list[TrialRecord]) -> list[Options]:
    """The points that a full schedule has shown an ensemble would gain little from."""
    ended = [(r, r.progress.best.score if r.progress.best else 0) for r in finalists if r.finished]
    top = max((score for _, score in ended), default=0)
    return [_point(r) for r, score in ended if r.status == "diverged" or score < top - MARGIN]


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
