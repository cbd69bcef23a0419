"""Which trial Tune starts next: unfinished ones first, then new ones."""

from collections.abc import Callable, Iterable
from typing import Any

from ray.tune.search import Searcher

from qa_models.progress import Progress
from search.records import Run, TrialRecord
from search.spaces import Options


class Lineup:
    """Keeps the records of the trials that a searcher starts."""

    def __init__(
        self,
        run: Run,
        cells: Iterable[Options],
        budget: int,
        most_trials: int | None,
        may_start: Callable[[], bool],
    ) -> None:
        self.run, self._budget = run, budget
        self._most_trials, self._may_start = most_trials, may_start
        self.unfinished = [record for record in run.trials.values() if not record.settled]
        tried = [record.options for record in run.trials.values()]
        self.untried = [cell for cell in cells if cell not in tried]

    @property
    def over(self) -> bool:
        room = self._most_trials is None or len(self.run.trials) < self._most_trials
        return not self._may_start() or not (self.unfinished or (room and self.untried))

    def resume(self) -> dict[str, Any]:
        """Tune's `config` for the first unfinished trial."""
        number = self.unfinished.pop(0).number
        self.run.update(number, status="running", error=None)
        return self._for_tune(number)

    def begin(self, cell: Options) -> dict[str, Any]:
        """Tune's `config` for a new trial."""
        self.untried.remove(cell)
        number = max(self.run.trials, default=0) + 1
        self.run.record(
            TrialRecord(
                number=number,
                options=cell,
                config=self.run.space.config(cell),
                status="running",
                progress=Progress(budget=self._budget),
            )
        )
        return self._for_tune(number)

    def _for_tune(self, number: int) -> dict[str, Any]:
        return {"number": number, "folder": str(self.run.trial_folder(number).absolute())}


class InOrder(Searcher):
    """Every cell once, whatever the others scored."""

    def __init__(self, lineup: Lineup) -> None:
        super().__init__()
        self._lineup = lineup

    def suggest(self, trial_id: str) -> Any:
        lineup = self._lineup
        if lineup.over:
            return self.FINISHED
        return lineup.resume() if lineup.unfinished else lineup.begin(lineup.untried[0])

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """The supervisor has recorded it."""

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshot is never read: the records are enough."""
