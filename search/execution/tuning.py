"""A run as a Tune experiment. Each stretch of training that the policy asks for is a Tune trial."""

import os
import time
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.search import Searcher

from qa_models.console import say
from search.execution.compute.resources import Compute
from search.execution.supervisor import Supervisor
from search.execution.worker import STEP_SECONDS, Orders, Setting, TrialWorker
from search.runs.plan import Confirmation
from search.scheduling.budget import Situation
from search.scheduling.policy import Job, next_step

REPORTS_A_SECOND = 20  # from all trials together; on a large cluster, each reports less often
_PATIENCE = 5  # seconds before the policy is asked again, if no stretch has ended meanwhile


class PolicySearcher(Searcher):
    """Records each job that the policy gives, and hands it to Tune."""

    def __init__(self, supervisor: Supervisor, compute: Compute) -> None:
        super().__init__()
        self._supervisor, self._run, self._compute = supervisor, supervisor.run, compute
        self._running: set[str] = set()  # Tune's trial ids
        self._due = 0.0

    def suggest(self, trial_id: str) -> Any:
        """None makes Tune wait, as it must for running trials, on which the rest may depend."""
        supervisor = self._supervisor
        if supervisor.interrupt.reason:
            return Searcher.FINISHED
        if time.monotonic() < self._due or len(self._running) >= (now := supervisor.now()).slots:
            return None
        while isinstance(step := next_step(self._run, now), Confirmation):
            self._run.save_plan(confirmation=step)
            say(f"Confirming trial {step.winner} and each change of it, on {step.seeds} seeds.")
        if step is None:
            self._due = time.monotonic() + _PATIENCE
            return None if self._running else Searcher.FINISHED
        if step.purpose == "final" and not self._run.finalists:
            say("Training finalists.")
        self._running.add(trial_id)
        orders = self._orders(step, now)
        return {"number": orders.number, "orders": orders.model_dump_json()}

    def _orders(self, job: Job, now: Situation) -> Orders:
        if (number := job.number) is None:
            budget = job.config.budget(now.train)
            number = self._run.add(job.purpose, job.options, job.config, budget)
        else:
            self._run.update(number, status="running", error=None)
        return Orders(
            number=number,
            config=job.config,
            allocation=self._compute.allocation,
            evaluate_only=job.purpose == "start",
            milestones={rung.questions: rung.sample for rung in job.rungs},
            pause_at=job.pause_at,
            sample=job.sample,
            deadline=job.deadline and self._supervisor.clock.origin + job.deadline,
            follows_clock=job.follows_clock,
            indispensable=job.indispensable,
            evaluation_seconds=job.evaluation_seconds,
            deaths=self._run.trials[number].deaths,
            step_seconds=max(STEP_SECONDS, now.slots / REPORTS_A_SECOND),
        )

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        self._running.remove(trial_id)
        self._due = 0

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshot is never read: the records are enough."""


def run_trials(supervisor: Supervisor, setting: Setting, compute: Compute, scratch: Path) -> None:
    """Until the policy has no more, or the supervisor's interrupt ends them."""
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
        config={"setting": setting.model_dump_json()},
        search_alg=PolicySearcher(supervisor, compute),
        num_samples=-1,
        reuse_actors=True,
        stop=supervisor.interrupt,
        callbacks=[supervisor],
        raise_on_failed_trial=False,
        storage_path=str(scratch / "tune"),
        verbose=0,
    )
