"""The encoders without recurrence: convolutions, self-attention, then a feed-forward network.

Shapes: B sequences, L positions, D width. Every sublayer is `(x, mask) -> x` on [B, L, D].
"""

from collections.abc import Sequence

import numpy as np
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.word.encoders.positions import Positions
from qa_models.models.word.layers.activations import activation
from qa_models.models.word.layers.attention import SelfAttention
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.masking import MaskedConvolution
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.runtime.linear import Linear


def resizing(inputs: int, outputs: int) -> nn.Module:
    return Linear(inputs, outputs) if inputs != outputs else nn.Identity()


class Convolution(nn.Module):
    def __init__(self, config: ModelConfig, width: int, kernel: int) -> None:
        super().__init__()
        self.convolution = MaskedConvolution(width, width, kernel)
        self.activation = activation(config)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.activation(self.convolution(x, mask))


class SeparableConvolution(nn.Module):
    """QANet's: each channel over time, then each position over channels."""

    def __init__(self, config: ModelConfig, width: int, kernel: int) -> None:
        super().__init__()
        self.depthwise = MaskedConvolution(width, width, kernel, groups=width)
        self.pointwise = Linear(width, width)
        self.activation = activation(config)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.activation(self.pointwise(self.depthwise(x, mask)))


class FeedForward(nn.Module):
    def __init__(self, config: ModelConfig, width: int, inner: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(Linear(width, inner), activation(config), Linear(inner, width))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.layers(x)


class Block(nn.Module):
    """Positions are added, then each sublayer computes `x + dropout(sublayer(norm(x)))`."""

    def __init__(
        self, config: ModelConfig, inputs: int, width: int, convolutions: Sequence[nn.Module]
    ) -> None:
        super().__init__()
        self.resize = resizing(inputs, width)
        self.positions = Positions(config, width)
        self.second_positions = config.second_positions
        attention = SelfAttention(width, config.attention_heads)
        self.sublayers = nn.ModuleList(
            [*convolutions, attention, FeedForward(config, width, width)]
        )
        self.norms = nn.ModuleList(LayerNorm(width) for _ in self.sublayers)
        self.dropout = Dropout(config)
        self.output_norm = LayerNorm(width) if config.block_norm else nn.Identity()
        self.survival = np.linspace(1, 1 - config.stochastic_depth, len(self.sublayers)).tolist()

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.positions(self.resize(x))
        for norm, sublayer, survival in zip(self.norms, self.sublayers, self.survival, strict=True):
            if self.second_positions and isinstance(sublayer, SelfAttention):
                x = self.positions(x)
            change = self.dropout(sublayer(norm(x), mask))
            if self.training and survival < 1:
                # One draw for the whole batch. A CUDA graph could not follow a branch on it.
                change = change * F.dropout(change.new_ones(()), 1 - survival)
            x = x + change
        return self.output_norm(x)


class TransformerLayer(nn.Module):
    """The original Transformer's: each sublayer computes `norm(x + dropout(sublayer(x)))`."""

    def __init__(self, config: ModelConfig, inputs: int, width: int, *, first: bool) -> None:
        super().__init__()
        self.enter = nn.Sequential(resizing(inputs, width))
        if first:
            self.enter.append(Positions(config, width))
        self.sublayers = nn.ModuleList(
            [SelfAttention(width, config.attention_heads), FeedForward(config, width, 4 * width)]
        )
        self.norms = nn.ModuleList(LayerNorm(width) for _ in self.sublayers)
        self.dropout = Dropout(config)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.enter(x)
        for norm, sublayer in zip(self.norms, self.sublayers, strict=True):
            x = norm(x + self.dropout(sublayer(x, mask)))
        return x
