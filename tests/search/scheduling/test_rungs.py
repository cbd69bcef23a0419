from qa_models.config.recipes import recipe
from qa_models.training.progress import Progress
from search.scheduling.rungs import Rung, dev_sample, rungs_for, rungs_of, scores_at
from search.spaces.axes import Axis
from search.spaces.search_space import Space
from tests.search.records import in_memory
from tests.support import TINY, evaluation

WARM = TINY.changed({"warmup_steps": 10, "batch_size": 10})


def places(space, budget):
    return [rung.questions for rung in rungs_for(space, budget)]


def test_an_encoder_is_compared_once_and_not_too_soon():
    space = Space(recipe("pretrained"), {})
    assert [places(space, budget) for budget in (3000, 30_000)] == [[], [10_000]]


def test_later_rungs_use_more_of_dev_and_a_small_dev_is_used_whole():
    assert [dev_sample(trained, 6000) for trained in (100, 4000, 9000)] == [500, 1500, None]
    assert dev_sample(100, dev=600) is None


def test_only_a_trial_that_is_long_and_past_its_warm_up_has_the_earliest_rung():
    assert places(Space(WARM, {}), 180) == [10, 30]
    assert rungs_for(Space(WARM, {}), 108_000, dev=6000) == [
        Rung(2000, 750, reduction=2),
        Rung(6000, 2250),
        Rung(18_000),
    ]
    assert places(Space(WARM.changed({"warmup_steps": 300}), {}), 108_000) == [6000, 18_000]


def test_the_first_rung_leaves_room_for_pretraining():
    pretrained = TINY.changed({"pretraining": "context"})
    assert places(Space(pretrained.changed({"pretraining_share": 0.2}), {}), 180) == [72]
    assert places(Space(pretrained, {"pretraining_share": Axis(min=0.01, max=0.2)}), 180) == [72]


def test_an_evaluation_that_the_time_limit_forced_is_no_rung():
    curve = tuple(map(evaluation, (12, 25, 31, 70), (40, 50, 60, 70), strict=False))
    assert scores_at(Progress(budget=180, evaluations=curve), [Rung(10), Rung(30)]) == [40, 60]
    assert scores_at(Progress(budget=180, evaluations=curve[:2]), [Rung(10), Rung(30)]) == [40]


def test_a_run_that_compared_later_and_on_all_of_dev_keeps_doing_so(tmp_path):
    run = in_memory(tmp_path, "vary: {dropout: [0, 0.1]}", WARM)
    number = run.add("search", {"dropout": 0}, WARM, 108_000)
    assert len(rungs_of(run, dev=6000)) == 3
    run.update(number, progress=Progress(budget=108_000, evaluations=(evaluation(6010, 40),)))
    assert rungs_of(run, dev=6000) == [Rung(6000), Rung(18_000)]
