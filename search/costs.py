"""What training costs on this machine, and how long trials may be to fit `--time`."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from qa_models.config import Config
from qa_models.data.corpus import Corpus
from qa_models.evaluation.inference import predict
from qa_models.models.start import StartFile
from qa_models.training.trainer import Trainer
from search.ablation.design import one_factor_changes
from search.limits import Limits
from search.plan import Request
from search.rungs import dev_sample, rungs_for
from search.spaces.compared import Recipes
from search.spaces.searched import Space

# Of a phase's time, for the trials that it must finish: their training, and with evaluations.
# Longer trials score higher; shorter ones leave time for slower variants and later arrivals.
TRAINING_SHARE, WORK_SHARE = 0.6, 0.7
SEARCH_SHARE = 0.5  # of --time, if --confirm follows
EXPLORATION_SHARE = 0.1  # of --time and of the epochs, if finalists follow
_WARMUP_SECONDS, _TIMED_SECONDS, _TIMED_QUESTIONS = 3, 4, 256


@dataclass(frozen=True)
class Cost:
    """In seconds."""

    epoch: float
    evaluation: float
    sampled: float = 1  # the share of that which an evaluation at a rung takes

    def of(self, epochs: float, rungs: int = 0) -> float:
        return epochs * self.epoch + (math.ceil(epochs) + rungs * self.sampled) * self.evaluation

    def screened(self) -> Cost:
        """If every evaluation is like a rung's."""
        return Cost(self.epoch, self.sampled * self.evaluation)


def measure_cost(config: Config, corpus: Corpus, start: StartFile | None) -> Cost:
    """Without the first steps and the first prediction, which set up kernels and memory."""
    endless = config.fitted_to(corpus.profile).changed({"epochs": 10_000, "pretraining": "none"})
    trainer = Trainer(endless, corpus, start)

    def speed_over(seconds: float) -> float:
        begun, seen = trainer.clock(), trainer.seen
        while trainer.clock() < begun + seconds and trainer.seen < trainer.budget:
            trainer.step().item()
        return (trainer.seen - seen) / (trainer.clock() - begun)

    speed = max(speed_over(_WARMUP_SECONDS), speed_over(_TIMED_SECONDS))
    dev, size = corpus.dev, min(_TIMED_QUESTIONS, math.ceil(_WARMUP_SECONDS * speed))
    inputs = corpus.inputs("dev")
    predict(trainer.average, inputs.only(np.array([dev.context_lengths.argmin()])))
    sample, begun = inputs.only(dev.sample(size)), time.monotonic()
    predict(trainer.average, sample)
    share = float(sample.split.context_lengths.sum() / dev.context_lengths.sum())
    sampled = (dev_sample(config, 0, len(dev)) or len(dev)) / len(dev)
    return Cost(len(corpus.train) / speed, (time.monotonic() - begun) / share, sampled)


@dataclass(frozen=True)
class Workload:
    """The trials that must finish their schedule, by what each costs."""

    search: list[Cost]  # the first known-good cell, or every recipe for every seed
    confirm: list[Cost]  # as if that cell were to win
    rungs: int
    whole: Cost  # of the first, with evaluations on all of dev

    @classmethod
    def measured(
        cls,
        space: Space | Recipes,
        limits: Limits,
        measure: Callable[[list[Config]], list[Cost]],
        *,
        screened: bool = False,
    ) -> Workload:
        if isinstance(space, Recipes):
            costs = measure(space.configs())
            return cls((limits.seeds * costs)[: limits.trials], [], 0, costs[0])
        cells = space.known_good()[:1]
        if cells and limits.confirm:
            cells += [cell for _, cell in one_factor_changes(space, cells[0])]
        costs = measure([space.config(cell) for cell in cells] or [space.base])
        first = costs[0].screened() if screened else costs[0]
        return cls([first], limits.confirm * costs, len(rungs_for(space, 10**6)), costs[0])

    def longest_epochs(self, most: float, seconds: float, slots: int) -> float:
        """Up to `most`, to two digits."""
        share = SEARCH_SHARE if self.confirm else 1
        phases = [(self.search, self.rungs, share), (self.confirm, 0, 1 - share)]

        def fits(epochs: float) -> bool:
            for costs, rungs, part in phases:
                training = wall_seconds([epochs * cost.epoch for cost in costs], slots)
                in_all = wall_seconds([cost.of(epochs, rungs) for cost in costs], slots)
                if max(training / TRAINING_SHARE, in_all / WORK_SHARE) > part * seconds:
                    return False
            return True

        epochs, first = most, self.search[0]
        # However long an evaluation takes, some training has to go with it.
        while not fits(epochs) and epochs * first.epoch > max(seconds / 100, first.evaluation / 10):
            epochs = float(f"{0.93 * epochs:.2g}")
        return epochs


def search_budget(request: Request, limits: Limits) -> tuple[float, float | None]:
    """The most epochs of a new search's trials, and the seconds to shorten them to, if any."""
    epochs, seconds = request.requested.epochs, limits.seconds
    if request.definition.finalists:
        return float(f"{EXPLORATION_SHARE * epochs:.3g}"), seconds and EXPLORATION_SHARE * seconds
    return epochs, seconds if limits.fit_epochs else None


def wall_seconds(trials: Sequence[float], slots: int) -> float:
    """If each starts in turn on the first slot to come free."""
    ends = [0.0] * slots
    for seconds in trials:
        ends[ends.index(min(ends))] += seconds
    return max(ends)
