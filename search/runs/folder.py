"""A run's folder, which holds its plan and its records."""

from pathlib import Path

from qa_models.errors import InputError
from qa_models.evaluation.evaluator import ARTICLES
from qa_models.training.checkpoints.files import TRIALS
from qa_models.training.progress import STATE
from search.runs.plan import PLAN, Plan
from search.runs.records import Run, TrialRecord
from search.storage.synced_folder import SyncedFolder

RECORD, PRETRAINING = "trial.json", "pretraining"
ENSEMBLE, SUMMARY, SECTION = "ensemble", "ensemble.json", "report.json"
SUMMARY_FILE, SECTION_FILE = f"{ENSEMBLE}/{SUMMARY}", f"{ENSEMBLE}/{SECTION}"


def trial_file(number: int, name: str = "") -> str:
    """Its path within the run, or that of the trial's folder."""
    return f"{TRIALS}/{number:04d}/{name}"


class RunFolder(Run):
    def __init__(self, folder: Path | SyncedFolder) -> None:
        self.files = folder if isinstance(folder, SyncedFolder) else SyncedFolder(folder)
        self.folder = self.files.path
        records = map(_read_record, self.folder.glob(f"{TRIALS}/*/{RECORD}"))
        super().__init__(Plan.read(self.folder / PLAN), records)

    def trial_folder(self, number: int) -> Path:
        return self.folder / trial_file(number)

    def record(self, record: TrialRecord) -> None:
        number, before = record.number, self.trials.get(record.number)
        self.trial_folder(number).mkdir(parents=True, exist_ok=True)
        if record.status == "completed":
            self.files.pull([trial_file(number, ARTICLES)])
        record.write(self.folder / trial_file(number, RECORD))
        super().record(record)
        if before is None or before.stage != record.stage:
            self.files.upload_later(trial_file(number, RECORD))
        if record.finished:
            self.files.remove(trial_file(number, STATE))

    def save_plan(self, **changes: object) -> None:
        self.plan = self.plan.model_copy(update=changes)
        self.plan.write(self.folder / PLAN)


def _read_record(path: Path) -> TrialRecord:
    try:
        return TrialRecord.read(path)
    except InputError as error:
        raise InputError(f"{error}; restore it, or move that trial's folder away") from error
