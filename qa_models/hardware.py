"""What this machine computes on."""

import ctypes
import platform
import resource
from pathlib import Path

import torch

from qa_models.config import TrainingConfig

_SPARE_MEMORY = 600 * 10**6
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_resident_after_release = 0


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def trains_in_bfloat16(config: TrainingConfig, device: torch.device) -> bool:
    """By default only with native instructions: emulated bfloat16 is slower than float32."""
    if config.precision != "auto":
        return config.precision == "bfloat16"
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def release_spare_memory() -> None:
    """Hand freed memory back to the system, once there may be 600 MB of it.

    Batches of many shapes fragment glibc's heap, which otherwise grows to twice what is in use.
    What is handed back must be faulted in again, so doing it after every step would be slow.
    """
    global _resident_after_release
    if _GLIBC is not None and _resident() > _resident_after_release + _SPARE_MEMORY:
        _GLIBC.malloc_trim(0)
        _resident_after_release = _resident()


def _resident() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
