"""Bidirectional LSTMs that ignore padding without packing, so that the fused kernels run.

Shapes: B sequences, L positions, D features.
"""

from typing import Any

import torch
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.word.kernels import operations
from qa_models.models.word.kernels.library import runs_on
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.normalization import LayerNorm


class _Reverse(torch.autograd.Function):
    """Reorders rows by a permutation that is its own inverse, so the gradient needs no scatter."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, order: Tensor) -> Tensor:
        ctx.save_for_backward(order)
        return x.flatten(0, 1).index_select(0, order).view(x.shape)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (order,) = ctx.saved_tensors
        return gradient.flatten(0, 1).index_select(0, order).view(gradient.shape), None


def _reversing_order(mask: Tensor) -> Tensor:
    """[B, L] -> [L * B]: reverses each time-major sequence within its own length."""
    size, length = mask.shape
    positions = torch.arange(length, device=mask.device)[:, None]
    source = torch.where(mask.T, mask.sum(dim=1) - 1 - positions, positions)  # [L, B]
    return (source * size + torch.arange(size, device=mask.device)).flatten()


class BiLSTM(nn.Module):
    """Our kernel, or else two forward LSTMs, one over the reversed text: both meet padding last."""

    def __init__(self, inputs: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, hidden_size)
        self.leftward = nn.LSTM(inputs, hidden_size)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        if runs_on(x):
            return operations.bilstm(x, mask, [self.rightward, self.leftward])
        if x.is_cuda:
            # Autocast may give cuDNN's LSTM float16, in which unscaled gradients underflow.
            with torch.autocast("cuda", enabled=False):
                return self._both_ways(x.float(), mask)
        return self._both_ways(x, mask)

    def _both_ways(self, x: Tensor, mask: Tensor) -> Tensor:
        order = _reversing_order(mask)
        x = x.transpose(0, 1).contiguous()  # [L, B, D]
        rightward, _ = self.rightward(x)
        leftward, _ = self.leftward(_Reverse.apply(x, order))
        both = [rightward, _Reverse.apply(leftward, order)]
        return torch.cat([half.transpose(0, 1) for half in both], dim=-1)


class RecurrentLayer(nn.Module):
    """A BiLSTM with dropout: plain as in BiDAF, or with a skip connection and a LayerNorm."""

    def __init__(self, config: ModelConfig, inputs: int) -> None:
        super().__init__()
        self.lstm = BiLSTM(inputs, config.hidden_size)
        self.dropout = Dropout(config)
        self.norm = LayerNorm(config.width) if config.residual else None

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        if self.norm is None:
            return self.dropout(self.lstm(x, mask))
        y = self.lstm(self.dropout(x), mask)
        return self.norm(x + y if x.shape == y.shape else y)
