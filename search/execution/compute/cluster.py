"""Joining a running Ray cluster from one of its nodes, and checking it before any training."""

import json
import logging
import os
import secrets
import signal
import socket
import time
import warnings
from collections.abc import Iterator
from contextlib import chdir, contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from qa_models.console import say
from qa_models.errors import InputError
from qa_models.runtime.gpu.check import Gpus
from search.execution.compute.capacity import Capacity, Launcher, machine_of
from search.execution.compute.gpus import USE_CORES, checked_gpus, problem_with_declared
from search.execution.compute.resources import (
    IMPORT_ROOT,
    USUAL_GPU_MEMORY,
    WORKER_ENVIRONMENT,
    Allocation,
    Demand,
)
from search.storage.scratch import scratch_folder
from search.storage.store import StorageError, Store

POLL_SECONDS = 2
_FIX = "give --storage s3://BUCKET/PREFIX, or a folder that every node mounts at one path"


class _Node(NamedTuple):
    address: str
    storage: str | None  # what keeps it from the store
    gpus: Gpus | None  # if trials would use them


class Cluster:
    waits = True

    def __init__(
        self, address: str, store: Store | None, cpus: int | None, gpus: float | None
    ) -> None:
        _connect(address)
        launched = Path.home() / "ray_bootstrap_config.yaml"  # `ray up` writes it as JSON
        config = json.loads(launched.read_bytes()) if launched.exists() else None
        self._launcher = Launcher.of(config) if config else Launcher()
        self._store, self._cpus, self._gpus = store, cpus, gpus
        self._slots, self._counted = 1, 0.0
        self.demand, self._gpu_memory = Demand(), USUAL_GPU_MEMORY
        capacity = self._capacity()
        if store is None and not capacity.alone:
            raise InputError(f"this cluster has, or can have, several nodes; {_FIX}")
        if store and gpus is None and capacity.alone and not config and not capacity.head.gpus:
            raise InputError(
                "no worker has joined, so it is unknown whether they have GPUs; "
                "give --gpus-per-trial 1 to wait for them, or 0 to train on cores"
            )

    def __str__(self) -> str:
        return str(self._capacity())

    def reserve(self, demand: Demand) -> None:
        self.demand, self._counted = demand, 0.0
        vars(self).pop("allocation", None)

    @cached_property
    def allocation(self) -> Allocation:
        said, sizes = None, (self._cpus, self._gpus, self.demand)
        while not (found := (capacity := self._capacity()).allocation(*sizes)):
            if self._store is None:
                raise InputError(f"this node is too small for a trial, and for others, {_FIX}")
            if said != capacity.missing:
                said = capacity.missing
                say(
                    f"Waiting for {said or 'more'} workers to join. "
                    + "With --gpus-per-trial 0, training would use cores." * (self._gpus is None)
                )
            time.sleep(POLL_SECONDS)
        # Without shared storage, a node that joins later must get no trial.
        return found if self._store else replace(found, node=ray.util.get_node_ip_address())

    def slots(self) -> int:
        if self._store and time.monotonic() > self._counted + POLL_SECONDS:
            self._slots, self._counted = self._capacity().slots(self.allocation), time.monotonic()
        return self._slots if self._store else self.allocation.slots

    @contextmanager
    def running(self) -> Iterator[Path]:
        if self._store or self.allocation.gpus:
            self._check_nodes()
        with (
            scratch_folder("qa-") as scratch,
            warnings.catch_warnings(action="ignore"),
        ):
            yield scratch

    def _check_nodes(self) -> None:
        found = self._inspected()
        for node, storage, gpus in found:
            if storage:
                raise InputError(f"node {node} {storage}; {_FIX}, and its credentials")
            if gpus and (problem := gpus.problem):
                raise InputError(f"on node {node}, {problem}, {USE_CORES}")
        declared = {node.address: node.gpus for node in found if node.gpus}
        for address in (address for address, gpus in declared.items() if not gpus.usable):
            say(f"Node {address} declares a GPU but has no NVIDIA driver. It will train on cores.")
        real = (gpus.memory for gpus in declared.values() if gpus.usable)
        self._gpu_memory = min(real, default=USUAL_GPU_MEMORY)
        self.reserve(self.demand)

    def _inspected(self) -> list[_Node]:
        """One node that can hold a trial, which may have to be started, and all that are up."""
        allocation, store, probe = self.allocation, self._store, f".probe-{secrets.token_hex(8)}"
        task = ray.remote(max_calls=1)(_inspect)
        if store:
            store.write(probe, b"")
        try:
            jobs = [task.options(**allocation.request).remote(store, probe, allocation.gpus > 0)]
            if not ray.wait(jobs, timeout=20)[0]:
                say(
                    "Waiting for a worker that can hold a trial. `ray status` shows the autoscaler."
                )
            ray.wait(jobs)  # a card may admit only one process
            for node in _nodes() if store else ():
                place = NodeAffinitySchedulingStrategy(node["NodeID"], soft=True)
                there = task.options(num_cpus=0, scheduling_strategy=place)
                on_gpu = allocation.gpus > 0 and {"CPU", "GPU"} <= node["Resources"].keys()
                jobs.append(there.remote(store, probe, on_gpu))
            return ray.get(jobs)
        except ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise InputError(
                f"is this release installed on every node? One says: {cause}"
            ) from error
        finally:
            if store:
                store.remove(probe)

    def _capacity(self) -> Capacity:
        head, *workers = sorted(
            _nodes(), key=lambda n: "node:__internal_head__" not in n["Resources"]
        )
        machines = [machine_of(node["Resources"]) for node in workers]
        return Capacity(machine_of(head["Resources"]), machines, self._launcher, self._gpu_memory)


def _nodes() -> list[dict[str, Any]]:
    return [node for node in ray.nodes() if node["Alive"]]


def _connect(address: str) -> None:
    """Not `ray.init`'s other kinds of address, one of which starts Ray with its defaults."""
    host, _, port = address.rpartition(":")
    if address != "auto" and ("/" in address or not host or not port.isdecimal()):
        raise InputError(f"--address {address}: run this on the head, with auto or HOST:PORT")
    os.environ.update(RAY_USAGE_STATS_ENABLED="0", TUNE_DISABLE_AUTO_INIT="1")
    os.environ.pop("RAY_ADDRESS", None)  # it would override auto
    try:
        if address != "auto":  # Ray would try for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
        with warnings.catch_warnings(action="ignore"), chdir(IMPORT_ROOT):
            ray.init(
                address=address,
                runtime_env={"env_vars": WORKER_ENVIRONMENT},
                log_to_driver=False,
                logging_level=logging.CRITICAL,
            )
    except (OSError, OverflowError, ray.exceptions.AuthenticationError) as error:
        raise InputError(f"--address {address}: cannot join a Ray cluster: {error}") from error
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Ray has put its own in its place


def _inspect(store: Store | None, probe: str, on_gpu: bool) -> _Node:
    problem, gpus = None, None
    try:
        if store and store.read(probe) is None:
            problem = f"does not see the head's files in {store}"
        elif store:
            store.write(probe, b"")
    except StorageError as error:
        problem = str(error)
    if on_gpu:
        gpus = checked_gpus()
        gpus = gpus._replace(problem=problem_with_declared(gpus))
    return _Node(ray.util.get_node_ip_address(), problem, gpus)
