"""How many trials this machine can run at once, and with what."""

import os
from dataclasses import dataclass
from typing import Self

from qa_models.errors import InputError

TRIAL_MEMORY = 3 * 10**9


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
        gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
        return cls(max(1, cpus), gpus, get_system_memory())


@dataclass(frozen=True)
class Allocation:
    slots: int  # trials at once
    cpus: int  # for each
    gpus: float

    def __str__(self) -> str:
        gpus = f" and {self.gpus:g} GPU" if self.gpus else ""
        return f"{self.slots} at a time, each on {self.cpus} core{'s' * (self.cpus > 1)}{gpus}"


def allocate(machine: Machine, cpus: int | None, gpus: float | None) -> Allocation:
    """By default a trial per GPU, or else per core: a second thread adds little to one model."""
    gpus = min(1, machine.gpus) if gpus is None else gpus
    if gpus > machine.gpus:
        raise InputError(f"--gpus-per-trial is {gpus:g}, but torch finds {machine.gpus} GPUs")
    if cpus is not None and cpus > machine.cpus:
        raise InputError(f"--cpus-per-trial is {cpus}, but there are {machine.cpus} cores")
    slots = min(machine.cpus // (cpus or 1), max(1, machine.memory // TRIAL_MEMORY))
    if gpus:
        slots = min(slots, machine.gpus * int(1 / gpus))  # a share cannot straddle two GPUs
    return Allocation(slots, cpus or min(4, machine.cpus // slots), gpus)
