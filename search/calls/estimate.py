"""For `--dry-run`: how long the rest of a run would take at its first trial's speed."""

import math
from collections.abc import Iterator
from itertools import chain, repeat

from qa_models.console import duration
from qa_models.data.corpus import Corpus
from search.runs.limits import Limits
from search.runs.records import Run, TrialRecord
from search.scheduling.budget import EXPLORATION_SHARE, SEARCH_SHARE, Cost, Workload, wall_seconds
from search.scheduling.finalists import fitted_epochs
from search.scheduling.rungs import Rung, curve_of
from search.spaces.search_space import Space


def estimate(
    run: Run, work: Workload, rungs: list[Rung], limits: Limits, slots: int, corpus: Corpus
) -> Iterator[str]:
    first, epochs = work.search[0], run.plan.epochs
    yield (
        f"  First trial: {duration(first.of(epochs, len(rungs)))}, at "
        f"{len(corpus.train) / first.epoch:,.0f} questions a second and "
        f"{duration(first.evaluation)} an evaluation"
    )
    if not isinstance(run.space, Space):
        yield f"  All: {_listed(work.search, epochs, run.searched, slots)}"
    elif limits.trials:
        trials = max(len(run.searched), min(limits.trials, run.space.size or limits.trials))
        stretches = _stretches(run, trials, work, rungs, corpus)
        seconds = sum(wall_seconds(each, slots) for each in stretches)
        yield (
            f"  {trials - len(run.searched)}{' more' * bool(run.trials)} trials at that speed: "
            f"about {duration(seconds)}, with {len(stretches[-1])} to train to the end"
        )
    if run.plan.definition.finalists:
        yield f"  {_finalists(run, work.whole, limits.seconds, slots)}"
    if work.confirm:
        left = _listed(work.confirm, epochs, run.for_purpose("confirm"), slots)
        yield f"  --confirm, if the first trial wins: {left}"
    if limit := limits.seconds:
        search = f", and the search after {duration(SEARCH_SHARE * limit)}" * bool(work.confirm)
        left = f"; {duration(max(0, limit - run.plan.seconds))} left" * bool(run.trials)
        yield f"  --time ends the run after {duration(limit)}{search}{left}"


def _stretches(
    run: Run, trials: int, work: Workload, rungs: list[Rung], corpus: Corpus
) -> list[list[float]]:
    """The seconds of each that is still to come, to each rung and then to the end."""
    first, epoch, done, stretches = work.search[0], len(corpus.train), 0, []
    ended = [len(curve_of(record, rungs)) for record in run.searched]
    cut_off = (r for r in run.searched if not r.finished and r.status != "paused")
    under_way = [len(curve_of(record, rungs)) for record in cut_off]
    for level, rung in enumerate([*rungs, Rung(run.space.base.budget(epoch))]):
        sampled = rung.sample and work.whole.evaluation * rung.sample / len(corpus.dev)
        seconds = (rung.questions - done) / epoch * first.epoch + (sampled or first.evaluation)
        due = max(trials - sum(count > level for count in ended), under_way.count(level))
        stretches.append(due * [seconds])
        trials, done = math.ceil(trials / rung.reduction), rung.questions
    return stretches


def _listed(costs: list[Cost], epochs: float, begun: list[TrialRecord], slots: int) -> str:
    """Trials that all go to their end, less what those that have `begun` have done."""
    shares = [0 if r.finished else 1 - r.progress.questions / r.progress.budget for r in begun]
    pairs = zip(costs, chain(shares, repeat(1)), strict=False)
    left = [cost.of(share * epochs) for cost, share in pairs if share]
    return f"{len(left)} trials, {duration(wall_seconds(left, slots))}"


def _finalists(run: Run, cost: Cost, limit: float | None, slots: int) -> str:
    done = sum(record.finished for record in run.finalists)
    count, epochs = max(0, run.plan.definition.finalists - done), run.plan.requested.epochs
    seconds = wall_seconds(count * [cost.of(epochs)], slots)
    if limit:
        if (seconds := limit - max(EXPLORATION_SHARE * limit, run.plan.seconds)) <= 0:
            return "No time is left for finalists"
        epochs = fitted_epochs(cost, epochs, seconds)
        count = slots * max(1, round(seconds / cost.of(epochs)))
    return f"Then {count} finalists of up to {epochs:g} epochs at that speed: {duration(seconds)}"
