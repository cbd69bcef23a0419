"""Tune's ASHA, with rungs that are rebuilt from our records."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any, cast

from ray.tune.experiment import Trial
from ray.tune.schedulers import ASHAScheduler

from qa_models.training.progress import Progress
from search.records import TrialRecord
from search.rungs import REDUCTION, at_rung
from search.worker import Report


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
            # Every rung, whatever the verdict would be now: they arrived in another order.
            list(self._verdicts(record.number, record.progress))

    def survives(self, number: int, progress: Progress) -> bool:
        return self.STOP not in self._verdicts(number, progress)

    def _verdicts(self, number: int, progress: Progress) -> Iterator[str]:
        """Enter a trial at each rung that it has reached. ASHA judges it once at each."""
        trial = cast(Trial, SimpleNamespace(trial_id=number))
        controller = cast(Any, None)
        super().on_trial_add(controller, trial)
        for rung in self._milestones:
            if reached := at_rung(progress, rung):
                result = {"questions": rung, "score": reached.score}
                yield super().on_trial_result(controller, trial, result)

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        survives = self.survives(trial.config["number"], Report.of(result).progress)
        return self.CONTINUE if survives else self.STOP
