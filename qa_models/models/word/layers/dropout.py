"""Dropout that costs little on a CPU, where drawing random numbers is the slow part."""

import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.word.kernels import operations
from qa_models.models.word.kernels.library import runs_on


class Dropout(nn.Module):
    def __init__(self, config: ModelConfig, probability: float | None = None) -> None:
        super().__init__()
        self.probability = config.dropout if probability is None else probability
        self.per_sequence = config.dropout_mask == "sequence"

    @property
    def active(self) -> bool:
        return self.training and self.probability > 0

    def forward(self, x: Tensor) -> Tensor:
        if not self.active:
            return x
        if self.per_sequence and x.dim() == 3:
            return x * F.dropout(x.new_ones(x.shape[0], 1, x.shape[2]), self.probability)
        if runs_on(x):
            return operations.dropout(x, self.probability)
        return F.dropout(x, self.probability)
