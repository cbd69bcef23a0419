from functools import partial

from search.execution.compute.local_ray import ThisMachine
from search.execution.interrupt import Interrupt
from search.execution.supervisor import Supervisor
from search.execution.tuning import PolicySearcher
from search.execution.worker import Orders
from search.runs.limits import Clock
from tests.search.records import new_run, situation


def searcher_of(folder, **now):
    run = new_run(folder)
    supervisor = Supervisor(run, Clock(None, 0), partial(situation, **now), Interrupt())
    return PolicySearcher(supervisor, ThisMachine(1, 0)), run


def test_it_waits_while_a_running_trial_may_need_a_retry(tmp_path):
    searcher, run = searcher_of(tmp_path, trials=1, slots=9)
    assert searcher.suggest("a")["number"] == 1
    assert searcher.suggest("b") is None
    run.update(1, status="interrupted")
    searcher.on_trial_complete("a", error=True)
    assert searcher.suggest("b")["number"] == 1
    run.update(1, status="diverged")
    searcher.on_trial_complete("b")
    assert searcher.suggest("c") == searcher.FINISHED


def test_it_starts_no_more_than_there_is_room_for(tmp_path):
    searcher, _ = searcher_of(tmp_path, slots=2)
    assert [bool(searcher.suggest(name)) for name in "abc"] == [True, True, False]
    searcher.on_trial_complete("a")
    assert searcher.suggest("c")["number"] == 3


def test_after_the_deadline_only_a_runs_first_trial_starts(tmp_path):
    searcher, _ = searcher_of(tmp_path, slots=2, time=1, seconds=5)
    orders = Orders.of(searcher.suggest("a"))
    assert orders.indispensable and not orders.pause_at
    assert searcher.suggest("b") is None
