"""A run's folder. These records are the truth; Tune and Optuna are rebuilt from them."""

import csv
import io
from pathlib import Path
from typing import Literal

from pydantic import Field

from qa_models.config import Config, listed
from qa_models.errors import InputError
from qa_models.progress import Progress
from qa_models.storage import Stored, write_whole
from search.papers import PAPERS, Papers
from search.spaces import Options, Space

PLAN, RECORD, TABLE, PRETRAINING = "run.json", "trial.json", "trials.csv", "pretraining"
Status = Literal["running", "completed", "stopped", "diverged", "failed", "interrupted"]
_SCORES = ("nll", "f1", "em", "avna")
_RANKING = ("score", "tuned_f1", "span_f1")
_COSTS = ("questions_per_second", "reused_questions")


class Request(Stored):
    """What makes two commands the same search."""

    space: str
    seed: int
    fixed: list[str]  # axes taken out of the space by --set
    requested: Config  # the base recipe with the command line's settings
    source: str  # digest of the data and vector files
    settings: dict[str, str] = Field(default_factory=dict)  # of a papers run, which has no one base

    def space_at(self, epochs: float) -> Space | Papers:
        if self.space == PAPERS:
            return Papers(self.settings | {"epochs": epochs})
        return Space.named(self.space, self.requested.changed({"epochs": epochs}), self.fixed)

    def check_continues(self, earlier: "Request", folder: Path) -> None:
        differences = earlier.requested.differences(self.requested)
        if self.source != earlier.source:
            cause = "other data or vectors"
        elif (self.space, self.fixed) != (earlier.space, earlier.fixed):
            cause = f"--space {earlier.space} and {', '.join(earlier.fixed) or 'no axis'} fixed"
        elif differences:
            cause = listed(differences)
        elif self.space == PAPERS and (
            Papers(self.settings).configs() != Papers(earlier.settings).configs()
        ):
            cause = listed(earlier.settings) or "no option set"
        else:
            return
        raise InputError(f"{folder} holds a search with {cause}; choose another --out")


class Plan(Request):
    epochs: float  # of each trial; fewer than requested if --time called for it
    fingerprint: str  # of the prepared corpus
    demo: bool
    versions: dict[str, str]
    seconds: float = 0  # spent so far, over every start


class TrialRecord(Stored):
    number: int
    options: Options
    config: Config
    status: Status
    progress: Progress
    error: str | None = None

    @property
    def settled(self) -> bool:
        """Whether a resumed search leaves it alone."""
        return self.status in ("completed", "stopped", "diverged")


class Run:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.plan = Plan.read(folder / PLAN)
        self.space = self.plan.space_at(self.plan.epochs)
        records = (TrialRecord.read(path) for path in folder.glob(f"trials/*/{RECORD}"))
        self.trials = {record.number: record for record in sorted(records, key=lambda r: r.number)}

    def trial_folder(self, number: int) -> Path:
        return self.folder / "trials" / f"{number:04d}"

    def record(self, record: TrialRecord) -> None:
        folder = self.trial_folder(record.number)
        folder.mkdir(parents=True, exist_ok=True)
        record.write(folder / RECORD)
        self.trials[record.number] = record

    def update(self, number: int, **changes: object) -> None:
        self.record(self.trials[number].model_copy(update=changes))

    def mark_interrupted(self) -> None:
        """For when no worker is alive, whatever the records say."""
        for record in list(self.trials.values()):
            if record.status == "running":
                self.update(record.number, status="interrupted")

    def publish(self, seconds: float) -> None:
        """Bring trials.csv and the time spent up to date."""
        self.plan = self.plan.model_copy(update={"seconds": seconds})
        self.plan.write(self.folder / PLAN)
        text = io.StringIO()
        first = ("trial", "status", "epochs", *_SCORES, "seconds")
        table = csv.DictWriter(text, [*first, *self.space.columns, *_RANKING, *_COSTS])
        table.writeheader()
        table.writerows(_row(record) for record in self.trials.values())
        write_whole(self.folder / TABLE, text.getvalue().encode())


def epochs_trained(record: TrialRecord) -> float:
    return record.config.epochs * record.progress.questions / record.progress.budget


def _row(record: TrialRecord) -> dict[str, object]:
    best = record.progress.best
    return {
        "trial": record.number,
        "status": record.status,
        "epochs": round(epochs_trained(record), 4),
        **{name: round(getattr(best, name), 4) for name in _SCORES + _RANKING if best},
        "seconds": round(record.progress.seconds, 1),
        **record.options,
        "questions_per_second": record.progress.speed and round(record.progress.speed, 1),
        "reused_questions": record.progress.reused_questions,
    }
