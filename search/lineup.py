"""Which trial Tune starts next: unfinished ones first, then new ones."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from ray.tune.search import Searcher

from qa_models.config import Config
from search.records import Purpose, Run, TrialRecord
from search.spaces.axes import Options

Job = tuple[Options, Config]


class Lineup:
    """Keeps the records of the trials that a searcher starts. An epoch has so many `questions`.

    While the run is `empty_handed`, its first trial starts even if it is `late`.
    """

    def __init__(
        self,
        run: Run,
        purpose: Purpose,
        questions: int,
        most_trials: int | None,
        may_start: Callable[[], bool],
        slots: Callable[[], float] = lambda: math.inf,
        late: Callable[[], bool] = lambda: False,
        empty_handed: Callable[[], bool] = lambda: False,
    ) -> None:
        self.run, self.purpose, self._questions = run, purpose, questions
        self._may_start, self._slots = may_start, slots
        self._late, self._empty_handed, self._has_started = late, empty_handed, False
        earlier = [record for record in run.trials.values() if record.purpose == purpose]
        self._room = math.inf if most_trials is None else most_trials - len(earlier)
        self.tried = {record.config for record in earlier}
        self.waiting = deque(record.number for record in earlier if not record.settled)
        if purpose == "search":  # beside the first trials, so that no core waits for them
            self.waiting.extendleft(r.number for r in reversed(run.starts) if not r.settled)
        self._running: dict[str, int] = {}  # our numbers, by Tune's trial id

    def suggest(self, trial_id: str, propose: Callable[[], Job | None]) -> Any:
        """What `Searcher.suggest` answers. It waits for running trials, which may need a retry."""
        indispensable = not self._has_started and self._empty_handed()
        if not self._may_start() or (self._late() and not indispensable):
            return Searcher.FINISHED
        if len(self._running) >= self._slots():
            return None
        if self.waiting:
            number = self.waiting.popleft()
            self.run.update(number, status="running", error=None)
        elif self._room > 0 and (job := propose()):
            number = self._begin(*job)
        else:
            self._room = 0
            return None if self._running else Searcher.FINISHED
        self._running[trial_id], record = number, self.run.trials[number]
        self._has_started |= record.purpose != "start"
        return {
            "number": number,
            "config": record.config.model_dump_json(),
            "as_it_came": record.purpose == "start",
            "deaths": record.deaths,
            "indispensable": indispensable,
            "evaluation_seconds": self._evaluation_seconds(record),
        }

    def ended(self, trial_id: str) -> TrialRecord:
        return self.run.trials[self._running.pop(trial_id)]

    def _evaluation_seconds(self, record: TrialRecord) -> float:
        """A finalist's, going by its short trial, so that it keeps the right time in hand."""
        earlier = self.run.searched if record.purpose == "final" else []
        alike = (r for r in earlier if r.options.items() <= record.options.items())
        return max((r.progress.evaluation_seconds for r in alike), default=0)

    def _begin(self, options: Options, config: Config) -> int:
        number = self.run.add(self.purpose, options, config, config.budget(self._questions))
        self.tried.add(config)
        self._room -= 1
        return number


class InTurn(Searcher):
    """Takes the next job whenever there is room for one."""

    def __init__(self, lineup: Lineup, jobs: Iterator[Job]) -> None:
        super().__init__()
        self._lineup, self._jobs = lineup, jobs

    def suggest(self, trial_id: str) -> Any:
        return self._lineup.suggest(trial_id, lambda: next(self._jobs, None))

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        self._lineup.ended(trial_id)

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshot is never read: the records are enough."""


class InOrder(InTurn):
    """Every job once, whatever the others scored."""

    def __init__(self, lineup: Lineup, jobs: Iterable[Job]) -> None:
        wanted = {config: (options, config) for options, config in jobs}
        super().__init__(lineup, (job for key, job in wanted.items() if key not in lineup.tried))
        lineup.waiting = deque(n for n in lineup.waiting if lineup.run.trials[n].config in wanted)
