from hypothesis import given
from hypothesis import strategies as st

from search.runs.limits import Limits
from search.scheduling.budget import Cost, Workload, wall_seconds
from tests.search.records import plan_of

COST = Cost(epoch=1000, evaluation=20)


def workload(**limits):
    return Workload.measured(plan_of(), 1, Limits(**limits), lambda configs: len(configs) * [COST])


def test_trials_are_as_long_as_the_time_allows_and_no_longer_than_asked():
    assert 2 <= workload().longest_epochs(4, seconds=3600, slots=2) <= 2.2
    assert workload().longest_epochs(4, seconds=36_000, slots=2) == 4


@given(st.floats(1000, 10**6), st.integers(1, 8), st.integers(2, 3))
def test_the_search_and_its_study_each_fit_their_half(seconds, slots, seeds):
    work = workload(confirm=seeds)
    assert len(work.confirm) == 11 * seeds
    epochs = work.longest_epochs(30, seconds := seconds + 2000, slots)
    assert COST.of(epochs, rungs=3) < seconds / 2
    assert wall_seconds([cost.of(epochs) for cost in work.confirm], slots) < seconds / 2
