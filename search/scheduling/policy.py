"""What one phase of a run trains next, and when it stops a trial."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, Self

from qa_models.config import Config
from qa_models.training.progress import Progress
from search.runs.records import Purpose, Run, TrialRecord
from search.scheduling.budget import Clock
from search.scheduling.halving import Halving
from search.spaces.axes import Options


class Job(NamedTuple):
    """A trial that is yet to be recorded."""

    options: Options
    config: Config


class Policy:
    """Unfinished trials first, then the `jobs`, until the phase has `most` trials or time is up.

    It reads the run's records and changes none, so it can be replayed on recorded curves.
    """

    def __init__(
        self,
        run: Run,
        purpose: Purpose,
        jobs: Iterable[Job],
        clock: Clock,
        most: int | None = None,
        rungs: Sequence[int] = (),
    ) -> None:
        self.purpose, self.clock, self.rungs = purpose, clock, list(rungs)
        self._run, earlier = run, run.for_purpose(purpose)
        self._jobs = islice(jobs, None if most is None else max(0, most - len(earlier)))
        self._halving = Halving(rungs, earlier)
        starts = run.starts if purpose == "search" else []  # so that no core waits for them
        self._waiting = deque(record.number for record in starts + earlier if not record.finished)
        self._has_started = False

    @classmethod
    def for_each(
        cls, run: Run, purpose: Purpose, jobs: Iterable[Job], clock: Clock, most: int | None = None
    ) -> Self:
        """Every job once, whatever the others score, and no earlier trial that is not one."""
        wanted, tried = (
            {job.config: job for job in jobs},
            {r.config for r in run.for_purpose(purpose)},
        )
        policy = cls(
            run, purpose, [j for j in wanted.values() if j.config not in tried], clock, most
        )
        policy._waiting = deque(n for n in policy._waiting if run.trials[n].config in wanted)
        return policy

    def next_trial(self) -> TrialRecord | Job | None:
        """One to go on with, or a new one. After None, only `retry` can bring another."""
        chosen = (
            self._run.trials[self._waiting.popleft()] if self._waiting else next(self._jobs, None)
        )
        self._has_started |= isinstance(chosen, Job) or bool(chosen and chosen.purpose != "start")
        return chosen

    def retry(self, number: int) -> None:
        self._waiting.append(number)

    def continues(self, number: int, progress: Progress) -> bool:
        """Whether a running trial that has come so far goes on."""
        return self._halving.survives(number, progress)

    @property
    def is_short_search(self) -> bool:
        """Whether it only finds finalists, for which it needs scores and no checkpoint."""
        return self.purpose == "search" and self._run.plan.definition.finalists > 0

    @property
    def needs_a_trial(self) -> bool:
        """Whether the next must train however late it is, or the run would end with nothing."""
        if self._has_started:
            return False
        if self.is_short_search:
            return not any(record.progress.best for record in self._run.searched)
        return not self._run.has_trained

    @property
    def is_out_of_time(self) -> bool:
        if self.clock.limit is None or self.needs_a_trial:
            return False
        alike = (record.progress for record in self._run.for_purpose(self.purpose))
        known = (progress.evaluation_seconds for progress in alike if progress.has_checkpoint)
        return not self.clock.has_time_for_a_trial(min(known, default=0))

    def evaluation_seconds(self, record: TrialRecord) -> float:
        """A finalist's, going by its short trial, so that it keeps the right time in hand."""
        earlier = self._run.searched if record.purpose == "final" else []
        alike = (r for r in earlier if r.options.items() <= record.options.items())
        return max((r.progress.evaluation_seconds for r in alike), default=0)
