"""The time that a run has, what trials cost, and so how long they may be."""

import math
from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import count
from typing import Self

from qa_models.config import Config
from search.runs.limits import Limits, deadline_of
from search.runs.plan import Request
from search.runs.records import TrialRecord
from search.scheduling.rungs import rungs_for
from search.spaces.comparison import Comparison

# Of a phase's time, for the trials that it must finish: their training, and with evaluations.
# Longer trials score higher; shorter ones leave time for slower variants and later arrivals.
TRAINING_SHARE, WORK_SHARE = 0.6, 0.7
SEARCH_SHARE = 0.5  # of --time, if --confirm follows
EXPLORATION_SHARE = 0.1  # of --time and of the epochs, if finalists follow


@dataclass(frozen=True)
class Situation:
    """What a decision depends on besides the records."""

    limits: Limits
    seconds: float  # spent, over every start of the run
    slots: int  # trials that can train at once
    train: int  # questions
    dev: int
    given_up: Set[int] = frozenset()  # trials that failed or ran out of time since this start

    @property
    def left(self) -> float:
        """Until trials must have ended."""
        return deadline_of(self.limits.seconds) - self.seconds if self.limits.seconds else math.inf

    def shortened(self, share: float) -> Self:
        seconds = self.limits.seconds
        return replace(self, limits=replace(self.limits, seconds=seconds and share * seconds))

    def has_time_for_a_trial(self, evaluation: float = 0) -> bool:
        """`evaluation` is the seconds that its checkpoint would take."""
        return self.left > max(min(150, (self.limits.seconds or 0) / 20), 2 * evaluation)

    def unfinished(self, records: Iterable[TrialRecord]) -> list[TrialRecord]:
        """Those that were cut off in mid-stretch, and are to go on."""
        cut_off = (record for record in records if record.status in ("interrupted", "failed"))
        return [record for record in cut_off if record.number not in self.given_up]


@dataclass(frozen=True)
class Cost:
    """In seconds."""

    epoch: float
    evaluation: float
    sampled: float = 1  # the share of that which an evaluation at a rung takes

    def of(self, epochs: float, rungs: int = 0) -> float:
        return epochs * self.epoch + (math.ceil(epochs) + rungs * self.sampled) * self.evaluation

    def on_a_sample(self) -> Cost:
        """If every evaluation is like a rung's."""
        return Cost(self.epoch, self.sampled * self.evaluation)


@dataclass(frozen=True)
class Workload:
    """The trials that must finish their schedule, by what each costs."""

    search: list[Cost]  # the first known-good point, or every recipe for every seed
    confirm: list[Cost]  # as if that point were to win
    rungs: int
    whole: Cost  # of the first, with evaluations on all of dev

    @classmethod
    def measured(
        cls,
        request: Request,
        epochs: float,
        limits: Limits,
        measure: Callable[[list[Config]], list[Cost]],
    ) -> Workload:
        space = request.space_at(epochs)
        if isinstance(space, Comparison):
            costs = measure(space.configs())
            return cls((limits.seeds * costs)[: limits.trials], [], 0, costs[0])
        points = space.known_good()[:1]
        if points and limits.confirm:
            points += [point for _, point in space.one_factor_changes(points[0])]
        costs = measure([space.config(point) for point in points] or [space.base])
        sampled = request.definition.finalists and space.base.family == "pretrained"
        first = costs[0].on_a_sample() if sampled else costs[0]
        return cls([first], limits.confirm * costs, len(rungs_for(space, 10**6)), costs[0])

    def longest_epochs(self, most: float, seconds: float, slots: int) -> float:
        share = SEARCH_SHARE if self.confirm else 1
        phases = [(self.search, self.rungs, share), (self.confirm, 0, 1 - share)]

        def time_needed(epochs: float) -> float:
            return max(
                max(
                    wall_seconds([epochs * cost.epoch for cost in costs], slots) / TRAINING_SHARE,
                    wall_seconds([cost.of(epochs, rungs) for cost in costs], slots) / WORK_SHARE,
                )
                / part
                for costs, rungs, part in phases
                if costs
            )

        # However long an evaluation takes, some training has to go with it.
        least = max(seconds / 100, self.search[0].evaluation / 10) / self.search[0].epoch
        return epochs_within(seconds, time_needed, most, least)


def epochs_within(
    seconds: float, time_needed: Callable[[float], float], most: float, least: float
) -> float:
    """The most epochs that fit, to within a hundredth, or else about the `least`."""
    shorter = (float(f"{most * 0.99**n:.3g}") if n else most for n in count())
    return next(e for e in shorter if e <= least or time_needed(e) <= seconds)


def search_budget(request: Request, limits: Limits) -> tuple[float, float | None]:
    """The most epochs of a new search's trials, and the seconds to shorten them to, if any."""
    epochs, seconds = request.requested.epochs, limits.seconds
    if request.definition.finalists:
        return float(f"{EXPLORATION_SHARE * epochs:.3g}"), seconds and EXPLORATION_SHARE * seconds
    return epochs, seconds if limits.fit_epochs else None


def wall_seconds(trials: Sequence[float], slots: int) -> float:
    """If each starts in turn on the first slot to come free."""
    ends = [0.0] * slots
    for seconds in trials:
        ends[ends.index(min(ends))] += seconds
    return max(ends)
