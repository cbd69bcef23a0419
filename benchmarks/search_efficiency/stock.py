"""The searches to compare with. Ray's and Optuna's are those libraries' own classes."""

import search.execution.compute.local_ray  # noqa: F401  # isort: skip  (it must come before Ray)

import math
from abc import abstractmethod
from types import SimpleNamespace
from typing import Any, cast

import optuna
from ray.tune.schedulers import ASHAScheduler
from ray.tune.search.optuna import OptunaSearch

from benchmarks.search_efficiency.replay import Method, Stretch
from benchmarks.search_efficiency.tasks import Task
from search.scheduling.sampler import distribution_of

REDUCTION, PARTS = 3, 27  # rungs are at 1, 3 and 9 parts of the budget
_WORST = -1e300


class Random(Method):
    """Every trial to its end, with one evaluation."""

    def ask(self) -> Stretch | None:
        return Stretch(None, self.take(), 0, len(self.task.questions)) if self.has_rows else None

    def tell(self, stretch: Stretch, score: float) -> None:
        """It learns nothing."""


class _WithRungs(Method):
    def __init__(self, task: Task, workers: int, seed: int) -> None:
        super().__init__(task, workers, seed)
        rungs = (REDUCTION**n for n in range(round(math.log(PARTS, REDUCTION)) + 1))
        # By step. Of rungs that fall on one, the highest counts.
        self.parts = {task.step_of(task.questions[-1] * n / PARTS): n for n in rungs}
        self.steps = list(self.parts)
        self.distributions = {name: distribution_of(a) for name, a in task.space.axes.items()}

    def following(self, stretch: Stretch) -> Stretch:
        step = self.steps[self.steps.index(stretch.step) + 1]
        return stretch._replace(done=stretch.step, step=step)


class _Stopping(_WithRungs):
    """A trial keeps its worker until it ends or is stopped."""

    going_on: Stretch | None = None

    @abstractmethod
    def begin(self) -> tuple[Any, dict[str, Any]]:
        """A new trial, and its proposal."""

    @abstractmethod
    def goes_on(self, trial: Any, parts: int, score: float) -> bool: ...

    def ask(self) -> Stretch | None:
        stretch, self.going_on = self.going_on, None
        if stretch or not self.has_rows:
            return stretch
        trial, point = self.begin()
        return Stretch(trial, self.take(point), 0, self.steps[0])

    def tell(self, stretch: Stretch, score: float) -> None:
        # Both libraries mishandle NaN, so a careful user reports a finite worst score.
        if self.goes_on(
            stretch.trial, self.parts[stretch.step], _WORST if math.isnan(score) else score
        ):
            self.going_on = self.following(stretch)


class RaysAsha(_Stopping):
    def __init__(self, task: Task, workers: int, seed: int) -> None:
        super().__init__(task, workers, seed)
        self._searcher = OptunaSearch(self.distributions, "score", "max", seed=seed)
        first = self.parts[self.steps[0]]
        self._asha = ASHAScheduler("parts", "score", "max", PARTS, first, REDUCTION)

    def begin(self) -> tuple[Any, dict[str, Any]]:
        trial = cast(Any, SimpleNamespace(trial_id=str(len(self._used))))
        self._asha.on_trial_add(cast(Any, None), trial)
        return trial, self._searcher.suggest(trial.trial_id) or {}

    def goes_on(self, trial: Any, parts: int, score: float) -> bool:
        result = {"parts": parts, "training_iteration": parts, "score": score}
        decision = self._asha.on_trial_result(cast(Any, None), trial, result)
        if decision == self._asha.STOP or score == _WORST:
            self._searcher.on_trial_complete(trial.trial_id, result)
            return False
        self._searcher.on_trial_result(trial.trial_id, result)
        return True


class OptunasHyperband(_Stopping):
    def __init__(self, task: Task, workers: int, seed: int) -> None:
        super().__init__(task, workers, seed)
        self._study = optuna.create_study(
            study_name=str(seed),  # it decides each trial's bracket
            direction="maximize",
            sampler=optuna.samplers.TPESampler(seed=seed),
            pruner=optuna.pruners.HyperbandPruner(self.parts[self.steps[0]], PARTS, REDUCTION),
        )

    def begin(self) -> tuple[Any, dict[str, Any]]:
        trial = self._study.ask(self.distributions)
        return trial, trial.params

    def goes_on(self, trial: Any, parts: int, score: float) -> bool:
        trial.report(score, parts)
        if parts == PARTS:
            self._study.tell(trial, score)
        elif score == _WORST or trial.should_prune():
            self._study.tell(trial, state=optuna.trial.TrialState.PRUNED)
        else:
            return True
        return False


class PromotingAsha(_WithRungs):
    """As Li et al. (2020) give it, with random proposals."""

    def __init__(self, task: Task, workers: int, seed: int) -> None:
        super().__init__(task, workers, seed)
        self._arrived: dict[int, list[tuple[float, Stretch]]] = {step: [] for step in self.steps}
        self._promoted: set[Stretch] = set()

    def ask(self) -> Stretch | None:
        for step in reversed(self.steps[:-1]):
            ranked = sorted(self._arrived[step], key=lambda arrival: -arrival[0])
            for score, stretch in ranked[: len(ranked) // REDUCTION]:
                if stretch not in self._promoted and score > _WORST:
                    self._promoted.add(stretch)
                    return self.following(stretch)
        return Stretch(None, self.take(), 0, self.steps[0]) if self.has_rows else None

    def tell(self, stretch: Stretch, score: float) -> None:
        self._arrived[stretch.step].append((_WORST if math.isnan(score) else score, stretch))
