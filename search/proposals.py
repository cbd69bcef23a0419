"""Optuna as Tune's searcher, with a study that is rebuilt from our records and never repeats."""

import random
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import optuna
from optuna.trial import TrialState
from ray.tune.search import Searcher

from qa_models.config.equivalence import essence
from search.lineup import Job, Lineup
from search.spaces.axes import Options
from search.spaces.searched import Space
from search.study import suggested, told, verdict

RANDOM_TRIALS = 4  # before TPE takes over; Optuna's ten would be most of a small search


class Proposer(Searcher):
    """Unfinished trials first, then the known-good cells, then what TPE proposes, until `enough`.

    Not Tune's OptunaSearch, which tells a stopped trial as complete and repeats itself.
    """

    def __init__(
        self, lineup: Lineup, space: Space, enough: Callable[[], bool] = lambda: False
    ) -> None:
        super().__init__()
        self._lineup, self._space, run = lineup, space, lineup.run
        self._enough = enough
        seed = (run.plan.seed + len(run.trials)) % 2**32
        self._random = random.Random(seed)
        self._known_good = iter(space.known_good())
        self._tried: set[Hashable] = {essence(config, space.profile) for config in lineup.tried}
        self._asked: dict[str, optuna.Trial] = {}  # by Tune's trial id
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS,
            multivariate=True,
            group=True,  # some options exist only beside others
            seed=seed,
        )
        self.study = optuna.create_study(sampler=sampler, direction="maximize")
        self.study.add_trials(told(record, space) for record in run.searched if record.settled)

    def suggest(self, trial_id: str) -> Any:
        config = self._lineup.suggest(trial_id, partial(self._new_job, trial_id))
        if isinstance(config, dict) and trial_id not in self._asked and not config["as_it_came"]:
            # So that TPE knows it to be running, and looks elsewhere.
            self.study.enqueue_trial(self._lineup.run.trials[config["number"]].options)
            self._ask(trial_id)
        return config

    def _new_job(self, trial_id: str) -> Job | None:
        if self._enough():
            return None
        cell = next(filter(self._is_new, self._known_good), None)
        if cell is None:
            cell = self._ask(trial_id)
            if not (self._space.makes_sense(cell) and self._is_new(cell)):
                self.study.tell(self._asked.pop(trial_id), state=TrialState.FAIL)
                cell = next(filter(self._is_new, self._space.near(cell, self._random)), None)
        if cell is None:
            return None
        self._tried.add(self._space.essence(cell))
        return cell, self._space.config(cell)

    def _is_new(self, cell: Options) -> bool:
        return self._space.essence(cell) not in self._tried

    def _ask(self, trial_id: str) -> Options:
        trial = self._asked[trial_id] = self.study.ask()
        return self._space.draw(partial(suggested, trial))

    def on_trial_complete(
        self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False
    ) -> None:
        """Optuna hears of a trial once, when it ends."""
        record, trial = self._lineup.ended(trial_id), self._asked.pop(trial_id, None)
        if trial is None:  # a start, which was no proposal
            return
        if not record.settled:
            self.study.tell(trial, state=TrialState.FAIL)
            return
        questions, score = verdict(record)
        trial.report(score, questions)
        if record.status == "completed":
            self.study.tell(trial, score)
        else:
            self.study.tell(trial, state=TrialState.PRUNED)

    def save(self, checkpoint_path: str) -> None:
        """Tune's snapshot is never read: the records are enough."""
