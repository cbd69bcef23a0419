import math
from statistics import median
from uuid import uuid4

import pytest
from optuna.trial import TrialState

from qa_models.config.recipes import recipe
from qa_models.training.progress import Progress
from search.lineup import Lineup
from search.proposals import Proposer
from search.records import Run
from search.rungs import rungs_for
from tests.search.runs import ablation_around, new_run
from tests.support import TINY, evaluation

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

FIXED = ["contextual_encoder", "modeling_encoder", "pretraining"]


@pytest.fixture
def run(tmp_path):
    return new_run(tmp_path, fixed=FIXED)


def proposer(run, most=None):
    return Proposer(Lineup(run, "search", 100, most, lambda: True), run.space)


def play(searcher, run, status="completed", score=lambda config: 50, questions=100):
    """Take one proposal and end it. False when there are no more."""
    name = uuid4().hex
    if (proposal := searcher.suggest(name)) == searcher.FINISHED:
        return False
    record = run.trials[proposal["number"]]
    scores = (evaluation(questions, score(record.config)),)
    progress = Progress(budget=100, questions=questions, evaluations=scores)
    run.update(record.number, status=status, progress=progress)
    searcher.on_trial_complete(name)
    return record


def test_the_base_comes_first_and_no_cell_comes_twice(run):
    searcher = proposer(run)
    while play(searcher, run):
        pass
    configs = [record.config for record in run.trials.values()]
    assert configs[0] == run.space.base
    assert configs[1] == run.space.base.changed({"convolution": "after_attention"})
    assert len(configs) == len(set(configs)) == 7 * 2 * 3


def test_proposals_move_towards_what_scores_well(tmp_path):
    run = new_run(tmp_path, fixed=[])
    searcher = proposer(run)
    for _ in range(48):
        play(searcher, run, score=lambda config: 80 if config.optimizer == "adam" else 20)
    later = [record.config.optimizer for record in run.trials.values()][8:]
    assert later.count("adam") > 20  # chance gives 13 of these 40


def test_a_rebuilt_study_knows_what_the_live_one_did(run):
    def told(study):
        ended = study.get_trials(states=[TrialState.COMPLETE, TrialState.PRUNED])
        return [(t.state, t.params, t.intermediate_values) for t in ended]

    live = proposer(run)
    for status, questions in [("completed", 100), ("stopped", 6), ("diverged", 50)]:
        play(live, run, status, questions=questions)
    assert [(state, values) for state, _, values in told(live.study)] == [
        (TrialState.COMPLETE, {100: 50}),
        (TrialState.PRUNED, {6: 50}),
        (TrialState.PRUNED, {0: 0}),
    ]
    assert told(proposer(Run(run.folder)).study) == told(live.study)


def test_unfinished_trials_go_on_before_new_ones_start(run):
    first = proposer(run)
    for status in ("completed", "interrupted", "failed"):
        play(first, run, status)
    run = Run(run.folder)
    second = proposer(run, most=4)
    assert [play(second, run).number for _ in range(3)] == [2, 3, 4]
    assert not play(second, run)


def test_a_space_holds_only_valid_cells():
    assert len(list(ablation_around(TINY).cells())) == 756
    indivisible = ablation_around(TINY.changed({"attention_heads": 3}))
    assert {cell["modeling_encoder"] for cell in indivisible.cells()} == {"lstm"}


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
        searcher = proposer(run := Run(tmp_path))
        for _ in range(25):
            play(searcher, run, score=lambda c: 50 - abs(math.log10(c.learning_rate) + 4))
    configs = [record.config for record in run.trials.values()]
    assert len(set(configs)) == 50
    assert {c.hidden_size for c in configs} <= set(range(4, 41, 3))
    assert {c.dropout for c in configs} <= {0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7}
    assert 3e-5 < median(c.learning_rate for c in configs[25:]) < 3e-4


def test_the_searcher_waits_while_a_running_trial_may_need_a_retry(run):
    searcher = proposer(run, most=1)
    assert searcher.suggest("a")["number"] == 1
    assert searcher.suggest("b") is None
    searcher.on_trial_complete("a", error=True)
    assert searcher.suggest("b") == searcher.FINISHED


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
    searcher = proposer(run)
    while play(searcher, run):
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
