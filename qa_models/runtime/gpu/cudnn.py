"""Keeping another release of cuDNN, as on AWS's images, from being mixed into torch's own.

Torch finds its own `libcudnn`, but that library's parts look for each other on LD_LIBRARY_PATH
first. A part that is loaded already is not looked for.
"""

import ctypes
import os
import re
from contextlib import suppress
from pathlib import Path

_NEEDED_BY_THE_REST = ("libcudnn_graph", "libcudnn_ops")


def load_own_cudnn() -> None:
    """After torch is imported, and before it first uses cuDNN."""
    maps = Path("/proc/self/maps")
    if not os.environ.get("LD_LIBRARY_PATH") or not maps.exists():
        return
    if loaded := re.search(rb"(/.*)/libcudnn\.so\.(\d+)", maps.read_bytes()):
        folder, major = Path(os.fsdecode(loaded[1])), int(loaded[2])
        for name in (*_NEEDED_BY_THE_REST, "libcudnn_*"):
            for part in sorted(folder.glob(f"{name}.so.{major}")):
                with suppress(OSError):  # the self-test shows whether it was needed
                    ctypes.CDLL(part)
