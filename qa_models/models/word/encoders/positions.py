"""Positional encodings."""

import math
from functools import cache

import torch
from torch import Tensor, nn

from qa_models.config import ModelConfig

LEARNED_POSITIONS = 512  # later ones, which training seldom meets, keep their sinusoids


def sinusoids(length: int, width: int, device: torch.device) -> Tensor:
    """The Transformer's encoding: [length, width]."""
    return _table(max(1024, 2 ** (length - 1).bit_length()), width, device)[:length]


@cache  # for good, since a CUDA graph goes on reading the memory that it was recorded with
def _table(length: int, width: int, device: torch.device) -> Tensor:
    rates = torch.exp(torch.arange(0, width, 2, device=device) * (-math.log(10_000) / width))
    angles = torch.arange(length, device=device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1)


class Positions(nn.Module):
    """Adds an encoding to [B, L, D]. A learned one starts as the sinusoids."""

    def __init__(self, config: ModelConfig, width: int) -> None:
        super().__init__()
        self.table = None
        if config.positions == "learned":
            start = sinusoids(LEARNED_POSITIONS, width, torch.device("cpu"))
            self.table = nn.Parameter(start.clone())

    def forward(self, x: Tensor) -> Tensor:
        _, length, width = x.shape
        encoding = sinusoids(length, width, x.device)
        if self.table is not None:
            encoding = torch.cat([self.table[:length], encoding[LEARNED_POSITIONS:]])
        return x + encoding.to(x.dtype)
