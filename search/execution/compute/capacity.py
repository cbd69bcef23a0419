"""How many trials a cluster can run, counting the nodes that its autoscaler could add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

from qa_models.errors import InputError
from search.execution.compute.resources import (
    USUAL_GPU_MEMORY,
    Allocation,
    Demand,
    Machine,
    allocate,
    even_share,
    gpu_share,
)


def machine_of(resources: Mapping[str, float]) -> Machine:
    cpus, gpus, memory = (int(resources.get(name, 0)) for name in ("CPU", "GPU", "memory"))
    return Machine(cpus, gpus, memory)


@dataclass(frozen=True)
class Launcher:
    """What `ray up` was asked for."""

    scalable: list[Machine] = field(default_factory=list)  # a worker for each that it may start
    listed: int = 0  # workers of the local provider, whose sizes are unknown until they join

    @classmethod
    def of(cls, config: Mapping[str, Any]) -> Self:
        """From the configuration as `ray up` completes it and leaves it on the head."""
        most = config["max_workers"]
        if config["provider"]["type"] == "local":
            return cls(listed=most)
        workers = [
            machine_of(kind["resources"])
            for name, kind in config["available_node_types"].items()
            if name != config["head_node_type"]
            for _ in range(min(most, kind["max_workers"]))
        ]
        return cls(sorted(workers, key=lambda machine: -machine.gpus)[:most])


@dataclass(frozen=True)
class Capacity:
    head: Machine
    workers: Sequence[Machine]  # that are up
    launcher: Launcher
    gpu_memory: int = USUAL_GPU_MEMORY  # of the smallest card

    @property
    def machines(self) -> list[Machine]:
        machines = self.head, *max(self.launcher.scalable, self.workers, key=len)
        return [replace(machine, gpu_memory=self.gpu_memory) for machine in machines]

    @property
    def alone(self) -> bool:
        return len(self.machines) == 1 and not self.launcher.listed

    @property
    def missing(self) -> int:
        return max(0, self.launcher.listed - len(self.workers))

    def __str__(self) -> str:
        cpus, gpus = (sum(getattr(m, kind) for m in self.machines) for kind in ("cpus", "gpus"))
        return (
            f"Up to {len(self.machines)} nodes with {cpus} cores and {gpus} GPUs; "
            f"{1 + len(self.workers)} up now"
        )

    def allocation(self, cpus: int | None, gpus: float | None, demand: Demand) -> Allocation | None:
        """None while it depends on nodes that have not joined. GPUs are used if any may come."""
        if gpus is None and self.missing and not any(machine.gpus for machine in self.machines):
            return None
        gpus = gpu_share([m for m in self.machines if m.cpus], cpus, gpus, demand)
        able = [m for m in self.machines if m.cpus >= (cpus or 1) and m.gpus >= gpus]
        if not able:
            if self.missing or self.launcher == Launcher():
                return None
            raise InputError(
                f"no node of this cluster has {cpus or 1} cores and {gpus:g} GPUs for a trial"
            )
        own = [allocate(machine, cpus, gpus, demand) for machine in able]
        shares = (even_share(machine.cpus, demand.threads) for machine in able)
        threads = cpus or min((each.cpus for each in own) if gpus else shares)
        memory = min(demand.memory, *(machine.memory for machine in able))
        each = Allocation(0, threads, gpus, memory, per_gpu=min(each.per_gpu for each in own))
        return replace(each, slots=self.slots(each))

    def slots(self, each: Allocation) -> int:
        """At least one, so that a trial is waiting when a worker returns."""
        return max(1, sum(machine.holds(each) for machine in self.machines))
