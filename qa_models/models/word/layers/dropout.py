"""Dropout that costs little on a CPU, where drawing random numbers is the slow part."""

from functools import lru_cache

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig

_OFFSETS = 2**20  # and so the distinct masks of one size


class Dropout(nn.Module):
    def __init__(self, config: ModelConfig, probability: float | None = None) -> None:
        super().__init__()
        self.probability = config.dropout if probability is None else probability
        self.per_sequence = config.dropout_mask == "sequence"

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self.probability:
            return x
        if self.per_sequence and x.dim() == 3:
            return x * self._dropped(x.new_ones(len(x), 1, x.shape[2]))
        return self._dropped(x)

    def _dropped(self, x: Tensor) -> Tensor:
        """A CPU takes the mask from a long one that was drawn once, at a random offset."""
        if not x.is_cpu:
            return F.dropout(x, self.probability)
        size, offset = x.numel(), int(torch.randint(_OFFSETS, ()))
        room = max(_OFFSETS, 2 ** size.bit_length())
        drawn = _long_mask(_OFFSETS + room, self.probability, x.dtype)
        return x * drawn[offset : offset + size].view(x.shape)


@lru_cache(maxsize=12)
def _long_mask(size: int, probability: float, dtype: torch.dtype) -> Tensor:
    """The same in every process, so that a resumed run goes on as an unbroken one would."""
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= probability
    return (kept / (1 - probability)).to(dtype)
