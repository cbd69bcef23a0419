"""A run's phases in order: a comparison, or a search and then its finalists or its ablation."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from search.runs.limits import Limits
from search.runs.plan import Confirmation
from search.runs.records import Run, TrialRecord, best_first
from search.scheduling.budget import EXPLORATION_SHARE, SEARCH_SHARE, Clock
from search.scheduling.finalists import finalists
from search.scheduling.halving import rungs_for
from search.scheduling.policy import Job, Policy
from search.scheduling.sampler import proposals
from search.spaces.search_space import Space


class Phase(NamedTuple):
    policy: Policy
    announcement: str = ""
    confirmation: Confirmation | None = None  # for the plan to record


def phases(
    run: Run, limits: Limits, clock: Clock, questions: int, slots: Callable[[], int]
) -> Iterator[Phase]:
    """Each is worked out from the records when the one before has ended. An epoch has so many
    `questions`, and so many `slots` can train at once.
    """
    space = run.space
    if not isinstance(space, Space):
        jobs = [Job(point, space.config(point)) for point in space.points(limits.seeds)]
        yield Phase(Policy.for_each(run, "search", jobs, clock, limits.trials))
        return
    rungs = rungs_for(space, space.base.budget(questions))
    if count := run.plan.definition.finalists:
        short = proposals(run, space, until=lambda: _explored_enough(run, clock, slots()))
        yield Phase(Policy(run, "search", short, clock, limits.trials, rungs))
        full = (Job(point, space.config(point)) for point in finalists(run, clock, questions))
        most = None if clock.limit else count
        yield Phase(Policy(run, "final", full, clock, most), "Training finalists.")
        return
    # More time goes to a study that has begun, as more search could change its subject.
    begun = run.plan.confirmation
    extended = begun and limits.trials_given and (limits.trials or 0) > begun.trials
    if not (limits.confirm and begun) or extended:
        own = clock.shortened(SEARCH_SHARE) if limits.confirm else clock
        yield Phase(Policy(run, "search", proposals(run, space), own, limits.trials, rungs))
    if limits.confirm and (winner := winner_of(run)):
        yield _ablation(run, space, winner, limits, clock)


def winner_of(run: Run) -> TrialRecord | None:
    """The best trial that finished its schedule or, if none did, the best sound one."""
    sound = best_first(r for r in run.searched if r.progress.best and r.status != "diverged")
    return next((r for r in sound if r.status == "completed"), sound[0] if sound else None)


def _explored_enough(run: Run, clock: Clock, slots: int) -> bool:
    """No trial starts that would lie mostly past the short search's share of the time."""
    begun = [*run.starts, *run.searched]
    quickest = min((record.progress.seconds for record in begun if record.finished), default=0)
    return (
        clock.limit is not None
        and clock.seconds + quickest / 2 > EXPLORATION_SHARE * clock.limit
        and len(begun) >= max(slots, 1 + len(run.starts))
        and any(record.progress.best for record in begun)
    )


def _ablation(run: Run, space: Space, winner: TrialRecord, limits: Limits, clock: Clock) -> Phase:
    changes = [point for _, point in space.one_factor_changes(winner.options)]
    jobs = [
        Job(point, space.config(point | {"seed": seed}))
        for seed in run.plan.fresh_seeds(limits.confirm)  # so a study cut short has whole seeds
        for point in (winner.options, *changes)
    ]
    trials = max(limits.trials or 0, len(run.searched))
    return Phase(
        Policy.for_each(run, "confirm", jobs, clock),
        f"Confirming trial {winner.number} and {len(changes)} changes: {len(jobs)} trials.",
        Confirmation(winner=winner.number, seeds=limits.confirm, trials=trials),
    )
