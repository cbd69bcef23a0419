"""`optuna.log`, and what Optuna makes of each option's importance."""

import tempfile
from datetime import datetime, timedelta
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from qa_models.files.storage import write_whole
from search.runs.folder import RunFolder
from search.runs.records import Run, TrialRecord
from search.scheduling.rungs import Rung, curve_of, rungs_of
from search.scheduling.sampler import as_optuna_trial
from search.spaces.search_space import Space

JOURNAL = "optuna.log"
FEWEST_FOR_IMPORTANCE = 12
_STATES = {
    "completed": TrialState.COMPLETE,
    "failed": TrialState.FAIL,
    **dict.fromkeys(("paused", "stopped", "diverged"), TrialState.PRUNED),
}


def write_journal(run: RunFolder) -> None:
    """The search as a study, for optuna-dashboard."""
    if not isinstance(run.space, Space):
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, JOURNAL)
        storage = JournalStorage(JournalFileBackend(str(path)))
        study = optuna.create_study(storage=storage, study_name="search", direction="maximize")
        rungs = rungs_of(run)
        study.add_trials(_timed_trial(record, run.space, rungs) for record in run.searched)
        write_whole(run.folder / JOURNAL, path.read_bytes())


def _timed_trial(record: TrialRecord, space: Space, rungs: list[Rung]) -> FrozenTrial:
    """It lasts as long as it trained and was evaluated, without its pauses."""
    state = _STATES.get(record.status, TrialState.RUNNING)
    trial = as_optuna_trial(record, space, state, curve_of(record, rungs))
    took = timedelta(seconds=record.progress.seconds)
    began = (record.began or datetime.now() - took).astimezone().replace(tzinfo=None)
    trial.datetime_start = began
    trial.datetime_complete = began + took if state.is_finished() else None
    return trial


def first_scores(run: Run) -> list[tuple[TrialRecord, float]]:
    """At the first rung, which every trial reaches. Completed trials alone would be few, and chosen
    by their scores.
    """
    rungs = rungs_of(run)
    return [(record, score) for record in run.searched for score in curve_of(record, rungs)[:1]]


def importance(run: Run) -> dict[str, float]:
    """Each option's share, by PED-ANOVA, in what sets the best scores apart at the first rung."""
    study = optuna.create_study(direction="maximize")
    for record, score in first_scores(run):
        if isinstance(run.space, Space):
            study.add_trial(as_optuna_trial(record, run.space, TrialState.COMPLETE, [score]))
    if len(study.trials) < FEWEST_FOR_IMPORTANCE:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)
