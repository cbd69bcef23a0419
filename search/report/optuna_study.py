"""`optuna.log`, and what Optuna makes of each option's importance."""

import tempfile
from pathlib import Path

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage

from qa_models.files.storage import write_whole
from search.runs.folder import RunFolder
from search.runs.records import Run
from search.scheduling.halving import at_rung, rungs_of
from search.scheduling.sampler import as_optuna_trial
from search.spaces.search_space import Space

JOURNAL = "optuna.log"
FEWEST_FOR_IMPORTANCE = 12


def write_journal(run: RunFolder) -> None:
    """The study as the sampler knows it, for optuna-dashboard."""
    if not isinstance(run.space, Space):
        return
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, JOURNAL)
        storage = JournalStorage(JournalFileBackend(str(path)))
        study = optuna.create_study(storage=storage, study_name="search", direction="maximize")
        study.add_trials(as_optuna_trial(record, run.space) for record in run.searched)
        write_whole(run.folder / JOURNAL, path.read_bytes())


def importance(run: Run) -> dict[str, float]:
    """Each option's share, by PED-ANOVA, in what sets the best scores apart at the first rung.

    Every trial gets that far. The completed ones alone would be few, and chosen by their scores.
    """
    study, rungs = optuna.create_study(direction="maximize"), rungs_of(run)
    for record in run.searched:
        reached = at_rung(record.progress, min(rungs, default=record.progress.budget))
        if reached and isinstance(run.space, Space):
            progress = record.progress.model_copy(update={"evaluations": (reached,)})
            so_far = record.model_copy(update={"status": "completed", "progress": progress})
            study.add_trial(as_optuna_trial(so_far, run.space))
    if len(study.trials) < FEWEST_FOR_IMPORTANCE:
        return {}
    evaluator = optuna.importance.PedAnovaImportanceEvaluator(target_quantile=0.25)
    return optuna.importance.get_param_importances(study, evaluator=evaluator)
