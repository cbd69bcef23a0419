"""How many trials a machine can run at once, and with what."""

import os
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, Self

from qa_models.errors import InputError
from qa_models.runtime.slurm import job_cores

# Ray would give its workers a niceness of 15, at which any other process starves them.
WORKER_ENVIRONMENT = {"RAY_worker_niceness": "0"}
# Workers import from where the driver was as it joined, and a user's search.py would hide ours.
IMPORT_ROOT = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Machine:
    cpus: int
    gpus: int
    memory: int

    @classmethod
    def detect(cls) -> Self:
        """Within the limits of a container or a batch job. A GPU counts if torch can use it."""
        import torch
        from ray._common.utils import get_system_memory
        from ray._private.utils import get_num_cpus

        cpus = int(get_num_cpus(override_docker_cpu_warning=True))
        if hasattr(os, "sched_getaffinity"):
            cpus = min(cpus, len(os.sched_getaffinity(0)))
        cpus = min(cpus, job_cores() or cpus)
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        return cls(max(1, cpus), gpus, get_system_memory())

    def holds(self, each: Allocation) -> int:
        """How many such trials at once. A share of a GPU cannot straddle two."""
        limits = [self.cpus // each.cpus]
        limits += [self.gpus * int(1 / each.gpus)] if each.gpus else []
        limits += [self.memory // each.memory] if each.memory else []
        return min(limits)

    def __str__(self) -> str:
        return f"{self.cpus} cores, {self.gpus} GPUs and {self.memory / 1e9:.0f} GB of memory"


@dataclass(frozen=True)
class Allocation:
    slots: int  # trials at once
    cpus: int  # for each
    gpus: float
    memory: int = 0  # reserved on a cluster, where Ray chooses the node
    node: str | None = None  # the address of the only one to use

    @property
    def bundle(self) -> dict[str, float]:
        """One trial's resources, by Ray's names."""
        return {"CPU": self.cpus, "GPU": self.gpus, "memory": self.memory, **self._pin}

    @property
    def request(self) -> dict[str, Any]:
        """The same, as a task's options."""
        sizes = {"num_cpus": self.cpus, "num_gpus": self.gpus, "memory": self.memory or None}
        return {**sizes, "resources": self._pin}

    @property
    def _pin(self) -> dict[str, float]:
        return {f"node:{self.node}": 0.001} if self.node else {}

    def __str__(self) -> str:
        gpus = f" and {self.gpus:g} GPU" if self.gpus else ""
        return f"{self.slots} at a time, each on {self.cpus} core{'s' * (self.cpus > 1)}{gpus}"


class Compute(Protocol):
    """Where trials run: this machine, or a cluster."""

    waits: bool  # for its first worker, which --time does not count

    @property
    def allocation(self) -> Allocation: ...

    def reserve(self, memory: int) -> None:
        """From now on, so many bytes for each trial."""

    def slots(self) -> int:
        """Trials at once, as of now."""

    def running(self) -> AbstractContextManager[Path]:
        """Ray is ready for the length of the block, which gets a scratch folder."""


def allocate(machine: Machine, cpus: int | None, gpus: float | None, memory: int) -> Allocation:
    """By default a trial per GPU, or else per core: a second thread adds little to one model."""
    gpus = min(1, machine.gpus) if gpus is None else gpus
    if gpus > machine.gpus:
        raise InputError(f"--gpus-per-trial is {gpus:g}, but torch finds {machine.gpus} GPUs")
    if cpus is not None and cpus > machine.cpus:
        raise InputError(f"--cpus-per-trial is {cpus}, but there are {machine.cpus} cores")
    slots = max(1, machine.holds(Allocation(0, cpus or 1, gpus, memory)))
    return Allocation(slots, cpus or min(4, machine.cpus // slots), gpus)
