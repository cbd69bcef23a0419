"""Settling what a command leaves open: the starts, the encoders, and how long trials are."""

from collections.abc import Callable
from functools import cache
from importlib.metadata import version
from pathlib import Path

from qa_models.config import Config
from qa_models.console import say
from qa_models.data.corpus import Corpus
from qa_models.errors import InputError
from qa_models.models.start import StartFile
from qa_models.training.checkpoints.starts import fetch_start, open_start
from qa_models.training.cost.requirements import Requirements, requirements_of
from search.execution.compute.resources import MOST_THREADS, Compute, Demand
from search.runs.limits import DEFAULT_KEEP, Limits
from search.runs.plan import Plan, Request
from search.scheduling.budget import EXPLORATION_SHARE, Cost, Workload, search_budget
from search.spaces.pretrained_encoders import affordable
from search.spaces.search_space import Space

USUAL_SECONDS = 3600  # to choose encoders for, if there is no --time
_PLENTY = 20_000  # training questions, which is over an hour's work for a core
_LIBRARIES = ("numpy", "optuna", "ray", "spacy", "torch", "transformers")

Starts = dict[str, StartFile]  # by `start_from`
Measure = Callable[[list[Config], Starts], list[Cost]]


def open_starts(request: Request, run: Path, earlier: Request | None) -> tuple[Request, Starts]:
    """Fetch all that the space names, and refuse any that it cannot use."""
    names, known = request.space_at(1).start_names(), earlier.starts if earlier else {}
    starts = {name: open_start(name, run, known) for name in names}
    request = request.model_copy(update={"starts": {n: s.record for n, s in starts.items()}})
    if isinstance(space := request.space_at(1), Space):
        for name in names:
            space.config(space.completed({"start_from": name}))
    if len({start.corpus for start in request.starts.values()}) > 1:
        raise InputError(f"{' and '.join(names)} were not trained with the same word vectors")
    return request, starts


def new_plan(
    request: Request,
    starts: Starts,
    corpus: Corpus,
    limits: Limits,
    compute: Compute,
    measure: Measure | None,
) -> tuple[Plan, Starts]:
    """With the encoders and the epochs that suit the time, if there is a way to `measure` them."""
    if measure and limits.choose_encoders:
        request, starts = with_encoders(request, starts, corpus, limits, measure)
        compute.reserve(demand_of(request, corpus, limits))
    epochs, seconds = search_budget(request, limits)
    if measure and seconds:
        work = Workload.measured(request, epochs, limits, lambda configs: measure(configs, starts))
        speed = len(corpus.train) / work.search[0].epoch
        say(f"The first trial will train on {speed:,.0f} questions a second here.")
        epochs = work.longest_epochs(epochs, seconds, compute.allocation.slots)
    plan = Plan(
        **dict(request),
        epochs=epochs,
        fingerprint=corpus.manifest.fingerprint,
        demo=corpus.manifest.demo,
        versions={name: version(name) for name in _LIBRARIES},
        notes=corpus.manifest.notes,
        keep=DEFAULT_KEEP,
    )
    return plan, starts


def with_encoders(
    request: Request, starts: Starts, corpus: Corpus, limits: Limits, measure: Measure
) -> tuple[Request, Starts]:
    """Of those that this machine can afford, by timing them."""
    fetched, seconds = dict(starts), (1 - EXPLORATION_SHARE) * (limits.seconds or USUAL_SECONDS)

    @cache
    def reach(name: str) -> float | None:
        config = request.requested.changed({"start_from": name}).fitted_to(corpus.profile)
        try:
            fetched[name] = fetched.get(name) or fetch_start(name)
            fetched[name].record.check(config)
        except InputError as error:
            say(f"Passing over an encoder: {error}")
            return None
        (cost,) = measure([config], fetched)
        return (seconds - cost.evaluation) / cost.epoch * len(corpus.train)

    names = affordable(reach, request.requested.epochs * len(corpus.train))
    chosen, settings = {name: fetched[name] for name in names}, {}
    if (reach(names[0]) or 0) < len(corpus.train) and "frozen_layers" not in request.fixed:
        # In less than an epoch, the lowest layers gain less than their time would elsewhere.
        settings["frozen_layers"] = chosen[names[0]].record.layers // 3
    return request.among({n: start.record for n, start in chosen.items()}, settings), chosen


def demand_of(request: Request, corpus: Corpus, limits: Limits) -> Demand:
    needs, space = largest_requirements(request, corpus), request.space_at(1)
    size = space.size if isinstance(space, Space) else len(space.points(limits.seeds))
    trials = min(filter(None, (size, limits.trials)), default=None)
    # An encoder that time cuts short gains more by further questions than by a second model.
    cut_short = limits.seconds and request.definition.finalists and len(corpus.train) > _PLENTY
    threads = MOST_THREADS if cut_short and request.requested.family == "pretrained" else 1
    gpu_memory = None if needs.fills_gpu else needs.gpu_memory
    return Demand(needs.memory, gpu_memory, trials, threads=threads)


def largest_requirements(request: Request, corpus: Corpus) -> Requirements:
    """Among the recipes, or among the first points and each change of one option."""
    if isinstance(space := request.space_at(1), Space):
        points = space.known_good()
        points += [
            changed for point in points[:1] for _, changed in space.one_factor_changes(point)
        ]
        configs = [space.config(point) for point in points] or [space.base]
    else:
        configs = space.configs()
    needs = (requirements_of(config, request.start_of(config), corpus) for config in configs)
    return Requirements(*map(max, zip(*needs, strict=True)))
