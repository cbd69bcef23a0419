"""Everything that is derived from the records, kept current at a bounded cost."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from search.ablation.tables import write_ablation
from search.clock import Clock
from search.pruning import prune
from search.records import ENSEMBLE, SECTION, Run
from search.report.page import write_report
from search.study import export
from search.table import write_table

# Each task grows with the run, so it rests this many times as long as it took.
_REST = 100


@dataclass
class _Task:
    do: Callable[[], None]
    least_rest: float
    due: float = 0
    stale: bool = True


class Publisher:
    def __init__(self, run: Run, clock: Clock) -> None:
        self._run, self._clock = run, clock
        self._tasks = [_Task(self._tables, least_rest=0), _Task(self._report, least_rest=30)]

    def changed(self) -> None:
        for task in self._tasks:
            task.stale = True

    def publish_what_is_due(self) -> None:
        for task in self._tasks:
            if task.stale and (start := time.monotonic()) >= task.due:
                task.do()
                end = time.monotonic()
                task.stale, task.due = False, end + max(task.least_rest, _REST * (end - start))

    def publish_last(self) -> None:
        self._tables()
        self._report(running=False)
        self._run.mirror.sync()

    def _tables(self) -> None:
        prune(self._run)
        self._run.replan(seconds=self._clock.seconds)
        write_table(self._run)

    def _report(self, *, running: bool = True) -> None:
        self._run.mirror.fetch(self._run.folder / ENSEMBLE / SECTION)
        export(self._run)
        write_ablation(self._run)
        write_report(self._run, running=running)
