"""Keeps the records current while Tune runs, and decides what a failure calls for."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol

from ray.tune import Callback
from ray.tune.experiment import Trial

from qa_models.console import say
from search.execution.interrupt import Interrupt
from search.execution.worker import BAD_GPU, CROWDED, DISK_FULL, RAISED, Orders, Report
from search.runs.folder import RunFolder
from search.runs.limits import Clock
from search.runs.records import TrialRecord
from search.scheduling.budget import Situation
from search.scheduling.policy import surplus

MOST_RETRIES = 3
MOST_FAILURES_OF_ONE_CAUSE, MOST_FAILURES = 3, 10  # with no sound trial between them
_LOST_NODE = "because its node has died"


class Observer(Protocol):
    def changed(self, record: TrialRecord) -> None: ...

    def tick(self) -> None:
        """Called several times a second."""


class Supervisor(Callback):
    def __init__(
        self,
        run: RunFolder,
        clock: Clock,
        situation: Callable[[], Situation],
        interrupt: Interrupt,
        observers: Sequence[Observer] = (),
        *,
        crowded: Callable[[int], None] = lambda _: None,
        sure_of_workers: bool = False,
    ) -> None:
        """`crowded` is told how many trials were on a GPU whose memory ran out."""
        self.run, self.clock, self.interrupt = run, clock, interrupt
        self._situation, self._given_up = situation, set[int]()
        self._observers, self._sure_of_workers = observers, sure_of_workers
        self._crowded = crowded
        self._causes: list[str] = []
        # These are tried again in a row, so their failing says nothing about new trials.
        self._failed_before = {n for n, r in self.run.trials.items() if r.status == "failed"}

    def now(self) -> Situation:
        return replace(self._situation(), given_up=frozenset(self._given_up))

    def on_step_end(self, iteration: int, trials: list[Trial], **_: Any) -> None:
        for observer in self._observers:
            observer.tick()
        if self.run.files.lost.is_set():
            self.interrupt.reason = "lost storage"
        if self.clock.is_overdue:
            self.interrupt.overdue = not any(map(self._is_awaited, trials))

    def _is_awaited(self, trial: Trial) -> bool:
        """After the deadline. A cluster may never give a waiting trial its worker."""
        waiting = trial.status == Trial.PENDING and self._sure_of_workers
        return trial.status == Trial.RUNNING or (waiting and Orders.of(trial.config).indispensable)

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        self._changed(trial.config["number"])

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **_: Any
    ) -> None:
        before, report = self.run.trials[trial.config["number"]], Report.of(result)
        further = len(report.progress.evaluations) > len(before.progress.evaluations)
        scored_after = before.scored_after
        if further:
            others = (r.progress.seconds for r in self.run.contenders if r is not before)
            scored_after = report.progress.seconds + sum(others)
        self.run.update(
            before.number,
            scored_after=scored_after,
            progress=report.progress,
            status=report.status,
            deaths=0 if further else before.deaths,
            places=before.places
            if before.places[-1:] == (report.place,)
            else (*before.places, report.place),
        )
        self._changed(before.number)
        if report.status == "interrupted":
            self._given_up.add(before.number)
        elif report.status != "running":
            self._causes.clear()
        if report.status == "paused":
            for record in surplus(self.run, self.now().slots):
                self.run.update(record.number, status="stopped")
                self._changed(record.number)

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        record = self.run.trials[trial.config["number"]]
        # Not `trial.get_error()`, which looks in Tune's storage before the file has reached it.
        error = Path(trial.error_file).read_text().strip() if trial.error_file else ""
        if DISK_FULL in error:
            self.interrupt.reason = "full disk"
        elif BAD_GPU in error:
            say(f"{BAD_GPU}{error.rpartition(BAD_GPU)[2]}")
            self.run.update(record.number, status="interrupted")
            self.interrupt.reason = "bad GPU"
        elif CROWDED in error:
            self.run.update(record.number, status="interrupted")
            self._crowded(Orders.of(trial.config).allocation.per_gpu)
        elif RAISED in error:
            self._fail(record.number, error.partition(RAISED)[2].strip())
        elif self.interrupt.reason:
            pass  # a signal to the whole process group reaches the workers too
        elif _LOST_NODE in error:  # as spot machines go, through no fault of the trial's
            self.run.update(record.number, status="interrupted")
        elif record.deaths < MOST_RETRIES:
            self.run.update(record.number, status="interrupted", deaths=record.deaths + 1)
        else:
            self._fail(record.number, f"{error}\nIts worker kept dying; is there enough memory?")
        self._changed(record.number)

    def _fail(self, number: int, error: str) -> None:
        self.run.update(number, status="failed", error=error, deaths=0)
        self._given_up.add(number)
        if number in self._failed_before:
            return
        self._causes.append(re.sub(r"\d+", "", self.run.trials[number].cause))
        alike = self._causes.count(self._causes[-1])
        if alike >= MOST_FAILURES_OF_ONE_CAUSE or len(self._causes) >= MOST_FAILURES:
            self.interrupt.reason = self.interrupt.reason or "failures"

    def _changed(self, number: int) -> None:
        for observer in self._observers:
            observer.changed(self.run.trials[number])
