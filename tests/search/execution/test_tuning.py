from search.execution.interrupt import Interrupt
from search.execution.tuning import PolicySearcher
from search.scheduling.budget import Clock
from search.scheduling.policy import Policy
from search.scheduling.sampler import proposals
from tests.search.records import NO_LIMIT, new_run


def searcher_of(folder, most=None, slots=9, clock=NO_LIMIT):
    run = new_run(folder)
    policy = Policy(run, "search", proposals(run, run.space), clock, most)
    return PolicySearcher(run, policy, 100, lambda: slots, Interrupt()), policy


def test_it_waits_while_a_running_trial_may_need_a_retry(tmp_path):
    searcher, policy = searcher_of(tmp_path, most=1)
    assert searcher.suggest("a")["number"] == 1
    assert searcher.suggest("b") is None
    policy.retry(1)
    searcher.on_trial_complete("a", error=True)
    assert searcher.suggest("b")["number"] == 1
    searcher.on_trial_complete("b")
    assert searcher.suggest("c") == searcher.FINISHED


def test_it_starts_no_more_than_there_is_room_for(tmp_path):
    searcher, _ = searcher_of(tmp_path, slots=2)
    assert [bool(searcher.suggest(name)) for name in "abc"] == [True, True, False]
    searcher.on_trial_complete("a")
    assert searcher.suggest("c")["number"] == 3


def test_after_the_deadline_only_a_runs_first_trial_starts(tmp_path):
    searcher, _ = searcher_of(tmp_path, clock=Clock(1, 0))
    assert searcher.suggest("a")["indispensable"]
    assert searcher.suggest("b") == searcher.FINISHED
