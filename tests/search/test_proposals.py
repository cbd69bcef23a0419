from uuid import uuid4

import pytest
from optuna.trial import TrialState

from qa_models.progress import Progress
from search.lineup import Lineup
from search.proposals import Proposer
from search.records import PLAN, Plan, Run
from search.spaces import Space
from tests.support import TINY, evaluation

pytestmark = pytest.mark.filterwarnings("ignore::optuna.exceptions.ExperimentalWarning")

FIXED = ["contextual_encoder", "modeling_encoder", "pretraining"]


def new_run(folder, fixed):
    Plan(
        space="ablation",
        seed=0,
        fixed=fixed,
        requested=TINY,
        source="",
        epochs=1,
        fingerprint="",
        demo=True,
        versions={},
    ).write(folder / PLAN)
    return Run(folder)


@pytest.fixture
def run(tmp_path):
    return new_run(tmp_path, FIXED)


def proposer(run, most=None):
    return Proposer(Lineup(run, run.space.cells(), 100, most, lambda: True), run.space)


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
    assert len(list(Space.named("ablation", TINY).cells())) == 756
    indivisible = Space.named("ablation", TINY.changed({"attention_heads": 3}))
    assert {cell["modeling_encoder"] for cell in indivisible.cells()} == {"lstm"}
