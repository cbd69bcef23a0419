"""Tune's OptunaSearch, with a study that is rebuilt from our records and never repeats a cell."""

import random
from typing import Any

import optuna
from optuna.trial import FixedTrial, FrozenTrial, TrialState, create_trial
from ray.tune.search.optuna import OptunaSearch

from search.lineup import Lineup
from search.records import TrialRecord
from search.spaces import Options, Space

RANDOM_TRIALS = 4  # before TPE takes over; Optuna's ten would be most of a small search


class Proposer(OptunaSearch):
    """Unfinished trials first, then the base recipe, then what TPE proposes."""

    def __init__(self, lineup: Lineup, space: Space) -> None:
        self._lineup, run = lineup, lineup.run
        self._random = random.Random(run.plan.seed)
        self._numbers: dict[str, int] = {}  # by Tune's trial id

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        storage = optuna.storages.InMemoryStorage()
        self.study = optuna.create_study(storage=storage, study_name="search", direction="maximize")
        self.study.add_trials(_frozen(r, space) for r in run.trials.values() if r.settled)
        for record in lineup.unfinished:
            self.study.enqueue_trial(record.options)
        if space.base_cell() in lineup.untried:
            self.study.enqueue_trial(space.base_cell())
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS,
            multivariate=True,
            group=True,  # the kernel size exists only beside a convolution
            seed=(run.plan.seed + len(run.trials)) % 2**32,
        )
        super().__init__(
            space.choose, "score", "max", sampler=sampler, study_name="search", storage=storage
        )

    def suggest(self, trial_id: str) -> Any:
        lineup = self._lineup
        if lineup.over:
            return self.FINISHED
        if lineup.unfinished:
            self._ask(trial_id)  # its enqueued options, which Optuna now knows to be running
            config = lineup.resume()
        else:
            config = lineup.begin(self._untried_cell(trial_id))
        self._numbers[trial_id] = config["number"]
        return config

    def _ask(self, trial_id: str) -> Options:
        return dict(super().suggest(trial_id) or {})

    def _untried_cell(self, trial_id: str) -> Options:
        proposal, untried = self._ask(trial_id), self._lineup.untried
        if proposal not in untried:
            # A repeat, or options that do not fit together. Take the nearest new cell instead.
            self.study.tell(self._ot_trials.pop(trial_id).number, state=TrialState.FAIL)
            self._random.shuffle(untried)
            self.study.enqueue_trial(
                min(untried, key=lambda cell: len(cell.items() ^ proposal.items()))
            )
            proposal = self._ask(trial_id)
        return proposal

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        """Optuna hears of a trial once, when it ends."""

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        record = self._lineup.run.trials[self._numbers[trial_id]]
        if error or not record.settled:
            super().on_trial_complete(trial_id, error=True)
            return
        questions, score = _verdict(record)
        super().on_trial_result(trial_id, {"score": score, "training_iteration": questions})
        # Without a final score the trial is told as pruned.
        super().on_trial_complete(
            trial_id, {"score": score} if record.status == "completed" else None
        )

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshot is never read: the records are enough."""


def _verdict(record: TrialRecord) -> tuple[int, float]:
    """How far a settled trial got, and its score.

    TPE ranks completed trials first, then pruned ones by how far they got and their score. So a
    diverged trial is told as pruned at the very start, which ranks it last.
    """
    best = record.progress.best
    if record.status == "diverged" or best is None:
        return 0, 0.0
    return record.progress.evaluations[-1].questions, best.score


def _frozen(record: TrialRecord, space: Space) -> FrozenTrial:
    replay = FixedTrial(record.options)
    space.choose(replay)
    questions, score = _verdict(record)
    return create_trial(
        state=TrialState.COMPLETE if record.status == "completed" else TrialState.PRUNED,
        value=score,
        intermediate_values={questions: score},
        params=replay.params,
        distributions=replay.distributions,
    )
