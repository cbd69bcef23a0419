"""`--dry-run`: the plan, the resources and the cost. It starts no Ray and writes no run."""

import os
from collections.abc import Iterator
from functools import cache

import torch

from qa_models.config import Config, listed
from qa_models.config.options.fields import spelled
from qa_models.data.corpus import Corpus
from qa_models.training.cost.requirements import Requirements
from search.calls.estimate import estimate
from search.execution.compute.resources import Allocation, Compute
from search.execution.timing import Subject, cost_here, costs_that_fit, subjects_of
from search.planning import Starts, demand_of, largest_requirements, new_plan
from search.report.terminal import tally
from search.runs.folder import RunFolder
from search.runs.limits import Limits
from search.runs.plan import Request
from search.runs.records import Run
from search.scheduling.budget import (
    Cost,
    Workload,
    search_budget,
)
from search.scheduling.halving import most_paused
from search.scheduling.rungs import Rung, rungs_of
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
    def cost_of(subject: Subject, allocation: Allocation) -> Cost | None:
        torch.set_num_threads(allocation.cpus)
        if not allocation.gpus:
            os.environ["CUDA_VISIBLE_DEVICES"] = ""
        return cost_here(subject, corpus, allocation)

    def measure(configs: list[Config], starts: Starts) -> list[Cost]:
        subjects = subjects_of(configs, starts)
        return costs_that_fit(compute, lambda given: [cost_of(each, given) for each in subjects])

    compute.reserve(demand_of(request, corpus, limits))
    most, fitted = (run.plan.epochs, None) if run else search_budget(request, limits)
    if run:
        plan = run.plan
    else:
        plan, starts = new_plan(
            request, starts, corpus, limits, compute, measure if timed else None
        )
    work = Workload.measured(plan, most, limits, lambda c: measure(c, starts)) if timed else None
    needs, allocation, epochs = largest_requirements(plan, corpus), compute.allocation, plan.epochs
    space = plan.space_at(epochs)
    questions = space.base.budget(len(corpus.train))
    so_far = run or Run(plan)
    rungs = rungs_of(so_far, questions, len(corpus.dev))

    yield "Plan"
    if run:
        yield f"  Resumes {run.folder.name}. {tally(run)}."
    yield f"  Budget: {epochs:g} epochs a trial, {questions:,} questions"
    if isinstance(space, Space):
        yield from _space(plan.space, space)
        yield from map(_rung, rungs)
    else:
        yield f"  Recipes, on {limits.seeds} seeds each: {', '.join(space.recipes)}"
    yield from (f"  {start.record.describe(name)}" for name, start in starts.items())
    yield "Resources"
    yield f"  {compute}"
    on_gpu = f" and {needs.gpu_memory / 1e9:.1f} GB on the GPU" * bool(allocation.gpus)
    yield f"  Trials: {allocation}, with up to {needs.memory / 1e9:.1f} GB of memory{on_gpu}"
    keep = limits.keep or plan.keep
    unfinished = allocation.slots + len(rungs) * most_paused(allocation.slots, keep)
    yield f"  Disk: {_disk(needs, starts, corpus, keep, unfinished)}"

    yield "Cost of what is left" if run else "Cost"
    if work is None:
        yield "  Not timed, as that needs a worker." + " --time may shorten trials." * bool(fitted)
        return
    yield from estimate(so_far, work, rungs, limits, allocation.slots, corpus)


def _rung(rung: Rung) -> str:
    scored = f"{rung.sample:,} dev questions" if rung.sample else "all of dev"
    return f"  Rung at {rung.questions:,} questions, on {scored}: 1 in {rung.reduction} goes on"


def _space(name: str, space: Space) -> Iterator[str]:
    size = space.size
    yield f"  Space: {name}, {f'{size:,}' if size else 'very many'} configurations"
    for option, axis in space.axes.items():
        yield f"    {option}: {_values(axis)}"
    for point in space.known_good():
        yield f"  Tried first: {listed(space.config(point).differences(space.base)) or 'the base'}"


def _values(axis: Axis) -> str:
    text = " | ".join(map(spelled, axis.choices)) or f"{spelled(axis.min)} to {spelled(axis.max)}"
    text += " on a log scale" * axis.log + f" in steps of {spelled(axis.step)}" * bool(axis.step)
    for other, values in axis.when.items():
        text += f", when {other} is {' or '.join(map(spelled, values))}"
    return text


def _disk(
    needs: Requirements, starts: Starts, corpus: Corpus, keep: int | None, unfinished: int
) -> str:
    if keep is None:
        return f"{needs.checkpoint / 1e6:,.0f} MB a trial, all kept"
    files = [*corpus.folder.iterdir(), *(start.path for start in starts.values())]
    total = sum(path.stat().st_size for path in files)
    total += keep * needs.checkpoint + unfinished * (needs.checkpoint + needs.state)
    return f"up to about {total / 1e6:,.0f} MB, with {keep} checkpoints and {unfinished} states"
