"""The encoders without recurrence: convolutions, self-attention, then a feed-forward network.

Shapes: B sequences, L positions, D model width.
"""

import math
from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.layers.dropout import Dropout
from qa_models.layers.masking import IMPOSSIBLE, MaskedConvolution


def sinusoids(x: Tensor) -> Tensor:
    """The Transformer's positional encoding for `x`: [L, D]."""
    _, length, width = x.shape
    rates = torch.exp(torch.arange(0, width, 2, device=x.device) * (-math.log(10_000) / width))
    angles = torch.arange(length, device=x.device)[:, None] * rates
    return torch.cat([angles.sin(), angles.cos()], dim=-1).to(x.dtype)


class Convolution(nn.Module):
    """A convolution and its ReLU."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.convolution = MaskedConvolution(width, width, kernel)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return F.relu(self.convolution(x, mask))


class SeparableConvolution(nn.Module):
    """QANet's: each channel over time, then each position over channels."""

    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.depthwise = MaskedConvolution(width, width, kernel, groups=width)
        self.pointwise = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return F.relu(self.pointwise(self.depthwise(x, mask)))


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.inputs = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        query, key, value = self.inputs(x).unflatten(-1, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        if self.training and not x.is_cuda:
            # On a CPU the fused kernel's backward pass is slower than these products.
            bias = torch.where(mask, 0.0, IMPOSSIBLE).to(query.dtype)[:, None, None]
            attended = ((query * query.shape[-1] ** -0.5) @ key.mT + bias).softmax(-1) @ value
        else:
            attended = F.scaled_dot_product_attention(query, key, value, mask[:, None, None])
        return self.output(attended.transpose(1, 2).flatten(2))


class FeedForward(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return self.layers(x)


class Block(nn.Module):
    """Positions are added, then each sublayer computes `x + dropout(sublayer(norm(x)))`."""

    def __init__(self, config: ModelConfig, inputs: int, convolutions: Sequence[nn.Module]) -> None:
        super().__init__()
        width = config.width
        self.resize = nn.Linear(inputs, width) if inputs != width else nn.Identity()
        self.sublayers = nn.ModuleList(
            [*convolutions, SelfAttention(width, config.attention_heads), FeedForward(width)]
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.sublayers)
        self.dropout = Dropout(config)
        self.output_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.resize(x)
        x = x + sinusoids(x)
        for norm, sublayer in zip(self.norms, self.sublayers, strict=True):
            x = x + self.dropout(sublayer(norm(x), mask))
        return self.output_norm(x)
