"""Keeping torch's threads to the cores that other programs leave free.

Its threads wait for each other after every operation. If one of them has to queue for a core, a
small model runs twenty times more slowly than on a single thread.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

import torch

from qa_models.runtime.slurm import job_cores

_FIRST_LOOK, _LATER_LOOKS = 0.05, 0.25  # seconds; the system counts in hundredths


class _Look(NamedTuple):
    moment: float
    ours: float  # seconds so far that cores have been idle or at this process's work
    free: float = 0  # cores, since the look before


_latest: _Look | None = None


def free_cores() -> int:
    """Lately, and among those that this process may use."""
    global _latest
    if _latest is None:
        first = _look()
        time.sleep(_FIRST_LOOK)
        _latest = _look(first)
    elif time.monotonic() > _latest.moment + _LATER_LOOKS:
        _latest = _look(_latest)
    return max(1, round(_latest.free))


def _look(before: _Look | None = None) -> _Look:
    import psutil  # a bare GPU image may have none

    cores = psutil.cpu_times(percpu=True)
    allowed = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else set()
    if allowed and max(allowed) < len(cores):  # some containers number the cores anew
        cores = [cores[number] for number in allowed]
    ours = time.process_time() + sum(core.idle + getattr(core, "iowait", 0) for core in cores)
    now = time.monotonic()
    return _Look(now, ours, (ours - before.ours) / (now - before.moment) if before else 0)


@contextmanager
def yielding_cores() -> Iterator[Callable[[], None]]:
    """Yields what to call before each batch. Afterwards, torch has the threads that it had."""
    most = torch.get_num_threads()

    def use(threads: int) -> None:
        if threads != torch.get_num_threads():  # setting them empties oneDNN's cache
            torch.set_num_threads(threads)

    try:
        yield lambda: use(min(most, job_cores() or most, free_cores()) if most > 1 else 1)
    finally:
        use(most)
