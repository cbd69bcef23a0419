"""Measuring what trials will cost, with the cores and the neighbours that they will have."""

from collections.abc import Callable, Mapping
from pathlib import Path

import ray

from qa_models.config import Config
from qa_models.config.code import Code, named_code
from qa_models.data.corpus import Corpus
from qa_models.models.start import StartFile
from qa_models.runtime.memory import is_out_of_memory
from qa_models.training.cost.timing import timed
from search.execution.compute.resources import Allocation, Compute, thin_out
from search.execution.workspace import RunLocation, claim
from search.scheduling.budget import Cost
from search.scheduling.rungs import dev_sample

Subject = tuple[Config, StartFile | None]


def subjects_of(configs: list[Config], starts: Mapping[str, StartFile]) -> list[Subject]:
    return [(config, starts.get(config.start_from or "")) for config in configs]


def cost_here(subject: Subject, corpus: Corpus, allocation: Allocation) -> Cost | None:
    """None if so many on one GPU run out of memory."""
    try:
        timing = timed(subject[0], corpus, subject[1], allocation.per_gpu)
    except (RuntimeError, MemoryError) as error:
        if allocation.per_gpu > 1 and is_out_of_memory(error):
            return None
        raise
    sampled = (dev_sample(0, len(corpus.dev)) or len(corpus.dev)) / len(corpus.dev)
    return Cost(len(corpus.train) / timing.speed, timing.evaluation, sampled)


def costs_on_workers(
    subjects: list[Subject], source: RunLocation | Path, allocation: Allocation
) -> list[Cost | None]:
    """A path is a corpus's: a new run's folder gets its own copy only after its plan."""
    task = ray.remote(**allocation.whole_gpu.request, max_calls=1)(_cost_on_worker)
    return ray.get([task.remote(each, source, allocation, named_code()) for each in subjects])


def costs_that_fit(
    compute: Compute, costs_with: Callable[[Allocation], list[Cost | None]]
) -> list[Cost]:
    """With fewer trials on a GPU from now on, if that is what it takes."""
    while not all(costs := costs_with(compute.allocation)):
        thin_out(compute, compute.allocation.per_gpu)
    return list(filter(None, costs))


def _cost_on_worker(
    subject: Subject, source: RunLocation | Path, allocation: Allocation, code: Code
) -> Cost | None:
    claim(allocation.cpus)
    config, start = subject
    with code.in_use():
        if isinstance(source, Path):
            return cost_here(subject, Corpus(source), allocation)
        start = start and source.start(start.record)
        return cost_here((config, start), source.corpus(), allocation)
