import random
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from ray.tune.schedulers import ASHAScheduler

from qa_models.config.recipes import recipe
from qa_models.training.progress import Progress
from search.scheduling.halving import Halving, dev_sample, expected_survivors, rungs_for
from search.spaces.axes import Axis
from search.spaces.search_space import Space
from tests.support import TINY, evaluation

RUNGS = [10, 30, 90]


def progress(*scores):
    evaluations = tuple(evaluation(*pair) for pair in zip(RUNGS, scores, strict=False))
    return Progress(budget=180, evaluations=evaluations)


def test_an_encoder_is_compared_once_not_too_soon_and_on_a_sample_of_a_large_dev():
    config = recipe("pretrained")
    assert [rungs_for(Space(config, {}), budget) for budget in (3000, 30_000)] == [[], [10_000]]
    assert [dev_sample(config, budget, 6000) for budget in (900, 8000, 80_000)] == [500, 1000, None]
    assert dev_sample(config, 900, dev=600) is dev_sample(TINY, 900, dev=6000) is None


def test_the_first_rung_leaves_room_for_pretraining():
    assert rungs_for(Space(TINY, {}), 180) == RUNGS
    pretrained = TINY.changed({"pretraining": "context"})
    assert rungs_for(Space(pretrained.changed({"pretraining_share": 0.2}), {}), 180) == [72]
    assert rungs_for(Space(pretrained, {"pretraining_share": Axis(min=0.01, max=0.2)}), 180) == [72]


def test_a_trial_must_be_in_the_top_third_at_each_rung():
    asha = Halving(RUNGS)
    assert asha.survives(1, progress(40, 60))
    assert not asha.survives(2, progress(10))
    assert asha.survives(3, progress(35))
    assert not asha.survives(3, progress(35, 59))


def test_rungs_outlast_a_restart_and_a_late_score_stays_off_an_early_rung():
    asha = Halving(RUNGS, [SimpleNamespace(number=1, progress=progress(40, 60))])
    assert asha.survives(1, progress(40, 60, 90))
    assert asha.survives(2, progress(41))
    assert not asha.survives(3, progress(39))


def test_a_trial_is_compared_once_at_a_rung():
    asha = Halving(RUNGS)
    assert asha.survives(1, progress(10))
    assert asha.survives(2, progress(90))
    assert asha.survives(1, progress(10))


def test_a_restart_keeps_the_later_rungs_of_a_trial_that_had_arrived_first():
    earlier = [(1, progress(50)), (2, progress(40, 70))]
    asha = Halving(RUNGS, [SimpleNamespace(number=n, progress=p) for n, p in earlier])
    assert not asha.survives(3, progress(60, 65))


def test_the_cost_estimate_knows_how_many_trials_go_on():
    rng, survivors = random.Random(0), 0
    for _ in range(100):
        asha = Halving(RUNGS)
        survivors += sum(asha.survives(number, progress(rng.random())) for number in range(20))
    assert survivors / 100 == pytest.approx(expected_survivors(20), rel=0.07)


@given(st.lists(st.tuples(st.integers(0, 11), st.integers(0, 5)), max_size=40))
def test_it_stops_the_trials_that_rays_asha_does(reports):
    ours, rays = Halving(RUNGS), ASHAScheduler("questions", "score", "max", 180, 10, 3)
    scores, stopped = {}, set()
    for number, score in reports:
        trial, own = SimpleNamespace(trial_id=number), scores.setdefault(number, [])
        if number not in stopped and len(own) < len(RUNGS):
            own.append(score)
            rays.on_trial_add(None, trial)
            result = {"questions": RUNGS[len(own) - 1], "score": score}
            goes_on = rays.on_trial_result(None, trial, result) == rays.CONTINUE
            assert ours.survives(number, progress(*own)) == goes_on
            stopped |= set() if goes_on else {number}
