import pytest

from qa_models.errors import InputError
from search.execution.compute.resources import Allocation, Machine, allocate

GB = 10**9


@pytest.mark.parametrize(
    ("machine", "cpus", "gpus", "expected"),
    [
        (Machine(8, 0, 64 * GB), None, None, Allocation(8, 1, 0)),
        (Machine(8, 0, 7 * GB), None, None, Allocation(2, 4, 0)),
        (Machine(8, 0, 64 * GB), 3, None, Allocation(2, 3, 0)),
        (Machine(1, 0, GB), None, None, Allocation(1, 1, 0)),
        (Machine(16, 2, 64 * GB), None, None, Allocation(2, 4, 1)),
        (Machine(16, 2, 64 * GB), None, 0.4, Allocation(4, 4, 0.4)),
        (Machine(4, 2, 64 * GB), None, 0, Allocation(4, 1, 0)),
    ],
)
def test_the_machine_is_filled(machine, cpus, gpus, expected):
    assert allocate(machine, cpus, gpus, 3 * GB) == expected


def test_a_gpu_that_is_not_there_is_not_waited_for():
    with pytest.raises(InputError, match="finds 0 GPUs"):
        allocate(Machine(4, 0, 64 * GB), None, 0.5, GB)


@pytest.mark.parametrize("name", ["SLURM_CPUS_PER_TASK", "SLURM_CPUS_ON_NODE"])
def test_a_slurm_job_keeps_to_its_cores(monkeypatch, name):
    monkeypatch.setenv(name, "1")
    assert Machine.detect().cpus == 1
