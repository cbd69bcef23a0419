"""A run's records. They are the truth, from which Tune and Optuna are rebuilt."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Literal

from qa_models.config import Config
from qa_models.files.storage import Stored
from qa_models.training.progress import Progress
from search.runs.plan import Plan
from search.spaces.axes import Options

Status = Literal["running", "paused", "completed", "stopped", "diverged", "failed", "interrupted"]
Purpose = Literal["start", "search", "final", "confirm"]


class TrialRecord(Stored):
    number: int
    purpose: Purpose = "search"
    options: Options
    config: Config
    status: Status
    progress: Progress
    began: datetime | None = None
    scored_after: float | None = None  # the seconds of all trials, at its last evaluation
    error: str | None = None
    deaths: int = 0  # of its worker, since the trial last reached an evaluation
    places: tuple[str, ...] = ()  # each node and GPU that it has run on, in order

    @property
    def finished(self) -> bool:
        """Whether it will never train again."""
        return self.status in ("completed", "stopped", "diverged")

    @property
    def stage(self) -> tuple[Status, int, int]:
        """It changes at the trial's events, and not with each step."""
        return self.status, len(self.progress.evaluations), len(self.places)

    @property
    def epochs(self) -> float:
        """Trained so far."""
        return self.config.epochs * self.progress.questions / (self.progress.budget or 1)

    @property
    def cause(self) -> str:
        """Why it failed, in a line."""
        return (self.error or "").rpartition("\n")[2]


def best_first(records: Iterable[TrialRecord]) -> list[TrialRecord]:
    """Those with a checkpoint, then those that were scored on a sample of dev, then the rest."""

    def rank(record: TrialRecord) -> tuple[bool, float]:
        best = record.progress.best
        return not record.progress.has_checkpoint, -best.score if best else 1

    return sorted(records, key=rank)


class Run:
    """In memory. `RunFolder` keeps one on disk."""

    def __init__(self, plan: Plan, records: Iterable[TrialRecord] = ()) -> None:
        self.plan, self.space = plan, plan.space_at(plan.epochs)
        self.trials = {record.number: record for record in sorted(records, key=lambda r: r.number)}

    @property
    def searched(self) -> list[TrialRecord]:
        """The trials that are proposed and promoted."""
        return self.for_purpose("search")

    @property
    def starts(self) -> list[TrialRecord]:
        """Models that were only evaluated, as they came."""
        return self.for_purpose("start")

    @property
    def finalists(self) -> list[TrialRecord]:
        return self.for_purpose("final")

    @property
    def contenders(self) -> list[TrialRecord]:
        """The trials that are not `--confirm`'s."""
        return self.for_purpose("start", "search", "final")

    def for_purpose(self, *purposes: Purpose) -> list[TrialRecord]:
        return [record for record in self.trials.values() if record.purpose in purposes]

    @property
    def has_checkpoint(self) -> bool:
        return any(record.progress.has_checkpoint for record in self.trials.values())

    @property
    def has_trained(self) -> bool:
        """Whether any checkpoint is more than a start."""
        return any(r.progress.has_checkpoint and r.progress.budget for r in self.trials.values())

    @property
    def dev(self) -> str:
        """What to call its scores."""
        return "demo dev" if self.plan.demo else "dev"

    def record(self, record: TrialRecord) -> None:
        self.trials[record.number] = record

    def add(self, purpose: Purpose, options: Options, config: Config, budget: int) -> int:
        """A new trial's number."""
        record = TrialRecord(
            number=next(reversed(self.trials), 0) + 1,
            purpose=purpose,
            options=options,
            config=config,
            status="running",
            progress=Progress(budget=budget),
            began=datetime.now(UTC),
        )
        self.record(record)
        return record.number

    def update(self, number: int, **changes: object) -> None:
        self.record(self.trials[number].model_copy(update=changes))

    def amend(self, **changes: object) -> None:
        """Change the plan and its space."""
        self.plan = self.plan.model_copy(update=changes)
        self.space = self.plan.space_at(self.plan.epochs)

    def mark_interrupted(self) -> None:
        """For when no worker is alive, whatever the records say."""
        for record in list(self.trials.values()):
            if record.status == "running":
                self.update(record.number, status="interrupted")
