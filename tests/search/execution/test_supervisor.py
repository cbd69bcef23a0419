"""What a failure leads to."""

from types import SimpleNamespace

import pytest

from search.execution.interrupt import Interrupt
from search.execution.supervisor import Supervisor
from search.execution.worker import RAISED
from search.runs.limits import Clock
from tests.search.records import add_trial, new_run, situation, start_next


@pytest.fixture
def watched(tmp_path):
    run, interrupt = new_run(tmp_path), Interrupt()
    for number in range(1, 15):
        add_trial(run, {}, 50, "failed" if number > 11 else "running")
    supervisor = Supervisor(run, Clock(None, 0), situation, interrupt)

    def fail(number, error):
        (tmp_path / "error.txt").write_text(error)
        trial = SimpleNamespace(config={"number": number}, error_file=tmp_path / "error.txt")
        supervisor.on_trial_error(0, [], trial)
        return interrupt.reason

    return supervisor, fail


def is_retried_after(error, supervisor, fail):
    fail(1, error)
    return start_next(supervisor.run, supervisor.now()).number == 1


def test_three_failures_of_one_cause_end_the_search(watched):
    _, fail = watched
    causes = ["OSError: trials/0001", "KeyError", "OSError: trials/0003", "OSError: trials/0004"]
    reasons = [fail(n, f"{RAISED}\n{cause}") for n, cause in enumerate(causes, 1)]
    assert reasons == [None, None, None, "failures"]


def test_ten_failures_end_it_whatever_their_causes(watched):
    _, fail = watched
    reasons = [fail(n, f"{RAISED}\n{cause}") for n, cause in enumerate("abcdefghij", 1)]
    assert reasons == [*9 * [None], "failures"]


def test_old_failures_that_fail_again_do_not_block_a_resume(watched):
    _, fail = watched
    assert [fail(n, f"{RAISED}\nKeyError") for n in (12, 13, 14)] == [None] * 3


def test_a_dead_worker_is_retried_three_times(watched):
    supervisor, _ = watched
    retried = [is_retried_after("The actor died unexpectedly", *watched) for _ in range(4)]
    assert retried == [True, True, True, False]
    assert supervisor.run.trials[1].status == "failed"
    assert "kept dying" in supervisor.run.trials[1].cause


def test_a_lost_node_is_not_held_against_its_trial(watched):
    supervisor, _ = watched
    for _ in range(5):
        assert is_retried_after("The actor died because its node has died. Node Id: 1", *watched)
    assert supervisor.run.trials[1].deaths == 0


def test_trials_without_a_worker_do_not_keep_a_search_past_its_time(tmp_path):
    run, interrupt = new_run(tmp_path), Interrupt()
    supervisor = Supervisor(run, Clock(1, 0), situation, interrupt)
    trials = [SimpleNamespace(status=status) for status in ("RUNNING", "PENDING")]
    supervisor.on_step_end(0, trials)
    assert not interrupt.stop_all()
    supervisor.on_step_end(0, trials[1:])
    assert interrupt.stop_all()
