"""A trial against the time limit, on a clock that only its own work moves."""

from types import SimpleNamespace

import numpy as np
import pytest

from qa_models.training import trainer
from qa_models.training import trial as trial_module
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.trial import Trial
from search.execution import worker
from search.execution.worker import Orders
from tests.support import TINY


@pytest.fixture
def stretch(corpus, tmp_path, monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.time = clock.monotonic = lambda: clock.now
    for module in (trainer, trial_module, worker):
        monkeypatch.setattr(module, "time", clock)

    def train(seconds_of_step, epochs=5000, **told):
        config = TINY.changed(
            {"epochs": epochs, "batch_size": 4, "decay_share": 1, "warmup_steps": 0}
        )
        orders = Orders(number=1, config=config, **told)
        trial, rates = Trial(config, corpus, tmp_path, orders.milestones), []
        step = trial.trainer.step

        def timed():
            clock.now += seconds_of_step(trial.trainer.steps)
            rates.append(trial.trainer.rate)
            return step()

        trial.trainer.step = timed
        while (status := worker.advance(trial, orders)) == "running":
            pass
        trial.close()
        kept = (tmp_path / CHECKPOINT).exists()
        return SimpleNamespace(
            status=status, progress=trial.progress, end=clock.now, kept=kept, rates=rates
        )

    return train


def test_a_slow_first_step_says_nothing_of_the_speed(stretch):
    done = stretch(lambda step: 0.125 if step else 4, deadline=20)
    assert done.progress.speed == 32
    assert 11 < done.end < 20
    assert done.kept


def test_a_trial_that_has_trained_keeps_a_checkpoint_however_late(stretch):
    done = stretch(lambda step: 5, deadline=20)
    assert done.status == "interrupted"
    assert done.progress.questions
    assert done.kept


@pytest.mark.parametrize("indispensable", [False, True])
def test_after_the_deadline_only_a_runs_first_model_starts(stretch, indispensable):
    done = stretch(lambda step: 1, deadline=-1, indispensable=indispensable)
    assert bool(done.progress.questions) == done.kept == indispensable


def test_it_pauses_at_its_rung_and_again_at_once_if_that_report_was_lost(stretch):
    orders = {"milestones": {18: 20, 54: None}, "pause_at": 18}
    for steps in (5, 0):
        done = stretch(lambda step: 1, **orders)
        assert (done.status, len(done.rates), done.kept) == ("paused", steps, False)
        assert [(e.questions, e.sample) for e in done.progress.evaluations] == [(20, 20)]
    assert stretch(lambda step: 1, **orders | {"pause_at": 54}).kept


def test_a_trial_on_its_way_to_a_rung_trains_until_the_deadline_and_is_not_scored(stretch):
    done = stretch(lambda step: 1, milestones={900: 20}, pause_at=900, deadline=20)
    assert (done.status, done.progress.evaluations) == ("interrupted", ())
    assert 17 < done.end <= 20


def test_a_slowdown_shortens_a_finalists_decay_and_does_not_cut_it_off(stretch, corpus):
    epochs = 4 * 200 / len(corpus.train)  # 200 steps, which would just fit
    done = stretch(lambda step: 0.5 if step < 50 else 2, epochs, deadline=200, follows_clock=True)
    assert (done.status, done.kept) == ("completed", True)
    assert done.progress.questions == done.progress.end < 0.75 * done.progress.budget
    assert done.end < 205
    drops = -np.diff(done.rates) / done.rates[0]
    assert 0 < drops.min() < drops.max() < 0.1
    assert done.rates[-1] < 0.1 * done.rates[0]


def test_a_finalist_that_stalls_past_the_deadline_ends_whole_with_more_time(stretch, corpus):
    epochs = 4 * 40 / len(corpus.train)
    stalled = stretch(
        lambda step: 500 if step == 9 else 1, epochs, deadline=200, follows_clock=True
    )
    assert stalled.status == "interrupted"
    done = stretch(lambda step: 1, epochs, deadline=10**4, follows_clock=True)
    assert (done.status, done.progress.questions) == ("completed", done.progress.budget)
