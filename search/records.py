"""A run's folder. These records are the truth; Tune and Optuna are rebuilt from them."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from qa_models.config import Config
from qa_models.progress import Progress
from qa_models.storage import Stored
from search.plan import PLAN, Plan
from search.spaces.axes import Options

RECORD, PRETRAINING = "trial.json", "pretraining"
ENSEMBLE, SUMMARY = "ensemble", "ensemble.json"
Status = Literal["running", "completed", "stopped", "diverged", "failed", "interrupted"]
Purpose = Literal["search", "confirm"]


class TrialRecord(Stored):
    number: int
    purpose: Purpose = "search"
    options: Options
    config: Config
    status: Status
    progress: Progress
    error: str | None = None
    deaths: int = 0  # of its worker, since the trial last reached an evaluation

    @property
    def settled(self) -> bool:
        """Whether a resumed search leaves it alone."""
        return self.status in ("completed", "stopped", "diverged")

    @property
    def epochs(self) -> float:
        """Trained so far."""
        return self.config.epochs * self.progress.questions / self.progress.budget

    @property
    def cause(self) -> str:
        """Why it failed, in a line."""
        return (self.error or "").rpartition("\n")[2]


def best_first(records: Iterable[TrialRecord]) -> list[TrialRecord]:
    return sorted(records, key=lambda r: -r.progress.best.score if r.progress.best else 1)


def trial_folder(run: Path, number: int) -> Path:
    return run / "trials" / f"{number:04d}"


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = Plan.read(folder / PLAN)
        self.space = self.plan.space_at(self.plan.epochs)
        records = (TrialRecord.read(path) for path in folder.glob(f"trials/*/{RECORD}"))
        self.trials = {record.number: record for record in sorted(records, key=lambda r: r.number)}

    @property
    def searched(self) -> list[TrialRecord]:
        """The trials that are not `--confirm`'s."""
        return [record for record in self.trials.values() if record.purpose == "search"]

    @property
    def dev(self) -> str:
        """What to call its scores."""
        return "demo dev" if self.plan.demo else "dev"

    def trial_folder(self, number: int) -> Path:
        return trial_folder(self.folder, number)

    def record(self, record: TrialRecord) -> None:
        folder = self.trial_folder(record.number)
        folder.mkdir(parents=True, exist_ok=True)
        record.write(folder / RECORD)
        self.trials[record.number] = record

    def update(self, number: int, **changes: object) -> None:
        self.record(self.trials[number].model_copy(update=changes))

    def replan(self, **changes: object) -> None:
        self.plan = self.plan.model_copy(update=changes)
        self.plan.write(self.folder / PLAN)

    def mark_interrupted(self) -> None:
        """For when no worker is alive, whatever the records say."""
        for record in list(self.trials.values()):
            if record.status == "running":
                self.update(record.number, status="interrupted")
