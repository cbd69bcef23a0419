"""Optuna's proposals, from a study that follows the run's records. None comes twice.

Not Tune's OptunaSearch, which tells a stopped trial as complete and repeats itself.
"""

import random
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import partial
from itertools import chain

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial

from qa_models.config.equivalence import canonical_form
from search.runs.records import Run, TrialRecord
from search.scheduling.policy import Job
from search.spaces.axes import Axis, Options, Value
from search.spaces.search_space import Space

RANDOM_TRIALS = 4  # before TPE takes over; Optuna's ten would be most of a small search
_STATES = {
    "completed": TrialState.COMPLETE,
    "stopped": TrialState.PRUNED,
    "diverged": TrialState.PRUNED,
    "failed": TrialState.FAIL,
}

optuna.logging.set_verbosity(optuna.logging.ERROR)


def proposals(run: Run, space: Space, until: Callable[[], bool] = lambda: False) -> Iterator[Job]:
    """The known-good points, then TPE's, each by the records as they are when it is asked for."""
    seed = (run.plan.seed + len(run.trials)) % 2**32
    sampler, rng = Sampler(space, seed), random.Random(seed)
    known_good = iter(space.known_good())
    tried: set[Hashable] = {canonical_form(r.config, space.profile) for r in run.searched}

    def is_new(point: Options) -> bool:
        return space.makes_sense(point) and space.canonical_form(point) not in tried

    while not until():
        point = next(filter(is_new, known_good), None)
        if point is None:
            proposed = sampler.propose(run.searched)
            point = next(filter(is_new, chain([proposed], space.near(proposed, rng))), None)
        if point is None:
            return
        tried.add(space.canonical_form(point))
        yield Job(point, space.config(point))


class Sampler:
    def __init__(self, space: Space, seed: int) -> None:
        # Grouped, because some options exist only beside others.
        tpe = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, multivariate=True, group=True, seed=seed
        )
        self.study, self._space = optuna.create_study(sampler=tpe, direction="maximize"), space
        self._told: dict[int, tuple[str, int]] = {}  # by our number, the status and Optuna's number
        self._size = 0  # of the study

    def propose(self, records: Iterable[TrialRecord]) -> Options:
        """Away from the trials that are running. It may be one that was tried, or make no sense."""
        for record in records:
            status, number = self._told.get(record.number, (None, None))
            if status != record.status:
                if number is not None:  # TPE ignores what has failed
                    self.study.tell(number, state=TrialState.FAIL, skip_if_finished=True)
                self.study.add_trial(as_optuna_trial(record, self._space))
                self._told[record.number] = record.status, self._size
                self._size += 1
        trial = self.study.ask()
        point = self._space.draw(partial(_suggested, trial))
        self.study.tell(trial, state=TrialState.FAIL)  # it counts once it has a record
        self._size += 1
        return point


def as_optuna_trial(record: TrialRecord, space: Space) -> FrozenTrial:
    """TPE ranks completed trials first, and then pruned ones by how far they got and their score
    there. A diverged trial has no curve, which ranks it last.
    """
    evaluations = () if record.status == "diverged" else record.progress.evaluations
    best = record.progress.best if evaluations else None
    return create_trial(
        state=_STATES.get(record.status, TrialState.RUNNING),
        value=(best.score if best else 0) if record.finished else None,
        intermediate_values={e.questions: e.score for e in evaluations},
        params=dict(record.options),
        distributions={name: _distribution(space.axes[name]) for name in record.options},
        user_attrs={"trial": record.number, "status": record.status},
    )


def _distribution(axis: Axis) -> BaseDistribution:
    if axis.choices:
        return CategoricalDistribution(axis.choices)
    low, high = axis.bounds
    if axis.whole:
        return IntDistribution(int(low), int(high), axis.log, int(axis.step or 1))
    return FloatDistribution(low, high, axis.log, axis.step)


def _suggested(trial: optuna.Trial, name: str, axis: Axis) -> Value:
    if axis.choices:
        return trial.suggest_categorical(name, axis.choices)
    low, high = axis.bounds
    if axis.whole:
        return trial.suggest_int(name, int(low), int(high), step=int(axis.step or 1), log=axis.log)
    return axis.nearest(trial.suggest_float(name, low, high, step=axis.step, log=axis.log))
