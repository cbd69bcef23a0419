"""What a free worker does next: a pure function of the records, the space and the time left.

A run is a comparison, or a search that its finalists or its ablation study may follow.
"""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, replace

from qa_models.config import Config
from search.runs.limits import deadline_of
from search.runs.plan import Confirmation
from search.runs.records import Purpose, Run, TrialRecord, best_first
from search.scheduling.budget import EXPLORATION_SHARE, SEARCH_SHARE, Situation
from search.scheduling.finalists import next_finalist
from search.scheduling.halving import Bracket, can_finish, most_paused
from search.scheduling.rungs import Rung, dev_sample, rungs_of, scores_at
from search.scheduling.sampler import propose
from search.spaces.axes import Options, Value
from search.spaces.search_space import Space

Listed = list[tuple[Options, Value]]  # points, each with a seed
BRIEFEST = 10  # seconds that are worth opening a trial for


@dataclass(frozen=True)
class Job:
    """One stretch of one trial's training."""

    purpose: Purpose
    options: Options
    config: Config
    number: int | None = None  # of a trial that goes on
    rungs: tuple[Rung, ...] = ()
    pause_at: int | None = None  # a rung's questions; otherwise it trains to its end
    sample: int | None = None  # of dev, if that will do for its other evaluations too
    deadline: float | None = None  # in the run's seconds
    follows_clock: bool = False  # its schedule shrinks, if need be, to end by then
    indispensable: bool = False  # it trains however late, or the run would end with nothing
    evaluation_seconds: float = 0  # as far as another trial has shown

    @classmethod
    def of(cls, record: TrialRecord) -> Job:
        return cls(record.purpose, record.options, record.config, record.number)


def next_step(run: Run, now: Situation) -> Job | Confirmation | None:
    """A job, or a study for the plan to record. None is to wait or, if nothing runs, to end."""
    space, limits = run.space, now.limits
    if not isinstance(space, Space):
        listed = [(point, point["seed"]) for point in space.points(limits.seeds)]
        return _in_time(run, now, _next_of(run, now, "search", listed, limits.trials))
    # More time goes to a study that has begun, as more search could change its subject.
    begun = run.plan.confirmation
    extended = begun and limits.trials_given and (limits.trials or 0) > begun.trials
    if extended or not (limits.confirm and begun):
        job = _search(run, space, now)
        if job or _is_running(run.for_purpose("start", "search")):
            return job
    if run.plan.definition.finalists:
        return _in_time(run, now, _finalist(run, space, now))
    if limits.confirm and (winner := winner_of(run)):
        trials = max(limits.trials or 0, len(run.searched))
        study = Confirmation(winner=winner.number, seeds=limits.confirm, trials=trials)
        if study != begun:
            return study
        return _in_time(run, now, _next_of(run, now, "confirm", _study(run, space, winner, now)))
    return None


def surplus(run: Run, slots: int) -> list[TrialRecord]:
    """The paused trials to stop for good, which bounds the states on disk."""
    return Bracket(run.searched, rungs_of(run)).surplus(most_paused(slots, run.plan.keep))


def winner_of(run: Run) -> TrialRecord | None:
    """The best trial that finished its schedule or, if none did, the best sound one."""
    sound = best_first(r for r in run.searched if r.progress.best and r.status != "diverged")
    return next((r for r in sound if r.status == "completed"), sound[0] if sound else None)


def _search(run: Run, space: Space, now: Situation) -> Job | None:
    budget = space.base.budget(now.train)
    rungs, short = rungs_of(run, budget, now.dev), run.plan.definition.finalists > 0
    own = now.shortened(SEARCH_SHARE) if now.limits.confirm else now
    chosen: TrialRecord | Options | None
    if unfinished := now.unfinished(run.starts + run.searched):
        chosen, pauses = unfinished[0], True
    else:
        chosen, pauses = _by_halving(run, space, own, Bracket(run.searched, rungs))
    if chosen is None:
        return None
    if isinstance(chosen, TrialRecord):
        job, ahead = Job.of(chosen), rungs[len(scores_at(chosen.progress, rungs)) :]
    else:
        job, ahead = Job("search", chosen, space.config(chosen)), rungs
    job = replace(job, rungs=tuple(rungs))
    if ahead and pauses:
        job = replace(job, pause_at=ahead[0].questions)
    elif isinstance(chosen, TrialRecord) and now.limits.fit_epochs:  # or the user chose the budget
        job = replace(job, follows_clock=can_finish(chosen, own.left, now.train))
    if short and job.purpose == "search" and space.base.family == "pretrained":
        # Finalists need its score and no checkpoint, and an encoder is dear to evaluate.
        job = replace(job, sample=rungs[0].sample if rungs else dev_sample(0, now.dev))
    return _in_time(run, own, job)


def _by_halving(
    run: Run, space: Space, now: Situation, bracket: Bracket
) -> tuple[TrialRecord | Options | None, bool]:
    """A paused trial or a new point, and whether it pauses at the next rung."""
    short, limits = run.plan.definition.finalists > 0, now.limits
    left = now.shortened(EXPLORATION_SHARE).left if short else now.left
    if short and left < bracket.usual_seconds(now.train) / 2 and _has_explored(run, now.slots):
        return None, False  # the rest would lie mostly in the finalists' time
    if limits.seconds and not run.finalists and (called := bracket.last_call(left, now.train)):
        evaluation = 0 if short else called.progress.evaluation_seconds
        if now.has_time_for_a_trial(evaluation) or not run.has_trained:
            return called, False
    if promoted := bracket.promotion():
        return promoted, True
    if len(run.searched) >= (limits.trials or math.inf):
        return bracket.closing_promotion(), True
    if (point := propose(run, space, bracket.rungs)) is not None:
        return point, True
    # Every point has been tried, so time that is left can only go to the paused ones.
    spare = limits.seconds and not limits.trials and not short
    return (bracket.leader() if spare else bracket.closing_promotion()), True


def _has_explored(run: Run, slots: int) -> bool:
    begun = run.starts + run.searched
    return len(begun) >= max(slots, 1 + len(run.starts)) and any(r.progress.best for r in begun)


def _finalist(run: Run, space: Space, now: Situation) -> Job | None:
    if unfinished := now.unfinished(run.finalists):
        job = Job.of(unfinished[0])
    elif point := next_finalist(run, now):
        job = Job("final", point, space.config(point))
    else:
        return None
    alike = (r.progress for r in run.searched if r.options.items() <= job.options.items())
    evaluation = max((progress.evaluation_seconds for progress in alike), default=0)
    return replace(job, follows_clock=True, evaluation_seconds=evaluation)


def _study(run: Run, space: Space, winner: TrialRecord, now: Situation) -> Listed:
    """Seed by seed, so that one cut short has whole seeds."""
    points = [winner.options, *(point for _, point in space.one_factor_changes(winner.options))]
    return [(point, seed) for seed in run.plan.fresh_seeds(now.limits.confirm) for point in points]


def _next_of(
    run: Run, now: Situation, purpose: Purpose, listed: Listed, most: int | None = None
) -> Job | None:
    """Each once, whatever the others score, and no earlier trial that is not one of them."""
    earlier: dict[Hashable, TrialRecord] = {
        (frozenset(r.options.items()), r.config.seed): r for r in run.for_purpose(purpose)
    }
    records = [earlier.get((frozenset(point.items()), seed)) for point, seed in listed]
    if unfinished := now.unfinished(filter(None, records)):
        return Job.of(unfinished[0])
    if all(records) or len(earlier) >= (most or math.inf):
        return None
    point, seed = listed[records.index(None)]
    return Job(purpose, point, run.space.config(point | {"seed": seed}))


def _in_time(run: Run, now: Situation, job: Job | None) -> Job | None:
    """With its deadline, unless it is too late to start."""
    if job is None or not (limit := now.limits.seconds):
        return job
    alike = run.for_purpose(job.purpose)
    if job.purpose == "search" and run.plan.definition.finalists:
        has_result = any(record.progress.best for record in alike)
    else:
        has_result = run.has_trained
    failed = any(run.trials[number].status == "failed" for number in now.given_up)
    needed = not (has_result or failed or _is_running(alike))
    job = replace(job, deadline=deadline_of(limit), indispensable=needed)
    evaluation = min(filter(None, (r.progress.evaluation_seconds for r in alike)), default=0)
    rung = next((rung for rung in job.rungs if rung.questions == job.pause_at), None)
    evaluation *= ((rung.sample if rung else job.sample) or now.dev) / (now.dev or 1)
    # What is trained on the way to a rung is kept for a longer limit, however little it is.
    if now.has_time_for_a_trial(evaluation) or (rung and now.left > max(BRIEFEST, 2 * evaluation)):
        return job
    return replace(job, pause_at=None) if needed and (job.number or not alike) else None


def _is_running(records: Iterable[TrialRecord]) -> bool:
    return any(record.status == "running" for record in records)
