import pytest

from qa_models.errors import InputError
from search.execution.compute.capacity import Capacity, Launcher
from search.execution.compute.resources import Demand, Machine

GB = 10**9
IDLE, CORES = Machine(0, 0, 8 * GB), Machine(4, 0, 16 * GB)
ONE, FOUR = Machine(4, 1, 11 * GB), Machine(48, 4, 128 * GB)
LARGE = Demand(3 * GB)


@pytest.mark.parametrize(
    ("capacity", "gpus", "expected"),
    [
        (Capacity(CORES, [], Launcher([ONE] * 5)), None, (5, 4, 1)),
        (Capacity(IDLE, [ONE], Launcher([ONE] * 5)), 0.5, (10, 2, 0.5)),
        (Capacity(IDLE, [], Launcher([ONE] * 5)), 0.25, (15, 1, 0.25)),  # memory is the limit
        (Capacity(CORES, [ONE, FOUR], Launcher()), 0.4, (10, 2, 0.4)),
        (Capacity(CORES, [ONE], Launcher(listed=2)), None, (1, 4, 1)),
        (Capacity(CORES, [CORES, CORES], Launcher(listed=2)), None, (12, 1, 0)),
        (Capacity(CORES, [], Launcher(listed=2)), 0, (4, 1, 0)),
    ],
)
def test_a_cluster_is_filled(capacity, gpus, expected):
    found = capacity.allocation(None, gpus, LARGE)
    assert (found.slots, found.cpus, found.gpus) == expected


@pytest.mark.parametrize(
    ("capacity", "gpus"),
    [
        (Capacity(CORES, [], Launcher(listed=2)), None),
        (Capacity(CORES, [CORES], Launcher(listed=2)), None),
        (Capacity(CORES, [], Launcher()), 1),
    ],
)
def test_workers_that_may_have_gpus_are_waited_for(capacity, gpus):
    assert capacity.allocation(None, gpus, LARGE) is None


def test_what_no_node_will_ever_have_is_refused():
    with pytest.raises(InputError, match="no node of this cluster has 8 cores"):
        Capacity(IDLE, [], Launcher([ONE])).allocation(8, None, LARGE)


def test_a_trial_waits_when_every_worker_has_gone():
    each = Capacity(CORES, [ONE, ONE], Launcher(listed=2)).allocation(None, None, LARGE)
    assert Capacity(CORES, [], Launcher(listed=2)).slots(each) == 1


@pytest.mark.parametrize(("card", "per_gpu"), [(15 * GB, 2), (80 * GB, 3)])
def test_small_models_share_as_far_as_the_smallest_node_allows(card, per_gpu):
    capacity = Capacity(IDLE, [ONE, FOUR], Launcher(), card)
    found = capacity.allocation(None, None, Demand(3 * GB, 6 * GB))
    assert (found.per_gpu, found.slots) == (per_gpu, 5 * per_gpu)
    assert ONE.holds(found.whole_gpu) == 1
