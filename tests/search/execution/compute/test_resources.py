import math
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import spansearch
from qa_models.errors import InputError
from search.calls.options import SearchOptions
from search.calls.request import limits_of, request_of
from search.execution.compute.capacity import Capacity, Launcher
from search.execution.compute.local_ray import ThisMachine
from search.execution.compute.resources import Allocation, Demand, Machine, allocate, thin_out
from search.planning import demand_of

GB = 10**9
LARGE, SMALL = Demand(3 * GB), Demand(3 * GB, 5 * GB)


@pytest.mark.parametrize(
    ("machine", "cpus", "gpus", "expected"),
    [
        (Machine(8, 0, 64 * GB), None, None, Allocation(8, 1, 0)),
        (Machine(8, 0, 7 * GB), None, None, Allocation(2, 4, 0)),
        (Machine(8, 0, 64 * GB), 3, None, Allocation(2, 3, 0)),
        (Machine(1, 0, GB), None, None, Allocation(1, 1, 0)),
        (Machine(16, 2, 64 * GB), None, None, Allocation(2, 4, 1)),
        (Machine(16, 2, 64 * GB), None, 0.4, Allocation(4, 4, 0.4, per_gpu=2)),
        (Machine(4, 2, 64 * GB), None, 0, Allocation(4, 1, 0)),
    ],
)
def test_the_machine_is_filled(machine, cpus, gpus, expected):
    assert allocate(machine, cpus, gpus, LARGE) == expected


@pytest.mark.parametrize(
    ("cores", "gpus", "given", "slots", "threads"),
    [
        (1, 0, None, 1, 1),
        (2, 0, None, 1, 2),
        (6, 0, None, 2, 3),
        (16, 0, None, 4, 4),
        (2, 0, 1, 2, 1),
        (4, 2, None, 2, 2),
    ],
)
def test_trials_that_ask_for_more_threads_share_the_cores_evenly(
    cores, gpus, given, slots, threads
):
    machine, demand = Machine(cores, gpus, 64 * GB), Demand(GB, threads=4)
    on_cluster = Capacity(machine, [], Launcher()).allocation(given, None, demand)
    for found in (allocate(machine, given, None, demand), on_cluster):
        assert (found.slots, found.cpus) == (slots, threads)


@pytest.mark.parametrize(
    ("machine", "cpus", "gpus", "demand", "per_gpu"),
    [
        (Machine(16, 1, 128 * GB, 24 * GB), None, None, SMALL, 4),
        (Machine(6, 2, 128 * GB, 80 * GB), None, None, SMALL, 3),
        (Machine(16, 1, 128 * GB, 80 * GB), 8, None, SMALL, 2),
        (Machine(16, 1, 22 * GB, 80 * GB), None, None, SMALL, 7),
        (Machine(16, 1, 128 * GB, 4 * GB), None, None, SMALL, 1),
        (Machine(64, 8, 512 * GB, 80 * GB), None, None, Demand(GB, GB, trials=20), 3),
        (Machine(16, 1, 128 * GB, 80 * GB), None, 1, SMALL, 1),
        (Machine(16, 1, 128 * GB, 4 * GB), None, 0.25, SMALL, 4),
    ],
    ids=["card", "cores", "threads", "host", "tight", "few trials", "told 1", "told 4"],
)
def test_small_models_share_a_gpu_up_to_the_first_limit(machine, cpus, gpus, demand, per_gpu):
    found = allocate(machine, cpus, gpus, demand)
    assert (found.per_gpu, found.slots) == (per_gpu, per_gpu * machine.gpus)


@given(*(st.integers(1, most) for most in (256, 8, 1000, 140, 12)))
def test_a_default_share_fits_and_is_one_that_ray_can_count(cores, cards, host, card, needed):
    machine = Machine(cores, cards, host * GB, card * GB)
    found = allocate(machine, None, None, Demand(GB, needed * GB))
    assert found.gpus == round(found.gpus, 4)
    assert found.slots * found.cpus <= cores
    assert found.per_gpu == math.floor(1 / found.gpus)
    assert found.per_gpu == 1 or found.per_gpu * needed <= card


def test_neighbours_that_run_out_of_memory_together_count_once():
    compute = ThisMachine(None, 0)
    compute._machine, compute._gpus = Machine(16, 1, 128 * GB, 80 * GB), 0.125
    compute.reserve(SMALL)
    left = [thin_out(compute, crowd) or compute.slots() for crowd in (8, 8, 5, 8, 3, 2)]
    assert left == [5, 5, 3, 3, 2, 1]


@pytest.mark.parametrize(
    ("options", "trials", "shared"),
    [
        ({"space": "papers", "seeds": 2}, 28, True),
        ({"space": "ablation"}, 20, True),
        ({"space": "ablation", "set": {"hidden_size": "1000"}, "trials": 5}, 5, False),
    ],
)
def test_what_a_search_demands(corpus, options, trials, shared):
    request = request_of(options := SearchOptions.of(options))
    demand = demand_of(request, corpus, limits_of(options, request))
    assert (demand.trials, bool(demand.gpu_memory)) == (trials, shared)


def test_a_gpu_that_is_not_there_is_not_waited_for():
    with pytest.raises(InputError, match="finds 0 GPUs"):
        allocate(Machine(4, 0, 64 * GB), None, 0.5, LARGE)


@pytest.mark.parametrize("cores", ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"])
@pytest.mark.parametrize("memory", ["NODE", "CPU", "GPU"])
def test_a_slurm_job_keeps_to_its_cores_and_its_memory(monkeypatch, cores, memory):
    monkeypatch.setenv(cores, "1")
    monkeypatch.setenv("SLURM_GPUS_ON_NODE", "2")
    monkeypatch.setenv(f"SLURM_MEM_PER_{memory}", "256" if memory == "GPU" else "512")
    assert Machine.detect() == Machine(1, 0, 2**29)


def test_a_slurm_job_that_asks_for_no_amount_has_all_the_memory(monkeypatch):
    whole = Machine.detect()
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "0")
    assert Machine.detect() == whole


def test_a_search_on_windows_is_refused_before_anything_starts(monkeypatch, tmp_path):
    with monkeypatch.context() as patch, pytest.raises(InputError, match="run it in WSL"):
        patch.setattr(sys, "platform", "win32")
        spansearch.search("demo", out=tmp_path / "run")
    assert not list(tmp_path.iterdir())
