"""`trials.csv`: a row for each trial."""

from collections.abc import Iterable
from pathlib import Path

import pandas as pd

from qa_models.files.tables import write_csv
from qa_models.files.tensors import TensorFile
from qa_models.training.plan import TRAINING_PLAN, TrainingPlan
from qa_models.training.progress import STATE, Progress
from search.runs.folder import RunFolder
from search.runs.records import Run, Status, TrialRecord

TABLE = "trials.csv"
_SCORES = ("nll", "f1", "em", "avna")
_RANKING = ("score", "tuned_f1", "span_f1")
_LAST = ("questions_per_second", "reused_questions", "purpose", "seed", "dev_sample")


def write_table(run: RunFolder) -> None:
    write_csv(run.folder / TABLE, table_of(run), users_text=["start_from"])


def table_of(run: Run) -> pd.DataFrame:
    return _table(run.trials.values(), run.space.columns)


def table_of_training(folder: Path) -> pd.DataFrame:
    """A folder of `qa-train` as a search of one trial, once it has saved any progress."""
    if not (folder / STATE).exists():
        return _table([], ())
    progress = TensorFile(folder / STATE).header(Progress)
    status: Status = "completed" if progress.over else "interrupted"
    record = TrialRecord(
        number=1,
        options={},
        config=TrainingPlan.read(folder / TRAINING_PLAN).config,
        status="diverged" if progress.diverged else status,
        progress=progress,
    )
    return _table([record], ())


def _table(records: Iterable[TrialRecord], options: Iterable[str]) -> pd.DataFrame:
    first = ("trial", "status", "epochs", *_SCORES, "seconds")
    columns = list(dict.fromkeys([*first, *options, *_RANKING, *_LAST]))
    return pd.DataFrame(map(_row, records), columns=columns, dtype=object)


def _row(record: TrialRecord) -> dict[str, object]:
    best = record.progress.best
    options = [pair for pair in record.options.items() if pair[0] != "epochs"]  # a finalist's plan
    return {
        "trial": record.number,
        "status": record.status,
        "epochs": round(record.epochs, 4),
        **{name: round(getattr(best, name), 4) for name in _SCORES + _RANKING if best},
        "seconds": round(record.progress.seconds, 1),
        **{name: "none" if value is None else value for name, value in options},
        "questions_per_second": record.progress.speed and round(record.progress.speed, 1),
        "reused_questions": record.progress.reused_questions,
        "purpose": record.purpose,
        "seed": record.config.seed,
        "dev_sample": best and best.sample,
    }
