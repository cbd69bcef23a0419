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
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from qa_models.console import say
from qa_models.errors import InputError
from search.execution.compute.capacity import Capacity, Launcher, machine_of
from search.execution.compute.resources import IMPORT_ROOT, WORKER_ENVIRONMENT, Allocation
from search.storage.scratch import scratch_folder
from search.storage.store import StorageError, Store

POLL_SECONDS = 2
_FIX = "give --storage s3://BUCKET/PREFIX, or a folder that every node mounts at one path"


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
        self._slots, self._counted, self._memory = 1, 0.0, 0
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

    def reserve(self, memory: int) -> None:
        self._memory = memory
        vars(self).pop("allocation", None)

    @cached_property
    def allocation(self) -> Allocation:
        said, sizes = None, (self._cpus, self._gpus, self._memory)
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
        if self._store:
            self._check_nodes(self._store)
        with (
            scratch_folder("qa-") as scratch,
            warnings.catch_warnings(action="ignore"),
        ):
            yield scratch

    def _check_nodes(self, store: Store) -> None:
        """Every node that is up, and one that can hold a trial, which may have to be started."""
        allocation, probe = self.allocation, f".probe-{secrets.token_hex(8)}"
        task = ray.remote(max_calls=1)(_inspect)
        store.write(probe, b"")
        try:
            first = task.options(**allocation.request).remote(store, probe)
            if not ray.wait([first], timeout=20)[0]:
                say(
                    "Waiting for a worker that can hold a trial. `ray status` shows the autoscaler."
                )
            places = [NodeAffinitySchedulingStrategy(n["NodeID"], soft=True) for n in _nodes()]
            others = (task.options(num_cpus=0, scheduling_strategy=place) for place in places)
            found = ray.get([first, *(other.remote(store, probe) for other in others)])
        except ray.exceptions.RayError as error:
            cause = str(error).strip().rpartition("\n")[2]
            raise InputError(
                f"is this release installed on every node? One says: {cause}"
            ) from error
        finally:
            store.remove(probe)
        for node, problem, _ in found:
            if problem:
                raise InputError(f"node {node} {problem}; {_FIX}, and its credentials")
        if allocation.gpus and not found[0][2]:
            say(f"Node {found[0][0]} declares a GPU that torch cannot use. It will train on cores.")

    def _capacity(self) -> Capacity:
        head, *workers = sorted(
            _nodes(), key=lambda n: "node:__internal_head__" not in n["Resources"]
        )
        machines = [machine_of(node["Resources"]) for node in workers]
        return Capacity(machine_of(head["Resources"]), machines, self._launcher)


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


def _inspect(store: Store, probe: str) -> tuple[str, str | None, bool]:
    """This node's address, what keeps it from the store, and whether it can use the GPU it got."""
    problem, usable = None, False
    try:
        if store.read(probe) is None:
            problem = f"does not see the head's files in {store}"
        else:
            store.write(probe, b"")
    except StorageError as error:
        problem = str(error)
    if ray.get_gpu_ids():
        import torch

        usable = torch.cuda.is_available()
    return ray.util.get_node_ip_address(), problem, usable
