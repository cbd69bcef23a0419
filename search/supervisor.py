"""Keeps the records current while Tune runs, and decides when the search is over."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ray.tune import Callback, Stopper
from ray.tune.experiment import Trial

from search.records import Run, Status, TrialRecord
from search.worker import Report

MOST_FAILURES_IN_A_ROW = 3
_PUBLISH_SECONDS = 5


class Clock:
    """`--time`, which counts every start of a run."""

    def __init__(self, limit: float | None, spent: float) -> None:
        self._limit = limit
        self._origin = time.time() - spent

    @property
    def seconds(self) -> float:
        return time.time() - self._origin

    @property
    def deadline(self) -> float | None:
        """When training stops, which leaves time for a last evaluation."""
        if self._limit is None:
            return None
        return self._origin + self._limit - min(45, self._limit / 10)

    def has_time_for_a_trial(self) -> bool:
        if self._limit is None or self.deadline is None:
            return True
        return time.time() < self.deadline - min(120, self._limit / 30)


class Interrupt(Stopper):
    """Ctrl-C or SIGTERM. Tune pickles its stopper, so this holds nothing but the flag."""

    requested = False

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first signal lets trials save their work. A second does not wait."""

        def request(*_: object) -> None:
            if self.requested:
                raise KeyboardInterrupt
            self.requested = True

        before = {s: signal.signal(s, request) for s in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        return self.requested


class Supervisor(Callback):
    def __init__(self, run: Run, clock: Clock, show: Callable[[TrialRecord], None]) -> None:
        self._run, self._clock, self._show = run, clock, show
        self._published = 0.0
        self._failures = 0
        self.interrupt = Interrupt()

    @property
    def gave_up(self) -> bool:
        return self._failures >= MOST_FAILURES_IN_A_ROW

    def may_start(self) -> bool:
        return self._clock.has_time_for_a_trial() and not (self.interrupt.requested or self.gave_up)

    def on_trial_start(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        self._changed(trial.config["number"], publish=True)

    def on_trial_result(
        self, iteration: int, trials: list[Trial], trial: Trial, result: dict[str, Any], **_: Any
    ) -> None:
        number, report = trial.config["number"], Report.of(result)
        status = _status(report, ended=result["done"])
        evaluated = report.progress.evaluations != self._run.trials[number].progress.evaluations
        self._run.update(number, progress=report.progress, status=status)
        if self._run.trials[number].settled:
            self._failures = 0
        self._changed(number, publish=evaluated or status != "running")

    def on_trial_error(self, iteration: int, trials: list[Trial], trial: Trial, **_: Any) -> None:
        number = trial.config["number"]
        # Not `trial.get_error()`, which looks in Tune's storage before the file has reached it.
        error = Path(trial.error_file).read_text() if trial.error_file else "The worker died."
        self._run.update(number, status="failed", error=error.strip())
        self._failures += 1
        self._changed(number, publish=True)

    def _changed(self, number: int, *, publish: bool) -> None:
        if publish or self._clock.seconds > self._published + _PUBLISH_SECONDS:
            self._published = self._clock.seconds
            self._run.publish(self._published)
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
