"""Which point to try next: the known-good ones, then draws near the base and Optuna's in turn.

Not Tune's OptunaSearch, which tells a stopped trial as complete and repeats itself.
"""

import random
from functools import partial
from itertools import chain

import numpy as np
import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState, create_trial

from search.runs.records import Run, TrialRecord
from search.scheduling.rungs import Rung, curve_of
from search.spaces.axes import Axis, Options, Value
from search.spaces.search_space import Space

SCORED_BEFORE_TPE = 12  # trials
STALLED = 0.2  # of the gap at the first rung between the best tenth and the median
BEST_TOLD, LATEST_TOLD = 25, 225  # trials, so that a proposal costs no more as a search grows

optuna.logging.set_verbosity(optuna.logging.ERROR)


def propose(run: Run, space: Space, rungs: list[Rung]) -> Options | None:
    """A point that makes sense and has not been tried, if there is any."""
    records = run.searched
    tried = {space.canonical_form(record.options) for record in records}

    def is_new(point: Options) -> bool:
        return space.makes_sense(point) and space.canonical_form(point) not in tried

    if (known := next(filter(is_new, space.known_good()), None)) is not None:
        return known
    if space.has_at_most(len(tried)) and not any(map(is_new, space.points())):
        return None
    rng = random.Random(f"{run.plan.seed} {len(records)}")
    scored = sum(bool(r.progress.evaluations) or r.finished for r in records)
    # TPE alone chases what starts fast, which is not always what ends well.
    if scored >= SCORED_BEFORE_TPE and len(records) % 2:
        trial = study_of(records, space, rungs, rng.getrandbits(32)).ask()
        point = space.draw(partial(_suggested, trial))
    else:
        point = space.draw(lambda name, axis: axis.sample_around(space.usual(name), rng))
    return next(filter(is_new, chain([point], space.near(point, rng))), None)


def study_of(
    records: list[TrialRecord], space: Space, rungs: list[Rung], seed: int
) -> optuna.Study:
    """TPE ranks completed trials first, and then pruned ones by their last rung and their score
    there. It keeps away from running ones. So a promoted trial is told as pruned where it last was,
    and one that diverged or has stopped learning as pruned with no score, which ranks it last.
    """
    curves = {record.number: curve_of(record, rungs) for record in records}
    firsts = [curve[0] for curve in curves.values() if curve]
    least_gain = STALLED * float(np.subtract(*np.quantile(firsts or [0], [0.9, 0.5])))
    for record in records:
        curve = curves[record.number]
        if record.status == "diverged" or (curve[1:] and curve[-1] - curve[0] < least_gain):
            curves[record.number] = []
    best = sorted(records, key=lambda r: (len(curves[r.number]), curves[r.number][-1:]))
    told = {r.number: r for r in best[-BEST_TOLD:] + records[-LATEST_TOLD:]}
    # Grouped, because some options exist only beside others.
    tpe = optuna.samplers.TPESampler(n_startup_trials=1, multivariate=True, group=True, seed=seed)
    study = optuna.create_study(sampler=tpe, direction="maximize")
    for number, record in sorted(told.items()):
        if curves[number] and record.status == "completed":
            state = TrialState.COMPLETE
        elif record.finished or record.progress.evaluations:
            state = TrialState.PRUNED
        else:
            state = TrialState.FAIL if record.status == "failed" else TrialState.RUNNING
        study.add_trial(as_optuna_trial(record, space, state, curves[number]))
    return study


def as_optuna_trial(
    record: TrialRecord, space: Space, state: TrialState, curve: list[float]
) -> FrozenTrial:
    """The `curve`'s steps count from 1."""
    return create_trial(
        state=state,
        value=curve[-1] if curve and state in (TrialState.COMPLETE, TrialState.PRUNED) else None,
        intermediate_values=dict(enumerate(curve, 1)),
        params=dict(record.options),
        distributions={name: distribution_of(space.axes[name]) for name in record.options},
        user_attrs={"trial": record.number, "status": record.status},
    )


def distribution_of(axis: Axis) -> BaseDistribution:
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
