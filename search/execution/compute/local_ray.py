"""The one place that starts Ray: on loopback, contacting nobody.

With its defaults Ray listens on every interface and asks cloud metadata addresses where it is,
even with usage statistics off. Importing this module must come before importing Ray.
"""

import logging
import os
import secrets
import site
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from dataclasses import replace
from pathlib import Path

if "ray" in sys.modules and os.environ.get("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER") != "0":
    raise RuntimeError("import local_ray before ray, or Ray will listen beyond loopback")

os.environ.update(
    # Read at import. Despite its name, it makes the node's address 127.0.0.1 on Linux too.
    RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    RAY_USAGE_STATS_ENABLED="0",
    # Loopback is open to the machine's other users.
    RAY_AUTH_MODE="token",
)

import ray

from qa_models.errors import InputError
from search.execution.compute.gpus import USE_CORES, checked_gpus
from search.execution.compute.resources import (
    IMPORT_ROOT,
    USERS_HOME,
    WORKER_ENVIRONMENT,
    Demand,
    Machine,
    allocate,
)
from search.storage.scratch import scratch_folder

_OBJECT_STORE_BYTES = 100 * 2**20  # only small messages pass through it
_LONGEST_TEMP = 24  # Ray's sockets lie about 80 characters deeper, and a socket's path ends at 103


class ThisMachine:
    waits = False

    def __init__(self, cpus: int | None, gpus: float | None) -> None:
        self._machine, self._cpus, self._gpus = Machine.detect(), cpus, gpus
        if gpus != 0:
            found = checked_gpus()
            if found.problem:
                raise InputError(f"{found.problem}, {USE_CORES}")
            self._machine = replace(self._machine, gpus=found.usable, gpu_memory=found.memory)
        self.reserve(Demand())

    def reserve(self, demand: Demand) -> None:
        self.demand = demand
        self.allocation = allocate(self._machine, self._cpus, self._gpus, demand)

    def __str__(self) -> str:
        return str(self._machine)

    def slots(self) -> int:
        return self.allocation.slots

    def running(self) -> AbstractContextManager[Path]:
        return local_ray(self._machine.cpus, self._machine.gpus)


@contextmanager
def local_ray(cpus: int, gpus: int) -> Iterator[Path]:
    """Run a private Ray for the length of the block, and yield its scratch folder."""
    parent = tempfile.gettempdir()
    with (
        scratch_folder("qa-", parent if len(parent) <= _LONGEST_TEMP else "/tmp") as home,
        _environment(RAY_AUTH_TOKEN_PATH=str(home / "token"), TUNE_DISABLE_AUTO_INIT="1"),
        # A process's new title would overwrite the TMPDIR by which it is found and ended.
        _environment(SPT_NOENV="1", TMPDIR=str(home), **WORKER_ENVIRONMENT),
        # With ray[default] installed, its agent would call its own node through the user's proxy.
        _environment(no_grpc_proxy="127.0.0.1,localhost"),
        warnings.catch_warnings(action="ignore"),
    ):
        # Only the presence of this file in HOME stops the metadata requests.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        # Ray would make its own token, but announces it on standard error.
        (home / "token").write_text(secrets.token_hex(32))  # only its owner can enter the folder
        # Python finds `pip install --user` packages through HOME. A worker goes back to the real
        # one, for the user's caches and credentials.
        real = {USERS_HOME: str(Path.home()), "PYTHONUSERBASE": site.getuserbase()}
        try:
            with chdir(IMPORT_ROOT), _environment(HOME=str(home), **real):
                ray.init(
                    address="local",  # never join a cluster that happens to be running
                    num_cpus=cpus,
                    num_gpus=gpus,
                    include_dashboard=False,
                    object_store_memory=_OBJECT_STORE_BYTES,
                    log_to_driver=False,
                    logging_level=logging.CRITICAL,
                    _temp_dir=str(home),
                )
            yield home
        finally:
            ray.shutdown()


@contextmanager
def _environment(**values: str) -> Iterator[None]:
    before = dict(os.environ)
    os.environ.update(values)
    try:
        yield
    finally:
        os.environ.clear()
        os.environ.update(before)
