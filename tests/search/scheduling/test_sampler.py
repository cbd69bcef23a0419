import math
import random
from statistics import median

import pytest
from optuna.trial import TrialState

from qa_models.config.recipes import recipe
from qa_models.training.progress import Progress
from search.runs.folder import RunFolder
from search.scheduling import sampler
from search.scheduling.rungs import Rung, rungs_for
from search.scheduling.sampler import propose, study_of
from search.spaces.axes import Axis
from tests.search.records import ablation_around, in_memory, new_run
from tests.support import TINY, evaluation

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

RUNGS = [Rung(10), Rung(30)]
FIXED = ["contextual_encoder", "modeling_encoder", "pretraining"]


@pytest.fixture
def run(tmp_path):
    return in_memory(tmp_path, fixed=FIXED)


def add(run, status="completed", score=lambda config: 50, curve=None):
    """Take one proposal and end it. None when there are no more."""
    if (point := propose(run, run.space, RUNGS)) is None:
        return None
    number = run.add("search", point, config := run.space.config(point), 100)
    curve = {10: 0, 30: 5, 100: score(config)} if curve is None else curve
    scores = tuple(evaluation(*each) for each in curve.items())
    run.update(number, status=status, progress=Progress(budget=100, evaluations=scores))
    return run.trials[number]


def told(run):
    trials = study_of(run.searched, run.space, RUNGS, seed=0).trials
    return [(trial.state, trial.intermediate_values) for trial in trials]


def test_the_base_comes_first_and_no_point_comes_twice(run):
    while add(run):
        pass
    configs = [record.config for record in run.trials.values()]
    assert configs[0] == run.space.base
    assert configs[1] == run.space.base.changed({"convolution": "after_attention"})
    assert len(configs) == len(set(configs)) == 7 * 2 * 3


def test_optunas_proposals_move_towards_what_scores_well(tmp_path):
    run = in_memory(tmp_path)
    for _ in range(48):
        add(run, score=lambda config: 80 if config.optimizer == "adam" else 20)
    optunas = [record.config.optimizer for record in run.searched[13::2]]
    assert optunas.count("adam") > 12  # chance gives 6 of these 18


def test_optuna_is_told_rungs_and_not_where_an_evaluation_fell(run):
    add(run, "paused", curve={12: 40})
    add(run, "stopped", curve={10: 41})
    add(run, "interrupted", curve={11: 42, 25: 60})  # the time limit forced the second
    add(run, "running", curve={10: 43, 33: 61})
    add(run, "completed", curve={10: 44, 30: 62, 100: 70})
    add(run, "running", curve={})
    assert told(run) == [
        (TrialState.PRUNED, {1: 40}),
        (TrialState.PRUNED, {1: 41}),
        (TrialState.PRUNED, {1: 42}),
        (TrialState.PRUNED, {1: 43, 2: 61}),
        (TrialState.COMPLETE, {1: 44, 2: 62, 3: 70}),
        (TrialState.RUNNING, {}),
    ]


def test_what_diverges_or_stops_learning_is_told_as_worst_however_it_began(run):
    for score in (10, 20, 30):
        add(run, "paused", curve={10: score})
    add(run, "diverged", curve={10: 50, 30: 90})
    add(run, "completed", curve={10: 50, 30: 50, 100: 50.1})
    assert told(run)[3:] == 2 * [(TrialState.PRUNED, {})]


def test_a_long_search_tells_its_best_and_its_latest(tmp_path, monkeypatch):
    run = in_memory(tmp_path)
    for score in (50, 90, 50, 50, 50, 50):
        add(run, curve={10: 0, 30: 5, 100: score})
    monkeypatch.setattr(sampler, "BEST_TOLD", 1)
    monkeypatch.setattr(sampler, "LATEST_TOLD", 2)
    study = study_of(run.searched, run.space, RUNGS, seed=0)
    assert [trial.user_attrs["trial"] for trial in study.trials] == [2, 5, 6]


@pytest.mark.parametrize(("usual", "middle"), [(1e-4, 2e-4), (1e-2, 5e-3), (5, 1e-3), (None, 1e-3)])
def test_draws_favour_the_bases_value_and_still_cover_the_range(usual, middle):
    axis, rng = Axis(min=1e-5, max=1e-1, log=True), random.Random(0)
    draws = sorted(axis.sample_around(usual, rng) for _ in range(2000))
    assert median(draws) == pytest.approx(middle, rel=0.3)
    assert draws[-1] / draws[0] > 2000


def test_a_space_holds_only_valid_points():
    assert len(list(ablation_around(TINY).points())) == 756
    indivisible = ablation_around(TINY.changed({"attention_heads": 3}))
    assert {point["modeling_encoder"] for point in indivisible.points()} == {"lstm"}


def test_ranges_are_searched_and_a_rebuilt_study_takes_their_values(tmp_path):
    space = """
    vary:
      learning_rate: {min: 1e-5, max: 1e-1, log: true}
      hidden_size: {min: 4, max: 40, step: 3}
      dropout: {min: 0.1, max: 0.7, step: 0.1}
      self_attention: [false, true]
      weight_decay: [none, 0.1]
    """
    run = new_run(tmp_path, space)
    for _ in range(2):
        run = RunFolder(tmp_path)
        for _ in range(25):
            add(run, score=lambda c: 50 - abs(math.log10(c.learning_rate) + 4))
    configs = [record.config for record in run.trials.values()]
    assert len(set(configs)) == 50
    assert {c.hidden_size for c in configs} <= set(range(4, 41, 3))
    assert {c.dropout for c in configs} <= {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}
    assert 3e-5 < median(c.learning_rate for c in configs[25::2]) < 3e-4


@pytest.mark.parametrize(
    ("axis", "trials"),
    [
        ("beta1: [0.8, 0.9]", 3),
        ("beta2: [0.9, 0.99]", 3),
        ("character_size: [8, 16]", 2),
        ("character_channels: [8, 16]", 2),
        ("character_kernel: [3, 5]", 2),
        ("convolution_kernel: [3, 5]", 2),
        ("attention_heads: [2, 4]", 2),
        ("pretraining_share: [0.1, 0.2]", 2),
        ("end_encoder: [none, lstm]", 2),
        ("learning_rate: [none, 0.002]", 3),
    ],
)
def test_an_option_without_an_effect_makes_no_second_trial(tmp_path, axis, trials):
    space = f"vary:\n  optimizer: [adadelta, adam]\n  {axis}"
    run = new_run(tmp_path, space, TINY.changed({"characters": False}))
    while add(run):
        pass
    assert len(run.trials) == trials


def test_adadelta_is_tried_at_its_own_rate_unless_the_user_set_one(tmp_path):
    def rate(**fields):
        space = new_run(tmp_path, base=recipe("qanet"), **fields).space
        return space.config(space.completed({"optimizer": "adadelta"})).in_effect("learning_rate")

    assert rate() == 0.5
    assert rate(settings={"learning_rate": "0.001"}) == 0.001


def test_a_run_that_recorded_no_settings_takes_the_users_rate_as_it_resumes(tmp_path):
    run = new_run(tmp_path, base=recipe("qanet"))
    run.amend(settings={"learning_rate": "0.001"})
    assert run.space.config(run.space.completed({"optimizer": "adadelta"})).learning_rate == 0.001


def test_the_rungs_wait_for_pretraining_only_where_there_is_any(tmp_path):
    def first_rung(**fields):
        run = new_run(tmp_path, base=TINY.changed({"pretraining_share": 0.2}), **fields)
        return rungs_for(run.space, 1800)[0].questions

    assert (first_rung(), first_rung(fixed=["pretraining"])) == (720, 100)
