"""Dropout that costs little on a CPU, where drawing random numbers is the slow part."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig

_LEVELS = 2**16


class Dropout(nn.Module):
    def __init__(self, config: ModelConfig, probability: float | None = None) -> None:
        super().__init__()
        self.probability = config.dropout if probability is None else probability
        self.per_sequence = config.dropout_mask == "sequence"

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or self.probability == 0:
            return x
        if self.per_sequence and x.dim() == 3:
            return x * F.dropout(x.new_ones(x.shape[0], 1, x.shape[2]), self.probability)
        if x.is_cuda:
            return F.dropout(x, self.probability)
        # One 64-bit draw decides four elements.
        draws = torch.empty(-(-x.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
        levels = draws.view(torch.int16)[: x.numel()].view(x.shape)
        lowest_kept = round(self.probability * _LEVELS) - _LEVELS // 2
        kept = levels.clamp_(lowest_kept - 1, lowest_kept).sub_(lowest_kept - 1)  # 0 or 1
        return x * kept.to(x.dtype).div_(1 - self.probability)
