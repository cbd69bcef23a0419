"""A linear layer that predicts at full speed on every maker's processor."""

import torch
from torch import Tensor, nn

from qa_models.models.word.kernels.operations import product


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
            return super().forward(x)
        return product(x.flatten(0, -2), self.weight, self.bias).unflatten(0, x.shape[:-1])
