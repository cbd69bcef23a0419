"""The configured non-linearity, and the highway layer built on it."""

import torch
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.runtime.linear import Linear


def activation(config: ModelConfig) -> nn.Module:
    return nn.GELU() if config.activation == "gelu" else nn.ReLU()


class Highway(nn.Module):
    def __init__(self, config: ModelConfig, size: int) -> None:
        super().__init__()
        self.gate = Linear(size, size)
        self.transform = Linear(size, size)
        self.activation = activation(config)

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.sigmoid(self.gate(x)) * (self.activation(self.transform(x)) - x)
