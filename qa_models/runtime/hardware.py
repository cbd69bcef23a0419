"""What this machine computes on."""

from functools import cache

import torch

from qa_models.console import say
from qa_models.errors import InputError
from qa_models.runtime.gpu.check import usable_gpus


@cache
def best_device() -> torch.device:
    gpus = usable_gpus(1)
    if gpus.problem:
        say(f"Using the CPU, as {gpus.problem}.")
    return torch.device("cuda" if gpus.usable else "cpu")


def refuse_unusable_gpu() -> None:
    """Before training, which would take many times as long as its user expects."""
    if problem := usable_gpus(1).problem:
        raise InputError(f"{problem}, or set CUDA_VISIBLE_DEVICES to nothing to train on cores")


def trains_in_bfloat16(precision: str, device: torch.device) -> bool:
    """By default only with native instructions: emulated bfloat16 is slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    return has_bfloat16(device)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
