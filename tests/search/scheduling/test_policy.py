"""The policy on records alone. Scores follow the dropout, and rise with training."""

import math
import random
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search.runs.plan import Confirmation
from search.runs.records import Run
from search.scheduling.policy import next_step
from tests.search.records import BUDGET, end_stretch, in_memory, play, situation, start_next
from tests.support import TINY

WIDE = "vary: {dropout: {min: 0, max: 0.5}}"


def score(config, questions):
    return 40 + 20 * config.dropout + math.log(questions)


@pytest.fixture
def run(tmp_path):
    return in_memory(tmp_path, WIDE)


def statuses(run):
    return Counter(record.status for record in run.trials.values())


def arrive(run, *scores, speeds=None):
    jobs = [start_next(run) for _ in scores]
    for job, value, speed in zip(jobs, scores, speeds or len(scores) * [100], strict=True):
        end_stretch(run, job, value, speed)


def test_the_first_trial_pauses_like_any_other_and_the_best_of_three_goes_on(run):
    arrive(run, 50, 60)
    assert statuses(run) == {"paused": 2}
    arrive(run, 55)
    job = start_next(run)
    assert (job.number, job.pause_at) == (2, 30)
    assert start_next(run).number == 4


def test_a_trial_that_was_passed_over_goes_on_later(run):
    arrive(run, 59, 60, 10)
    start_next(run)
    arrive(run, 20, 30, 40)
    assert start_next(run).number == 1


@pytest.mark.parametrize(("dear_score", "promoted"), [(61, 1), (64, 2)])
def test_a_model_four_times_as_dear_must_be_better(run, dear_score, promoted):
    arrive(run, 60, dear_score, 50, speeds=[100, 25, 100])
    assert start_next(run).number == promoted


def test_a_dear_trial_takes_more_than_one_place(run):
    arrive(run, 50, 90, 50, speeds=[100, 25, 100])
    start_next(run)
    arrive(run, 50, 50, 50)
    assert start_next(run).number == 7  # a new one, though six have arrived


def test_a_promoted_trial_that_diverges_gives_its_place_back(run):
    arrive(run, 50, 60, 55)
    run.update(start_next(run).number, status="diverged")
    assert start_next(run).number == 3


@pytest.mark.parametrize(("trials", "completed"), [(1, 1), (2, 1), (9, 1), (20, 3)])
def test_so_many_trials_end_with_the_best_of_them_trained(run, trials, completed):
    play(run, situation(trials=trials), score)
    assert (len(run.trials), statuses(run)["completed"]) == (trials, completed)
    assert max(run.searched, key=lambda record: record.config.dropout).status == "completed"


def test_the_leader_is_called_while_it_can_still_finish(run):
    jobs = play(run, situation(time=420), score, speed=lambda config: 0.6)  # 300 s a trial
    called = next(job for job in jobs if job.pause_at is None)
    reached = {job.number: job.pause_at for job in jobs[: jobs.index(called)]}
    assert len(reached) >= 3
    assert called.config.dropout == max(run.trials[n].config.dropout for n in reached)
    assert sum((reached | {called.number: BUDGET}).values()) / 0.6 < 420 - 15


@pytest.mark.parametrize(
    ("dear_speed", "seconds", "called"), [(0.5, 620, 2), (0.45, 690, 1), (0.2, 690, 1)]
)
def test_the_last_call_passes_over_a_leader_that_cannot_finish(run, dear_speed, seconds, called):
    arrive(run, 50, 90, 40, speeds=[0.6, dear_speed, 0.6])  # the first needs 283 s more
    job = start_next(run, situation(time=1000, seconds=seconds))
    assert (job.number, job.pause_at) == (called, None)


@pytest.mark.parametrize(
    ("seconds", "fit_epochs", "follows"),
    [(720, True, True), (900, True, False), (720, False, False)],
)
def test_a_schedule_shrinks_only_a_little_and_not_if_the_user_set_it(
    run, seconds, fit_epochs, follows
):
    arrive(run, 50, speeds=[0.6])
    job = start_next(run, situation(time=1000, seconds=seconds, fit_epochs=fit_epochs))
    assert (job.number, job.pause_at, job.follows_clock) == (1, None, follows)


def test_a_short_search_finishes_its_best_in_about_a_tenth_of_the_time(tmp_path):
    run = in_memory(tmp_path, f"finalists: 2\n{WIDE}", TINY.changed({"epochs": 10}))
    jobs = play(run, situation(time=5000), score, speed=lambda config: 0.6)  # 300 s a short trial
    assert 400 < sum(record.progress.seconds for record in run.searched) < 550
    assert "completed" in {record.status for record in run.searched}
    purposes = [job.purpose for job in jobs]
    assert purposes == sorted(purposes, reverse=True) and purposes[-1] == "final"


def test_more_time_promotes_what_was_paused(run):
    play(run, situation(trials=4), score)
    paused = {record.number for record in run.searched if record.status == "paused"}
    assert paused & {job.number for job in play(run, situation(trials=9), 10)}


def test_spare_time_goes_to_paused_trials_once_every_point_is_tried(tmp_path):
    def completed(**limits):
        run = in_memory(tmp_path, "vary: {dropout: [0, 0.1, 0.2, 0.3]}")
        play(run, situation(**limits), score)
        return statuses(run)["completed"]

    assert (completed(trials=20), completed(time=10**6)) == (1, 4)


def test_unfinished_trials_go_on_first_but_not_twice_in_one_start(run):
    for job in [start_next(run) for _ in range(3)]:
        run.update(job.number, status=["diverged", "interrupted", "failed"][job.number - 1])
    assert next_step(run, situation()).number == 2
    assert next_step(run, situation(given_up=[2])).number == 3
    assert next_step(run, situation(given_up=[2, 3])).number is None


def test_a_paused_trial_is_scored_however_late_if_the_run_has_no_checkpoint(run):
    arrive(run, 50)
    sampled = [e.model_copy(update={"sample": 500}) for e in run.trials[1].progress.evaluations]
    run.update(1, progress=run.trials[1].progress.model_copy(update={"evaluations": sampled}))
    run.update(start_next(run).number, status="interrupted")
    late = situation(time=100, seconds=200, given_up=[2])
    job = start_next(run, late)
    assert (job.number, job.pause_at, job.indispensable) == (1, None, True)
    end_stretch(run, job)
    assert start_next(run, late) is None


def test_no_trial_starts_that_could_not_be_evaluated_in_time():
    now = situation(time=3600, seconds=3000)
    assert now.has_time_for_a_trial(evaluation=10)
    assert not now.has_time_for_a_trial(evaluation=400)


def test_a_study_waits_for_the_search_and_is_recorded_before_its_trials(run):
    now = situation(trials=1, confirm=2, slots=2)
    for _ in range(3):
        job = start_next(run, now)
        assert next_step(run, now) is None
        end_stretch(run, job)
    study = next_step(run, now)
    assert study == Confirmation(winner=1, seeds=2, trials=1)
    run.amend(confirmation=study)
    assert {(job.purpose, job.pause_at) for job in play(run, now)} == {("confirm", None)}


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    return in_memory(tmp_path_factory.mktemp("plan"), WIDE, keep=3).plan


@settings(max_examples=15, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 5), st.integers(1, 25))
def test_whatever_happens_it_is_a_function_of_the_records_and_ends_with_a_model(
    plan, seed, slots, trials
):
    run, rng, running = Run(plan), random.Random(seed), []
    now = situation(slots=slots, trials=trials)
    while True:
        assert next_step(Run(plan, run.trials.values()), now) == next_step(run, now)
        while len(running) < slots and (job := start_next(run, now)):
            assert job.number not in {other.number for other in running}
            running.append(job)
        if not running:
            break
        job = running.pop(rng.randrange(len(running)))
        if rng.random() < 0.15:
            run.update(job.number, status="interrupted")
        else:
            end_stretch(run, job, rng.uniform(0, 100), rng.uniform(50, 200), slots)
        assert statuses(run)["paused"] <= 2 * 3  # rungs and --keep
    assert len(run.trials) == trials
    assert 1 <= statuses(run)["completed"] <= math.ceil(math.ceil(trials / 3) / 3)
    assert set(statuses(run)) <= {"completed", "paused", "stopped"}
