"""How many trials a machine can run at once, and with what."""

import math
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol, Self

from qa_models.console import say
from qa_models.errors import InputError
from qa_models.runtime.slurm import job_cores, job_memory

# Ray would give its workers a niceness of 15, at which any other process starves them.
WORKER_ENVIRONMENT = {"RAY_worker_niceness": "0"}
# Workers import from where the driver was as it joined, and a user's search.py would hide ours.
IMPORT_ROOT = Path(__file__).resolve().parents[3]
USERS_HOME = "SPANSEARCH_USERS_HOME"  # a variable that tells a local Ray's workers the real one
MOST_THREADS = 4  # of a trial, by default
USUAL_GPU_MEMORY = 15 * 10**9  # a T4's, until a card has been seen


@dataclass(frozen=True)
class Machine:
    cpus: int
    gpus: int
    memory: int
    gpu_memory: int = USUAL_GPU_MEMORY  # of each

    @classmethod
    def detect(cls) -> Self:
        """Within the limits of a container or a batch job. GPUs are not looked for."""
        from ray._common.utils import get_system_memory
        from ray._private.utils import get_num_cpus

        cpus, memory = int(get_num_cpus(override_docker_cpu_warning=True)), get_system_memory()
        cpus = min(cpus, os.process_cpu_count() or cpus, job_cores() or cpus)
        return cls(max(1, cpus), 0, min(memory, job_memory() or memory))

    def holds(self, each: Allocation) -> int:
        """How many such trials at once. A share of a GPU cannot straddle two."""
        limits = [self.cpus // each.cpus]
        limits += [self.gpus * int(1 / each.gpus)] if each.gpus else []
        limits += [self.memory // each.memory] if each.memory else []
        return min(limits)

    def __str__(self) -> str:
        return f"{self.cpus} cores, {self.gpus} GPUs and {self.memory / 1e9:.0f} GB of memory"


@dataclass(frozen=True)
class Demand:
    """What a search's trials ask of the machines."""

    memory: int = 0  # bytes for each
    gpu_memory: int | None = None  # likewise, unless one should have a card to itself
    trials: int | None = None  # in all, if that is known
    most_per_gpu: int | None = None  # once more than that have run out of memory
    threads: int = 1  # for each, where there is no GPU


@dataclass(frozen=True)
class Allocation:
    slots: int  # trials at once
    cpus: int  # for each
    gpus: float
    memory: int = 0  # reserved on a cluster, where Ray chooses the node
    node: str | None = None  # the address of the only one to use
    per_gpu: int = 1  # trials at once

    @property
    def whole_gpu(self) -> Self:
        """For one task that stands in for all the trials on a GPU."""
        if self.per_gpu == 1:
            return self
        cpus, memory = self.per_gpu * self.cpus, self.per_gpu * self.memory
        return replace(self, cpus=cpus, gpus=1, memory=memory)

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
        gpus = f" and {self.gpus:.2g} GPU" if self.gpus else ""
        return f"{self.slots} at a time, each on {self.cpus} core{'s' * (self.cpus > 1)}{gpus}"


class Compute(Protocol):
    """Where trials run: this machine, or a cluster."""

    waits: bool  # for its first worker, which --time does not count
    demand: Demand

    @property
    def allocation(self) -> Allocation: ...

    def reserve(self, demand: Demand) -> None:
        """From now on, allocate for this."""

    def slots(self) -> int:
        """Trials at once, as of now."""

    def running(self) -> AbstractContextManager[Path]:
        """Ray is ready for the length of the block, which gets a scratch folder."""


def allocate(machine: Machine, cpus: int | None, gpus: float | None, demand: Demand) -> Allocation:
    """By default the GPUs are filled, or else the cores."""
    if gpus is not None and gpus > machine.gpus:
        raise InputError(f"--gpus-per-trial is {gpus:g}, but torch finds {machine.gpus} GPUs")
    if cpus is not None and cpus > machine.cpus:
        raise InputError(f"--cpus-per-trial is {cpus}, but there are {machine.cpus} cores")
    gpus = gpu_share([machine], cpus, gpus, demand)
    least = cpus or (1 if gpus else even_share(machine.cpus, demand.threads))
    slots = max(1, machine.holds(Allocation(0, least, gpus, demand.memory)))
    per_gpu = min(slots, int(1 / gpus)) if gpus else 1
    return Allocation(
        slots, cpus or min(MOST_THREADS, machine.cpus // slots), gpus, per_gpu=per_gpu
    )


def even_share(cores: int, most: int) -> int:
    """For each of the fewest trials that take up the cores with no more than `most`."""
    return cores // math.ceil(cores / most)


def gpu_share(
    machines: Sequence[Machine], cpus: int | None, given: float | None, demand: Demand
) -> float:
    """Of one GPU, for each trial. Ray fills a card before it turns to the next, so the default
    also leaves each card its part of the cores, of the memory and of the trials.
    """
    if given is not None:
        return given and max(given, _share_of(demand.most_per_gpu))
    if not (machines := [machine for machine in machines if machine.gpus]):
        return 0
    if demand.gpu_memory is None:
        return 1
    on_host = Allocation(0, cpus or 1, 0, demand.memory)
    limits = [machine.holds(on_host) // machine.gpus for machine in machines]
    limits += [machine.gpu_memory // demand.gpu_memory for machine in machines]
    if demand.trials:
        limits.append(math.ceil(demand.trials / sum(machine.gpus for machine in machines)))
    return max(_share_of(max(1, min(limits))), _share_of(demand.most_per_gpu))


def thin_out(compute: Compute, crowd: int) -> None:
    """After memory ran out with so many trials on a GPU. Of several that did, the first counts."""
    if compute.allocation.per_gpu >= crowd:
        compute.reserve(replace(compute.demand, most_per_gpu=2 * crowd // 3))
        say(f"Memory ran out with {crowd} trials on a GPU. Now {compute.allocation}.")


def _share_of(trials: int | None) -> float:
    """Ray counts a GPU in ten-thousandths."""
    return 10_000 // trials / 10_000 if trials else 0
