"""Keeps the records current while Tune runs, and decides what a failure calls for."""

import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ray.tune import Callback
from ray.tune.experiment import Trial

from search.interrupt import Interrupt
from search.lineup import Lineup
from search.publishing import Publisher
from search.records import Status, TrialRecord
from search.worker import DISK_FULL, RAISED, Report

MOST_RETRIES = 3
MOST_FAILURES_OF_ONE_CAUSE, MOST_FAILURES = 3, 10  # with no sound trial between them
_LOST_NODE = "because its node has died"


class Supervisor(Callback):
    def __init__(
        self,
        lineup: Lineup,
        interrupt: Interrupt,
        publisher: Publisher,
        show: Callable[[TrialRecord], None],
        deadline: float | None = None,
        *,
        sure_of_workers: bool = False,
    ) -> None:
        self._sure_of_workers = sure_of_workers
        self._lineup, self._run, self._interrupt = lineup, lineup.run, interrupt
        self._publisher, self._show, self._deadline = publisher, show, deadline
        self._causes: list[str] = []
        # These are tried again in a row, so their failing says nothing about new trials.
        self._failed_before = {n for n, r in self._run.trials.items() if r.status == "failed"}

    def on_step_end(self, iteration: int, trials: list[Trial], **_: Any) -> None:
        self._publisher.publish_what_is_due()
        if self._run.mirror.lost:
            self._interrupt.reason = "lost storage"
        if self._deadline and time.time() > self._deadline:
            self._interrupt.overdue = not any(map(self._is_awaited, trials))

    def _is_awaited(self, trial: Trial) -> bool:
        """After the deadline. A cluster may never give a waiting trial its worker."""
        waiting = trial.status == Trial.PENDING and self._sure_of_workers
        return trial.status == Trial.RUNNING or (waiting and trial.config["indispensable"])

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        self._changed(trial.config["number"])

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **_: Any
    ) -> None:
        before, report = self._run.trials[trial.config["number"]], Report.of(result)
        further = len(report.progress.evaluations) > len(before.progress.evaluations)
        self._run.update(
            before.number,
            progress=report.progress,
            status=_status(report, ended=result["done"]),
            deaths=0 if further else before.deaths,
            places=before.places
            if before.places[-1:] == (report.place,)
            else (*before.places, report.place),
        )
        if self._run.trials[before.number].settled:
            self._causes.clear()
        self._changed(before.number)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        record = self._run.trials[trial.config["number"]]
        # Not `trial.get_error()`, which looks in Tune's storage before the file has reached it.
        error = Path(trial.error_file).read_text().strip() if trial.error_file else ""
        if DISK_FULL in error:
            self._interrupt.reason = "full disk"
        elif RAISED in error:
            self._fail(record.number, error.partition(RAISED)[2].strip())
        elif self._interrupt.reason:
            pass  # a signal to the whole process group reaches the workers too
        elif _LOST_NODE in error:  # as spot machines go, through no fault of the trial's
            self._run.update(record.number, status="interrupted")
            self._lineup.waiting.append(record.number)
        elif record.deaths < MOST_RETRIES:
            self._run.update(record.number, status="interrupted", deaths=record.deaths + 1)
            self._lineup.waiting.append(record.number)
        else:
            self._fail(record.number, f"{error}\nIts worker kept dying; is there enough memory?")
        self._changed(record.number)

    def _fail(self, number: int, error: str) -> None:
        self._run.update(number, status="failed", error=error, deaths=0)
        if number in self._failed_before:
            return
        self._causes.append(re.sub(r"\d+", "", self._run.trials[number].cause))
        alike = self._causes.count(self._causes[-1])
        if alike >= MOST_FAILURES_OF_ONE_CAUSE or len(self._causes) >= MOST_FAILURES:
            self._interrupt.reason = self._interrupt.reason or "failures"

    def _changed(self, number: int) -> None:
        self._publisher.changed()
        self._show(self._run.trials[number])


def _status(report: Report, *, ended: bool) -> Status:
    """Tune marks every ending alike, so the reason is worked out here."""
    if report.progress.diverged:
        return "diverged"
    if report.progress.over:
        return "completed"
    if report.out_of_time:
        return "interrupted"
    return "stopped" if ended else "running"
