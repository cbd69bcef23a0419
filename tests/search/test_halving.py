from types import SimpleNamespace

from qa_models.progress import Progress
from search.halving import Halving, rungs_for
from tests.support import TINY, evaluation

RUNGS = [10, 30, 90]


def progress(*scores):
    evaluations = tuple(evaluation(*pair) for pair in zip(RUNGS, scores, strict=False))
    return Progress(budget=180, evaluations=evaluations)


def test_the_first_rung_leaves_room_for_pretraining():
    assert rungs_for(TINY, 180) == RUNGS
    assert rungs_for(TINY.changed({"pretraining_share": 0.2}), 180) == [72]


def test_a_trial_must_be_in_the_top_third_at_each_rung():
    asha = Halving(RUNGS, 180, [])
    assert asha.survives(1, progress(40, 60))
    assert not asha.survives(2, progress(10))
    assert asha.survives(3, progress(35))
    assert not asha.survives(3, progress(35, 59))


def test_rungs_outlast_a_restart_and_a_late_score_stays_off_an_early_rung():
    asha = Halving(RUNGS, 180, [SimpleNamespace(number=1, progress=progress(40, 60))])
    assert asha.survives(1, progress(40, 60, 90))
    assert asha.survives(2, progress(41))
    assert not asha.survives(3, progress(39))


def test_a_trial_is_judged_once_at_a_rung():
    asha = Halving(RUNGS, 180, [])
    assert asha.survives(1, progress(10))
    assert asha.survives(2, progress(90))
    assert asha.survives(1, progress(10))
