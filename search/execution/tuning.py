"""One phase of a run as a Tune experiment, whose searcher and scheduler ask the policy."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from search.execution.compute.resources import Compute
from search.execution.interrupt import Interrupt
from search.execution.supervisor import Supervisor
from search.execution.worker import PhaseSettings, Report, TrialWorker
from search.runs.records import Run
from search.scheduling.policy import Job, Policy


class PolicySearcher(Searcher):
    """Records each trial that the policy starts. An epoch has so many `questions`."""

    def __init__(
        self,
        run: Run,
        policy: Policy,
        questions: int,
        slots: Callable[[], int],
        interrupt: Interrupt,
    ) -> None:
        super().__init__()
        self._run, self._policy, self._questions = run, policy, questions
        self._slots, self._interrupt = slots, interrupt
        self._running: set[str] = set()  # Tune's trial ids

    def suggest(self, trial_id: str) -> Any:
        """None makes Tune wait, as it must for running trials, which may need a retry."""
        run, policy = self._run, self._policy
        if self._interrupt.reason or policy.is_out_of_time:
            return Searcher.FINISHED
        if len(self._running) >= self._slots():
            return None
        indispensable = policy.needs_a_trial
        if (chosen := policy.next_trial()) is None:
            return None if self._running else Searcher.FINISHED
        if isinstance(chosen, Job):
            number = run.add(policy.purpose, *chosen, chosen.config.budget(self._questions))
        else:
            run.update(number := chosen.number, status="running", error=None)
        self._running.add(trial_id)
        record = run.trials[number]
        return {
            "number": number,
            "config": record.config.model_dump_json(),
            "evaluate_only": record.purpose == "start",
            "deaths": record.deaths,
            "indispensable": indispensable,
            "evaluation_seconds": policy.evaluation_seconds(record),
        }

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        self._running.remove(trial_id)

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshot is never read: the records are enough."""


class PolicyScheduler(FIFOScheduler):
    def __init__(self, policy: Policy) -> None:
        super().__init__()
        self._policy = policy

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        continues = self._policy.continues(trial.config["number"], Report.of(result).progress)
        return self.CONTINUE if continues else self.STOP


def run_trials(
    supervisor: Supervisor, settings: PhaseSettings, compute: Compute, questions: int, scratch: Path
) -> None:
    """Until the supervisor's policy has no more, or its interrupt ends them."""
    run, policy, interrupt = supervisor.run, supervisor.policy, supervisor.interrupt
    interrupt.overdue = False
    os.environ.update(
        RAY_AIR_NEW_OUTPUT="0",  # the new output prints a banner even at verbose=0
        TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1",
        TUNE_DISABLE_SIGINT_HANDLER="1",
        TUNE_DISABLE_STRICT_METRIC_CHECKING="1",
        TUNE_GLOBAL_CHECKPOINT_S=str(10**9),  # a snapshot of every trial, which we never read
        TUNE_MAX_PENDING_TRIALS_PG=str(10**6),  # the searcher follows the cluster's size
    )
    # Not Tuner, which pickles its arguments for a restore that we never ask for.
    tune.run(
        TrialWorker,
        config={"settings": settings.model_dump_json()},
        resources_per_trial=tune.PlacementGroupFactory([compute.allocation.bundle]),
        search_alg=PolicySearcher(run, policy, questions, compute.slots, interrupt),
        scheduler=PolicyScheduler(policy),
        num_samples=-1,
        reuse_actors=True,
        stop=interrupt,
        callbacks=[supervisor],
        raise_on_failed_trial=False,
        storage_path=str(scratch / "tune"),
        verbose=0,
    )
    run.mark_interrupted()
