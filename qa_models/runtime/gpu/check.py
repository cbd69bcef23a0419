"""Whether this machine has GPUs, and whether torch computes correctly on them.

`torch.cuda.is_available` settles neither. It is false for a driver that is too old, and true for
a card that this build has no kernels for, or beside another release's cuDNN.
"""

import os
import re
import shutil
import subprocess
import warnings
from functools import cache
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from qa_models.errors import first_line
from qa_models.runtime.gpu.cudnn import load_own_cudnn
from qa_models.runtime.memory import is_out_of_memory

_OTHER_BUILD = "install a build of torch for this card and driver (pytorch.org/get-started)"
_OTHER_CUDNN = "take other CUDA libraries off LD_LIBRARY_PATH, where they hide torch's own"
# Another process has the card, or has left too little memory for a library to start.
_TAKEN = ("busy or unavailable", "CUBLAS_STATUS_NOT_INITIALIZED")


class Gpus(NamedTuple):
    usable: int = 0
    memory: int = 0  # free bytes of the fullest
    problem: str | None = None  # with one that is there


@cache
def usable_gpus(most: int | None = None) -> Gpus:
    """Of the first so many that this process may see."""
    if not re.match(r"\s*(\d|GPU-|MIG-)", os.environ.get("CUDA_VISIBLE_DEVICES", "0")):
        return Gpus()
    with warnings.catch_warnings(action="ignore"):
        if not torch.cuda.is_available() and not _driver_shows_a_card():
            return Gpus()
        try:
            torch.cuda.init()  # which says why, if there is none for torch
            load_own_cudnn()
            numbers = range(torch.cuda.device_count())[:most]
            return Gpus(len(numbers), min(map(_free_after_test, numbers)))
        except Exception as error:  # an AssertionError from a build for the CPU alone
            return Gpus(problem=described(first_line(error)))


def described(cause: str) -> str:
    hidden = "cudnn" in cause.lower() and os.environ.get("LD_LIBRARY_PATH")
    fix = _OTHER_CUDNN if hidden else _OTHER_BUILD
    return f"torch {torch.__version__} cannot use the GPU ({cause}); {fix}"


def has_driver() -> bool:
    return shutil.which("nvidia-smi") is not None


def admits_one_process() -> bool:
    """Whether some card is set to, as on many shared clusters."""
    return b"Exclusive" in _ask_driver("--query-gpu=compute_mode", "--format=csv")


def _ask_driver(*options: str) -> bytes:
    command = ["nvidia-smi", *options]
    return subprocess.run(command, capture_output=True).stdout if has_driver() else b""


def _driver_shows_a_card() -> bool:
    """Or would, if the machine had been restarted since the driver's update."""
    said = _ask_driver("--list-gpus")
    return said.startswith(b"GPU ") or b"version mismatch" in said


def _free_after_test(number: int) -> int:
    try:
        self_test(torch.device("cuda", number))
        return torch.cuda.mem_get_info(number)[0]
    except RuntimeError as error:
        if is_out_of_memory(error) or any(sign in str(error) for sign in _TAKEN):
            return 0  # it is not broken
        raise


def self_test(device: torch.device) -> None:
    """A tiny LSTM, convolution and attention, forwards and backwards, against the CPU."""
    expected, found = _gradient(torch.device("cpu")), _gradient(device)
    if not (found - expected).norm() < 0.02 * expected.norm():  # TF32 keeps three digits
        raise RuntimeError("an LSTM, a convolution and attention do not give what the CPU does")


@torch.inference_mode(False)
@torch.enable_grad()
def _gradient(device: torch.device) -> Tensor:
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        lstm, convolution = nn.LSTM(16, 16).to(device), nn.Conv2d(16, 16, (1, 3)).to(device)
        words = torch.randn(8, 2, 16).to(device).requires_grad_()
    states = convolution(lstm(words)[0].permute(1, 2, 0)[:, :, None])
    heads = states.permute(0, 2, 3, 1).contiguous()
    attended = F.scaled_dot_product_attention(heads, heads, heads)
    return torch.autograd.grad(attended.square().sum(), words)[0].cpu()
