"""How many trials a cluster can run, counting the nodes that its autoscaler could add."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

from qa_models.errors import InputError
from search.execution.compute.resources import Allocation, Machine, allocate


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

    @property
    def machines(self) -> list[Machine]:
        return [self.head, *max(self.launcher.scalable, self.workers, key=len)]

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

    def allocation(self, cpus: int | None, gpus: float | None, memory: int) -> Allocation | None:
        """None while it depends on nodes that have not joined. GPUs are used if any may come."""
        if gpus is None:
            gpus = min(1, max(machine.gpus for machine in self.machines))
            if not gpus and self.missing:
                return None
        able = [m for m in self.machines if m.cpus >= (cpus or 1) and m.gpus >= gpus]
        if not able:
            if self.missing or self.launcher == Launcher():
                return None
            raise InputError(
                f"no node of this cluster has {cpus or 1} cores and {gpus:g} GPUs for a trial"
            )
        each = cpus or (min(allocate(m, None, gpus, memory).cpus for m in able) if gpus else 1)
        memory = min(memory, *(machine.memory for machine in able))
        return Allocation(self.slots(Allocation(0, each, gpus, memory)), each, gpus, memory)

    def slots(self, each: Allocation) -> int:
        """At least one, so that a trial is waiting when a worker returns."""
        return max(1, sum(machine.holds(each) for machine in self.machines))
