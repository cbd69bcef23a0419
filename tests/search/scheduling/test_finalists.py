import json
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from qa_models.config.recipes import recipe
from qa_models.data.readers.questions import read_questions
from qa_models.evaluation.predictions import read_predictions
from search.runs.folder import RunFolder
from search.scheduling.budget import Cost
from search.scheduling.finalists import (
    HEADROOM,
    fitted_epochs,
    most_different,
    next_finalist,
    strong,
)
from tests.search.processes import Start
from tests.search.records import add_trial, new_run, situation
from tests.support import ENSEMBLE, ROOT, SEARCH, TINY, evaluation, read_rows, refusal, run

SPACE = "finalists: 3\nvary:\n  hidden_size: [8, 16]\n  characters: [true, false]\n"
SPACE += "  span_head: [independent, joint]"


@pytest.fixture
def explored(tmp_path):
    """Scores at the rungs that each trial reached."""
    search = new_run(tmp_path, SPACE, base=TINY.changed({"epochs": 10}))
    for options, status, scores in [
        ({}, "completed", [40, 50, 60]),
        ({"hidden_size": 8}, "completed", [40, 51, 61]),
        ({"characters": False}, "completed", [45, 52, 55]),  # it faded
        ({"span_head": "joint"}, "stopped", [44.5]),  # too little is known of it
        ({"span_head": "joint", "characters": False}, "stopped", [43, 51]),
        ({"span_head": "joint", "hidden_size": 8}, "diverged", [50, 70, 80]),
    ]:
        add_trial(search, options, 0, status)
        record = search.trials[len(search.trials)]
        curve = tuple(map(evaluation, (10, 30, 180), scores, strict=False))
        changes = {"evaluations": curve, "questions": curve[-1].questions}
        progress = record.progress.model_copy(update=changes)
        search.update(record.number, progress=progress)
    return search


def test_the_strong_are_those_near_the_best_as_far_as_they_got(explored):
    assert [record.number for record in strong(explored)] == [2, 1, 5]


def test_if_none_got_past_the_first_rung_a_slight_lead_does_not_displace_the_base(tmp_path):
    search = new_run(tmp_path, SPACE)
    for options, score in [({}, 40), ({"hidden_size": 8}, 41), ({"characters": False}, 30)]:
        add_trial(search, options, score, "paused")
    assert [record.number for record in strong(search)] == [1, 2]


def test_an_encoder_joins_the_base_only_by_beating_it_clearly(tmp_path):
    search = new_run(
        tmp_path, "finalists: 2\nvary: {batch_size: [24, 8, 16]}", recipe("pretrained")
    )
    for size, score in [(24, 60), (8, 61), (16, 62)]:
        add_trial(search, {"batch_size": size}, score)
    assert [record.number for record in strong(search)] == [1, 3]


def test_finalists_are_the_best_then_the_most_different_then_repeats(explored):
    chosen, numbers = [], []
    for _ in range(6):
        record = most_different(strong(explored), chosen)
        chosen.append(record.options)
        numbers.append(record.number)
    assert numbers[:3] == [2, 5, 1]
    assert sorted(numbers[3:]) == [1, 2, 5]


def test_a_dear_model_must_lead_by_more_to_be_a_finalist(tmp_path):
    def finalists_if_the_dear_one_scores(score):
        search = new_run(tmp_path / str(score), "finalists: 2\nvary: {hidden_size: [8, 16]}")
        add_trial(search, {"hidden_size": 8}, 60, speed=400)
        add_trial(search, {"hidden_size": 16}, score, speed=100)
        return [record.number for record in strong(search)]

    for score in (60, 65):
        (tmp_path / str(score)).mkdir()
    assert finalists_if_the_dear_one_scores(60) == [1]
    assert finalists_if_the_dear_one_scores(65) == [2]


@given(st.floats(200, 10**5), st.floats(1, 30))
def test_finalists_fill_the_time_and_only_the_last_plans_past_it(seconds, most):
    cost, left = Cost(epoch=100, evaluation=3), seconds
    while (epochs := fitted_epochs(cost, most, left)) >= most / 3 or left == seconds:
        assert 0 < epochs <= most
        assert cost.of(epochs) <= HEADROOM * left
        left -= cost.of(epochs)
    assert left <= 0.1 * seconds


def add_finalist(search, point, score, speed=100):
    number = search.add("final", point, search.space.config(point), budget=180)
    changes = {"timed_questions": speed, "evaluations": (evaluation(180, score),)}
    progress = search.trials[1].progress.model_copy(update=changes)
    search.update(number, progress=progress, status="completed")


def test_a_finalist_that_runs_slowly_shortens_the_later_ones(explored):
    now = replace(situation(time=100, seconds=5), train=1000)
    first = next_finalist(explored, now)
    assert first["epochs"] == pytest.approx(8.8, rel=0.02)  # 80 s at 10 s an epoch, and a tenth
    add_finalist(explored, first, 70, speed=50)
    second = next_finalist(explored, now)
    assert second["epochs"] == pytest.approx(4.4, rel=0.02)
    assert len({explored.plan.seed, first["seed"], second["seed"]}) == 3


def test_a_point_that_fell_short_on_a_full_schedule_gets_no_second_seed(explored):
    points = []
    for score in (70, 60, 70, 70, 70, 70, 70):
        add_finalist(explored, point := next_finalist(explored, situation(time=10**6)), score)
        points.append({name: point[name] for name in explored.space.columns})
    assert sorted(map(points.count, points[:3])) == [1, 3, 3]
    assert points.count(points[1]) == 1


def test_with_no_time_left_a_finalist_trains_only_if_there_is_no_checkpoint(explored):
    late = situation(time=100, seconds=200)
    assert next_finalist(explored, late) is None
    for number, record in explored.trials.items():
        sampled = [e.model_copy(update={"sample": 500}) for e in record.progress.evaluations]
        progress = record.progress.model_copy(update={"evaluations": tuple(sampled)})
        explored.update(number, progress=progress)
    assert next_finalist(explored, late)["epochs"] == explored.plan.epochs


def test_confirm_is_refused(tmp_path):
    assert "finalists" in refusal(SEARCH, "--space", "leaderboard", "--confirm", 2, cwd=tmp_path)


@pytest.fixture(scope="module")
def command(data, tmp_path_factory):
    """It has been run once, with no time limit."""
    command = [
        *SEARCH,
        *map(str, data),
        "--space",
        "leaderboard",
        "--base",
        "tiny",
        "--trials",
        "2",
    ]
    command += ["--set", "hidden_size=16", "--set", "batch_size=32", "--epochs", "2"]
    command += ["--out", str(tmp_path_factory.mktemp("leaderboard"))]
    run(command)
    return command


def test_without_a_time_six_finalists_get_the_whole_schedule_and_no_more_on_resuming(command):
    run(command)
    rows = read_rows(Path(command[-1], "trials.csv"))
    assert [row["purpose"] for row in rows] == 2 * ["search"] + 6 * ["final"]
    assert max(float(row["epochs"]) for row in rows[:2]) == pytest.approx(0.2, abs=0.01)
    assert [(row["status"], float(row["epochs"]), row["seed"]) for row in rows[2:]] == [
        ("completed", 2, seed) for seed in "123456"
    ]


def test_the_ensemble_takes_finalists_and_the_headline_keeps_its_test_spans(
    command, files, tmp_path
):
    folder = Path(command[-1])
    run(ENSEMBLE, folder)
    members = json.loads((folder / "ensemble" / "ensemble.json").read_text())["members"]
    assert max(members, key=lambda member: member["weight"])["config"]["epochs"] == 2

    run([sys.executable, "-m", "benchmarks.headline"], folder, tmp_path / "mine", cwd=ROOT)
    contexts = {question.id: question.context for question in read_questions(*files.test)}
    assert read_predictions(folder / "ensemble" / "test_submission.csv") == {
        row["id"]: contexts[row["id"]][int(row["start"] or 0) : int(row["end"] or 0)]
        for row in read_rows(tmp_path / "mine" / "test-spans.csv")
    }
    picture = (tmp_path / "score-against-compute.svg").read_text()
    assert "mine: submitted" in picture
    assert "BERT" in picture


def test_more_time_goes_to_more_finalists(command, tmp_path):
    before = RunFolder(shutil.copytree(command[-1], tmp_path / "run"))
    start = Start([*command[:-1], before.folder, "--time", "1h"]).until("trial 9 running")
    start.process.terminate()
    start.ends_with(130)
    after = RunFolder(before.folder)
    assert after.searched == before.searched
    assert len(after.finalists) > len(before.finalists)
