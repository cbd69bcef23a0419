"""What this machine computes on."""

import torch


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def trains_in_bfloat16(precision: str, device: torch.device) -> bool:
    """By default only with native instructions: emulated bfloat16 is slower than float32."""
    if precision != "auto":
        return precision == "bfloat16"
    return has_bfloat16(device)


def has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()
