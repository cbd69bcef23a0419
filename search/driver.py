"""One start of a search: plan or reopen the run, and let Tune work through it."""

from search.local_ray import local_ray  # isort: skip  (it must come before Ray)

import os
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import ray
from ray import tune
from ray.tune.schedulers import FIFOScheduler, TrialScheduler
from ray.tune.search import Searcher

from qa_models.cli.command import say
from qa_models.data.corpus import Corpus
from qa_models.training.trainer import budget
from search.display import live_view
from search.halving import Halving, rungs_for
from search.lineup import InOrder, Lineup
from search.papers import Papers
from search.proposals import Proposer
from search.records import PLAN, PRETRAINING, Plan, Request, Run
from search.resources import Allocation, Machine
from search.supervisor import Clock, Supervisor
from search.worker import Assignment, TrialWorker, measure_speed

# Of --time, for the training that must finish: the base recipe's, or all of the papers'. Longer
# trials score higher; shorter ones leave time for evaluations, slower variants and later arrivals.
TIME_SHARE = 0.6
_LIBRARIES = ("numpy", "optuna", "ray", "spacy", "torch")


@dataclass(frozen=True)
class Limits:
    trials: int | None
    seeds: int  # of a papers run
    seconds: float | None
    fit_epochs: bool  # whether trials may be shortened to suit `seconds`


@dataclass(frozen=True)
class Outcome:
    run: Run
    interrupted: bool
    gave_up: bool


def search(
    folder: Path,
    request: Request,
    corpus: Corpus,
    limits: Limits,
    machine: Machine,
    allocation: Allocation,
) -> Outcome:
    """The caller holds the folder's lock, and has checked that `request` continues its run."""
    run = Run(folder) if (folder / PLAN).exists() else None
    clock = Clock(limits.seconds, spent=run.plan.seconds if run else 0)
    with local_ray(machine.cpus, machine.gpus) as scratch:
        if run is None:
            _plan(request, corpus, _epochs(request, corpus, limits, allocation)).write(
                folder / PLAN
            )
            run = Run(folder)
        corpus = corpus.kept_in(folder)
        run.mark_interrupted()
        say(f"Searching in {folder}: trials of {run.plan.epochs:g} epochs, {allocation}.")
        try:
            with live_view(run) as show:
                supervisor = Supervisor(run, clock, show)
                with supervisor.interrupt.catching_signals():
                    _tune(run, corpus, limits, allocation, clock, supervisor, scratch)
        finally:
            run.mark_interrupted()
            run.publish(clock.seconds)
    return Outcome(run, supervisor.interrupt.requested, supervisor.gave_up)


def _epochs(request: Request, corpus: Corpus, limits: Limits, allocation: Allocation) -> float:
    config = request.requested
    if limits.seconds is None or not limits.fit_epochs:
        return config.epochs
    task = ray.remote(num_cpus=allocation.cpus, num_gpus=allocation.gpus, max_calls=1)(
        measure_speed
    )
    space = request.space_at(config.epochs)
    configs = space.configs() if isinstance(space, Papers) else [config]
    folder = corpus.folder.absolute()
    speeds: list[float] = ray.get([task.remote(each, folder, allocation.cpus) for each in configs])
    say(f"The base recipe trains on {speeds[0]:,.0f} questions a second here.")
    costs = limits.seeds * [len(corpus.train) / speed for speed in speeds]  # seconds an epoch
    affordable = TIME_SHARE * limits.seconds / max(*costs, sum(costs) / allocation.slots)
    return min(config.epochs, float(f"{affordable:.2g}"))


def _plan(request: Request, corpus: Corpus, epochs: float) -> Plan:
    return Plan(
        **dict(request),
        epochs=epochs,
        fingerprint=corpus.manifest.fingerprint,
        demo=corpus.manifest.demo,
        versions={name: version(name) for name in _LIBRARIES},
    )


def _tune(
    run: Run,
    corpus: Corpus,
    limits: Limits,
    allocation: Allocation,
    clock: Clock,
    supervisor: Supervisor,
    scratch: Path,
) -> None:
    questions = budget(run.space.base, corpus)
    searcher: Searcher
    scheduler: TrialScheduler
    if isinstance(run.space, Papers):
        cells = run.space.cells(limits.seeds)
        searcher = InOrder(Lineup(run, cells, questions, limits.trials, supervisor.may_start))
        rungs, scheduler = [], FIFOScheduler()
    else:
        lineup = Lineup(run, run.space.cells(), questions, limits.trials, supervisor.may_start)
        searcher = Proposer(lineup, run.space)
        rungs = rungs_for(run.space.base, questions)
        scheduler = Halving(rungs, questions, run.trials.values())
    assignment = Assignment(
        corpus=corpus.folder.absolute(),
        pretraining=run.folder.absolute() / PRETRAINING,
        rungs=rungs,
        threads=allocation.cpus,
        deadline=clock.deadline,
    )
    os.environ.update(
        RAY_AIR_NEW_OUTPUT="0",  # the new output prints a banner even at verbose=0
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
    )
    # Not Tuner, which pickles its arguments for a restore that we never ask for.
    tune.run(
        TrialWorker,
        config={"assignment": assignment.model_dump_json()},
        resources_per_trial={"cpu": allocation.cpus, "gpu": allocation.gpus},
        search_alg=searcher,
        scheduler=scheduler,
        num_samples=-1,
        max_concurrent_trials=allocation.slots,
        stop=supervisor.interrupt,
        callbacks=[supervisor],
        raise_on_failed_trial=False,
        storage_path=str(scratch / "tune"),
        verbose=0,
    )
