"""A trial against the time limit, on a clock that only its own work moves."""

import time
from types import SimpleNamespace

import pytest

from qa_models.training import trainer
from qa_models.training import trial as trial_module
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.trial import Trial
from search.execution import worker
from search.execution.worker import TrialWorker
from search.scheduling.budget import Clock
from tests.support import TINY


@pytest.fixture
def until_out_of_time(corpus, tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.time = clock.monotonic = lambda: clock.now
    for module in (trainer, trial_module, worker):
        monkeypatch.setattr(module, "time", clock)

    def train(seconds_of_step, deadline, indispensable=False):
        trial = Trial(TINY.changed({"epochs": 5000, "batch_size": 4}), corpus, tmp_path)
        step = trial.trainer.step

        def timed():
            clock.now += seconds_of_step(trial.trainer.steps)
            return step()

        trial.trainer.step = timed
        told = SimpleNamespace(deadline=deadline, step_seconds=2)
        self = SimpleNamespace(
            _settings=told, _job={"indispensable": indispensable, "evaluate_only": False}
        )
        while not TrialWorker._advance(self, trial):
            pass
        trial.close()
        return trial.progress, clock.now, (tmp_path / CHECKPOINT).exists()

    return train


def test_a_slow_first_step_says_nothing_of_the_speed(until_out_of_time):
    progress, end, kept = until_out_of_time(lambda step: 0.125 if step else 4, deadline=20)
    assert progress.speed == 32
    assert 11 < end < 20
    assert kept


def test_a_trial_that_has_trained_keeps_a_checkpoint_however_late(until_out_of_time):
    progress, _, kept = until_out_of_time(lambda step: 5, deadline=20)
    assert progress.questions
    assert kept


@pytest.mark.parametrize("indispensable", [False, True])
def test_after_the_deadline_only_a_runs_first_model_starts(until_out_of_time, indispensable):
    progress, _, kept = until_out_of_time(lambda step: 1, -1, indispensable)
    assert bool(progress.questions) == kept == indispensable


def test_no_trial_starts_that_could_not_be_evaluated_in_time():
    clock = Clock(limit=3600, origin=time.time() - 3000)
    assert clock.has_time_for_a_trial(evaluation=10)
    assert not clock.has_time_for_a_trial(evaluation=400)
