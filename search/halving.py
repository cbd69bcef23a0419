"""Tune's ASHA, with rungs that are rebuilt from our records."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, cast

from ray.tune.experiment import Trial
from ray.tune.schedulers import ASHAScheduler

from qa_models.config import Config
from qa_models.progress import Progress
from search.records import TrialRecord
from search.worker import Report

REDUCTION = 3
FIRST_RUNG_SHARE = 1 / 18  # so the rungs are at 1/18, 1/6 and 1/2 of the budget


def rungs_for(config: Config, budget: int) -> list[int]:
    """In training questions. A trial that pretrains has time to learn the task before the first."""
    rung = max(1, int(budget * max(FIRST_RUNG_SHARE, 2 * config.pretraining_share)))
    rungs = []
    while rung < budget:
        rungs.append(rung)
        rung *= REDUCTION
    return rungs


class Halving(ASHAScheduler):
    """Knows trials by our numbers, so a resumed trial keeps its place at the rungs it passed."""

    def __init__(self, rungs: list[int], budget: int, earlier: Iterable[TrialRecord]) -> None:
        super().__init__(
            time_attr="questions",
            metric="score",
            mode="max",
            max_t=budget,
            grace_period=min(rungs, default=budget),
            reduction_factor=REDUCTION,
            stop_last_trials=False,
        )
        self._milestones = rungs
        for record in earlier:
            self.survives(record.number, record.progress)

    def survives(self, number: int, progress: Progress) -> bool:
        """Enter a trial at each rung that it has reached. ASHA judges it once at each."""
        trial = cast(Trial, SimpleNamespace(trial_id=number))
        controller = cast(Any, None)
        super().on_trial_add(controller, trial)
        for rung in self._milestones:
            reached = next((e for e in progress.evaluations if e.questions >= rung), None)
            if reached is None:
                break
            result = {"questions": rung, "score": reached.score}
            if super().on_trial_result(controller, trial, result) == self.STOP:
                return False
        return True

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        survives = self.survives(trial.config["number"], Report.of(result).progress)
        return self.CONTINUE if survives else self.STOP
