import math
from statistics import median

import pytest
from optuna.trial import TrialState

from qa_models.config.recipes import recipe
from qa_models.training.progress import Progress
from search.runs.folder import RunFolder
from search.scheduling.halving import rungs_for
from search.scheduling.policy import Policy
from search.scheduling.sampler import Sampler, proposals
from tests.search.records import NO_LIMIT, ablation_around, new_run, start_next
from tests.support import TINY, evaluation

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

FIXED = ["contextual_encoder", "modeling_encoder", "pretraining"]


@pytest.fixture
def run(tmp_path):
    return new_run(tmp_path, fixed=FIXED)


def searching(run, most=None):
    return Policy(run, "search", proposals(run, run.space), NO_LIMIT, most)


def play(policy, run, status="completed", score=lambda config: 50, questions=100):
    """Take one proposal and end it. False when there are no more."""
    if not (number := start_next(run, policy)):
        return False
    record = run.trials[number]
    scores = (evaluation(questions, score(record.config)),)
    progress = Progress(budget=100, questions=questions, evaluations=scores)
    run.update(record.number, status=status, progress=progress)
    return record


def test_the_base_comes_first_and_no_point_comes_twice(run):
    policy = searching(run)
    while play(policy, run):
        pass
    configs = [record.config for record in run.trials.values()]
    assert configs[0] == run.space.base
    assert configs[1] == run.space.base.changed({"convolution": "after_attention"})
    assert len(configs) == len(set(configs)) == 7 * 2 * 3


def test_proposals_move_towards_what_scores_well(tmp_path):
    run = new_run(tmp_path, fixed=[])
    policy = searching(run)
    for _ in range(48):
        play(policy, run, score=lambda config: 80 if config.optimizer == "adam" else 20)
    later = [record.config.optimizer for record in run.trials.values()][8:]
    assert later.count("adam") > 20  # chance gives 13 of these 40


def test_optuna_knows_each_trial_once_however_its_record_came_about(run):
    def known(sampler):
        sampler.propose(run.searched)
        trials = [t for t in sampler.study.trials if t.state != TrialState.FAIL]
        trials.sort(key=lambda trial: trial.user_attrs["trial"])
        return [(t.state, t.intermediate_values, t.params) for t in trials]

    policy, live = searching(run), Sampler(run.space, seed=0)
    for questions in (100, 6, 50, 20):
        play(policy, run, "running", questions=questions)
    assert [state for state, *_ in known(live)] == 4 * [TrialState.RUNNING]
    for number, status in enumerate(["completed", "stopped", "diverged", "interrupted"], 1):
        run.update(number, status=status)
    assert [trial[:2] for trial in known(live)] == [
        (TrialState.COMPLETE, {100: 50}),
        (TrialState.PRUNED, {6: 50}),
        (TrialState.PRUNED, {}),
        (TrialState.RUNNING, {20: 50}),
    ]
    assert known(live) == known(Sampler(run.space, seed=1))


def test_proposals_move_away_from_what_diverges_late_with_a_good_score(tmp_path):
    run = new_run(tmp_path, fixed=[])
    policy = searching(run)
    for _ in range(48):
        record = play(policy, run, "stopped", questions=6)
        if record.config.optimizer != "adam":
            late = Progress(budget=100, evaluations=(evaluation(90, 99),))
            run.update(record.number, status="diverged", progress=late)
    assert [record.config.optimizer for record in run.searched[8:]].count("adam") > 20


def test_unfinished_trials_go_on_before_new_ones_start(run):
    first = searching(run)
    for status in ("completed", "interrupted", "failed"):
        play(first, run, status)
    run = RunFolder(run.folder)
    second = searching(run, most=4)
    assert [play(second, run).number for _ in range(3)] == [2, 3, 4]
    assert not play(second, run)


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
        policy = searching(run := RunFolder(tmp_path))
        for _ in range(25):
            play(policy, run, score=lambda c: 50 - abs(math.log10(c.learning_rate) + 4))
    configs = [record.config for record in run.trials.values()]
    assert len(set(configs)) == 50
    assert {c.hidden_size for c in configs} <= set(range(4, 41, 3))
    assert {c.dropout for c in configs} <= {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}
    assert 3e-5 < median(c.learning_rate for c in configs[25:]) < 3e-4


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
    policy = searching(run)
    while play(policy, run):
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
        return rungs_for(run.space, 1800)[0]

    assert (first_rung(), first_rung(fixed=["pretraining"])) == (720, 100)
