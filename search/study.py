"""Our records as an Optuna study."""

import tempfile
from pathlib import Path

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState, create_trial

from qa_models.files.storage import write_whole
from search.records import Run, TrialRecord
from search.rungs import at_rung, rungs_for
from search.spaces.axes import Axis, Value
from search.spaces.searched import Space

JOURNAL = "optuna.log"
FEWEST_FOR_IMPORTANCE = 12

optuna.logging.set_verbosity(optuna.logging.ERROR)


def distribution(axis: Axis) -> BaseDistribution:
    if axis.choices:
        return CategoricalDistribution(axis.choices)
    low, high = axis.bounds
    if axis.whole:
        return IntDistribution(int(low), int(high), axis.log, int(axis.step or 1))
    return FloatDistribution(low, high, axis.log, axis.step)


def suggested(trial: optuna.Trial, name: str, axis: Axis) -> Value:
    if axis.choices:
        return trial.suggest_categorical(name, axis.choices)
    low, high = axis.bounds
    if axis.whole:
        return trial.suggest_int(name, int(low), int(high), step=int(axis.step or 1), log=axis.log)
    return axis.nearest(trial.suggest_float(name, low, high, step=axis.step, log=axis.log))


def verdict(record: TrialRecord) -> tuple[int, float]:
    """How far a settled trial got, and its score.

    TPE ranks completed trials first, then pruned ones by how far they got and their score. So a
    diverged trial is told as pruned at the very start, which ranks it last.
    """
    best = record.progress.best
    if record.status == "diverged" or best is None:
        return 0, 0.0
    return record.progress.evaluations[-1].questions, best.score


def told(record: TrialRecord, space: Space) -> FrozenTrial:
    """A settled trial as the sampler knows it."""
    questions, score = verdict(record)
    return _frozen(record, space, _state(record), score, {questions: score})


def export(run: Run) -> None:
    """A journal that optuna-dashboard opens, with every trial's whole curve."""
    if not isinstance(run.space, Space):
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, JOURNAL)
        storage = JournalStorage(JournalFileBackend(str(path)))
        study = optuna.create_study(storage=storage, study_name="search", direction="maximize")
        for record in run.searched:
            score = verdict(record)[1] if record.settled else None
            curve = {e.questions: e.score for e in record.progress.evaluations}
            study.add_trial(_frozen(record, run.space, _state(record), score, curve))
        write_whole(run.folder / JOURNAL, path.read_bytes())


def importance(run: Run) -> dict[str, float]:
    """Each option's share, by PED-ANOVA, in what sets the best scores apart at the first rung.

    Every trial gets that far. The completed ones alone would be few, and chosen by their scores.
    """
    study = optuna.create_study(direction="maximize")
    for record in run.searched:
        budget = record.progress.budget
        reached = at_rung(record.progress, min(rungs_for(run.space, budget), default=budget))
        if reached and isinstance(run.space, Space):
            study.add_trial(_frozen(record, run.space, TrialState.COMPLETE, reached.score, {}))
    if len(study.trials) < FEWEST_FOR_IMPORTANCE:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)


def _state(record: TrialRecord) -> TrialState:
    if record.settled:
        return TrialState.COMPLETE if record.status == "completed" else TrialState.PRUNED
    return TrialState.FAIL if record.status == "failed" else TrialState.RUNNING


def _frozen(
    record: TrialRecord,
    space: Space,
    state: TrialState,
    score: float | None,
    curve: dict[int, float],
) -> FrozenTrial:
    return create_trial(
        state=state,
        value=score,
        intermediate_values=curve,
        params=dict(record.options),
        distributions={name: distribution(space.axes[name]) for name in record.options},
        user_attrs={"trial": record.number, "status": record.status},
    )
