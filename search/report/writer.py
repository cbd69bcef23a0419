"""Keeping a run's tables and its page current, at a bounded cost."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from search.ablation.tables import write_ablation
from search.report.html.page import write_report
from search.report.optuna_study import write_journal
from search.report.trials_csv import write_table
from search.runs.cleanup import remove_old_checkpoints
from search.runs.folder import SECTION_FILE, RunFolder
from search.runs.limits import Clock
from search.runs.records import TrialRecord

# Each task grows with the run, so it rests this many times as long as it took.
_REST = 100


@dataclass
class _Task:
    do: Callable[[], None]
    least_rest: float
    due: float = 0
    stale: bool = True


class ReportWriter:
    def __init__(self, run: RunFolder, clock: Clock) -> None:
        self._run, self._clock = run, clock
        self._tasks = [_Task(self._tables, least_rest=0), _Task(self._report, least_rest=30)]

    def changed(self, record: TrialRecord) -> None:
        for task in self._tasks:
            task.stale = True

    def tick(self) -> None:
        for task in self._tasks:
            if task.stale and (start := time.monotonic()) >= task.due:
                task.do()
                end = time.monotonic()
                task.stale, task.due = False, end + max(task.least_rest, _REST * (end - start))

    def finish(self) -> None:
        self._tables()
        self._report(running=False)
        self._run.files.sync()

    def _tables(self) -> None:
        remove_old_checkpoints(self._run)
        self._run.save_plan(seconds=self._clock.seconds)
        write_table(self._run)

    def _report(self, *, running: bool = True) -> None:
        self._run.files.pull([SECTION_FILE])
        write_journal(self._run)
        write_ablation(self._run)
        write_report(self._run, running=running)
