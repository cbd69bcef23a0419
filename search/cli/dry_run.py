"""`--dry-run`: the plan, the resources and the cost. It starts no Ray and writes no run."""

import os
from collections.abc import Iterator
from functools import cache

import torch

from qa_models.config import Config, listed
from qa_models.config.options.fields import spelled
from qa_models.data.corpus import Corpus
from qa_models.models.start import StartFile
from qa_models.training.step.requirements import Requirements
from search.execution.compute.resources import Compute
from search.execution.timing import measure_cost
from search.planning import Starts, largest_requirements, new_plan
from search.report.terminal import tally
from search.runs.folder import RunFolder
from search.runs.limits import Limits
from search.runs.plan import Request
from search.scheduling.budget import (
    EXPLORATION_SHARE,
    SEARCH_SHARE,
    Cost,
    Workload,
    search_budget,
    wall_seconds,
)
from search.scheduling.finalists import fitted_epochs
from search.scheduling.halving import expected_survivors, rungs_for
from search.spaces.axes import Axis
from search.spaces.search_space import Space


def preview(
    run: RunFolder | None,
    request: Request,
    starts: Starts,
    corpus: Corpus,
    limits: Limits,
    compute: Compute,
    *,
    timed: bool,
) -> Iterator[str]:
    """Not `timed` for a cluster, where that would mean starting a worker."""

    @cache
    def cost_of(config: Config, start: StartFile | None) -> Cost:
        torch.set_num_threads(compute.allocation.cpus)
        if not compute.allocation.gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        return measure_cost(config, corpus, start)

    def measure(configs: list[Config], starts: Starts) -> list[Cost]:
        return [cost_of(config, starts.get(config.start_from or "")) for config in configs]

    compute.reserve(largest_requirements(request, corpus).memory)
    most, fitted = (run.plan.epochs, None) if run else search_budget(request, limits)
    if run:
        plan = run.plan
    else:
        plan, starts = new_plan(
            request, starts, corpus, limits, compute, measure if timed else None
        )
    needs, allocation, epochs = largest_requirements(plan, corpus), compute.allocation, plan.epochs
    work = Workload.measured(plan, most, limits, lambda c: measure(c, starts)) if timed else None
    space = plan.space_at(epochs)
    questions = space.base.budget(len(corpus.train))
    rungs = rungs_for(space, questions)

    yield "Plan"
    if run:
        yield f"  Resumes {run.folder.name}. {tally(run)}. Costs are for the whole run."
    yield f"  Budget: {epochs:g} epochs a trial, {questions:,} questions"
    if isinstance(space, Space):
        yield from _space(plan.space, space)
        yield f"  ASHA's rungs are at {', '.join(f'{rung:,}' for rung in rungs) or 'no'} questions"
    else:
        yield f"  Recipes, on {limits.seeds} seeds each: {', '.join(space.recipes)}"
    yield from (f"  {start.record.describe(name)}" for name, start in starts.items())
    yield "Resources"
    yield f"  {compute}"
    yield f"  Trials: {allocation}, with up to {needs.memory / 1e9:.1f} GB of memory"
    keep = limits.keep or plan.keep
    yield f"  Disk: {_disk(needs, starts, corpus, keep, allocation.slots)}"

    yield "Cost"
    if work is None:
        yield "  Not timed, as that needs a worker." + " --time may shorten trials." * bool(fitted)
        return
    first, slots = work.search[0], allocation.slots
    full = first.of(epochs, len(rungs))
    yield (
        f"  First trial: {_time(full)}, at {len(corpus.train) / first.epoch:,.0f} questions a "
        f"second and {_time(first.evaluation)} an evaluation"
    )
    if not isinstance(space, Space):
        yield f"  All: {_time(wall_seconds([cost.of(epochs) for cost in work.search], slots))}"
    elif limits.trials:
        trials = min(limits.trials, _size(space) or limits.trials)
        going, spent, done = float(trials), 0.0, 0
        for rung in [*rungs, questions]:
            evaluation = first.evaluation * (first.sampled if rung < questions else 1)
            spent += going * ((rung - done) / len(corpus.train) * first.epoch + evaluation)
            going, done = expected_survivors(going), rung
        yield (
            f"  {trials} trials at that speed: about {_time(max(full, spent / slots))}, or "
            f"{_time(wall_seconds(trials * [full], slots))} if ASHA stopped none"
        )
    if plan.definition.finalists:
        yield f"  {_finals(plan, work.whole, limits.seconds, slots)}"
    if work.confirm:
        seconds = wall_seconds([cost.of(epochs) for cost in work.confirm], slots)
        yield f"  --confirm, if the first trial wins: {len(work.confirm)} trials, {_time(seconds)}"
    if limits.seconds:
        part = f", and the search after {_time(SEARCH_SHARE * limits.seconds)}"
        yield f"  --time ends the run after {_time(limits.seconds)}{part if work.confirm else ''}"


def _finals(request: Request, cost: Cost, seconds: float | None, slots: int) -> str:
    count, epochs = request.definition.finalists, request.requested.epochs
    if seconds:
        seconds *= 1 - EXPLORATION_SHARE
        epochs = fitted_epochs(cost, epochs, seconds)
        count = slots * max(1, round(seconds / cost.of(epochs)))
    total = wall_seconds(count * [cost.of(epochs)], slots)
    return f"Then {count} finalists of {epochs:g} epochs at that speed: {_time(total)}"


def _space(name: str, space: Space) -> Iterator[str]:
    size = _size(space)
    yield f"  Space: {name}, {f'{size:,}' if size else 'very many'} configurations"
    for option, axis in space.axes.items():
        yield f"    {option}: {_values(axis)}"
    for point in space.known_good():
        yield f"  Tried first: {listed(space.config(point).differences(space.base)) or 'the base'}"


def _size(space: Space) -> int | None:
    return len(set(map(space.canonical_form, space.points()))) if space.can_be_listed else None


def _values(axis: Axis) -> str:
    text = " | ".join(map(spelled, axis.choices)) or f"{spelled(axis.min)} to {spelled(axis.max)}"
    text += " on a log scale" * axis.log + f" in steps of {spelled(axis.step)}" * bool(axis.step)
    for other, values in axis.when.items():
        text += f", when {other} is {' or '.join(map(spelled, values))}"
    return text


def _disk(needs: Requirements, starts: Starts, corpus: Corpus, keep: int | None, slots: int) -> str:
    if keep is None:
        return f"{needs.checkpoint / 1e6:,.0f} MB a trial, all kept"
    files = [*corpus.folder.iterdir(), *(start.path for start in starts.values())]
    total = sum(path.stat().st_size for path in files)
    total += keep * needs.checkpoint + slots * (needs.checkpoint + needs.state)
    return f"up to about {total / 1e6:,.0f} MB, with {keep} checkpoints"


def _time(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
