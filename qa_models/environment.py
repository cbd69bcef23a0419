"""Leaving a caller's process as it was, when a model or a file is opened in it."""

import gc
import os
from collections.abc import Iterator
from contextlib import contextmanager

# By default ONNX Runtime reports to its makers. It reads the variable once, as it starts.
_SET, _SET_BY_TORCH = {"ORT_DISABLE_TELEMETRY": "1"}, "TORCHINDUCTOR_CACHE_DIR"


@contextmanager
def without_trace() -> Iterator[None]:
    """Afterwards, no variable is new, and torch's random numbers go on from where they were."""
    import torch

    absent = {*_SET, _SET_BY_TORCH} - os.environ.keys()
    os.environ.update({name: value for name, value in _SET.items() if name in absent})
    try:
        with torch.random.fork_rng(devices=[]):
            yield
    finally:
        for name in absent:
            os.environ.pop(name, None)


@contextmanager
def without_collecting() -> Iterator[None]:
    """For work that makes many objects and keeps them, such as reading or importing. Python's
    collector would look through them again and again, and find nothing.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
