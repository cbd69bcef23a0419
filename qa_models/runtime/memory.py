"""Running out of memory, and steering glibc's allocator, which serves torch's CPU tensors.

Left alone, it maps every large tensor afresh, so that a quarter of a step goes to page faults,
and batches of many shapes fragment the rest of its heap to twice what is in use.
"""

import ctypes
import mmap
import platform
import re
from pathlib import Path

import torch

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from malloc.h
_COMFORTABLE = 2_300_000_000
_HEADROOM = 1_800_000_000  # more than a step uses, or each would have to fault its memory in again
_OUT_OF_MEMORY = (
    "out of memory",  # CUDA
    "_ALLOC_FAILED",  # cuBLAS, cuDNN
    "_ALLOCATION_FAILED",
    "can't allocate memory",  # the CPU
    "std::bad_alloc",
)
_NO_KERNEL = re.compile("could not (create|execute) a primitive")  # oneDNN gives no reason

_ceiling = _COMFORTABLE


def is_out_of_memory(error: BaseException) -> bool:
    """Most of torch's allocators say so only in a RuntimeError's words."""
    return isinstance(error, MemoryError) or any(sign in str(error) for sign in _OUT_OF_MEMORY)


def may_retry_smaller(error: BaseException) -> bool:
    if _NO_KERNEL.search(str(error)):
        torch.backends.mkldnn.set_flags(False)  # after one such failure, it builds no kernel again
        return True
    return is_out_of_memory(error)


def reuse_freed_memory() -> None:
    """From now on, keep what a step frees for the next one."""
    if _GLIBC is not None:
        _GLIBC.mallopt(_M_MMAP_MAX, 0)
        _GLIBC.mallopt(_M_TRIM_THRESHOLD, _COMFORTABLE)


def release_spare_memory() -> None:
    """Hand freed memory back to the system if the process has grown large."""
    global _ceiling
    if _GLIBC is not None and _resident() > _ceiling:
        _GLIBC.malloc_trim(0)
        _ceiling = max(_COMFORTABLE, _resident() + _HEADROOM)


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * mmap.PAGESIZE
