"""Stacks of the configured kind of layer. Every encoder is `(x, mask) -> x`.

Shapes: B sequences, L positions, of which C are a context's and Q a question's, D features.
"""

import torch
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.config.options.model import Stack
from qa_models.models.word.encoders.blocks import (
    Block,
    Convolution,
    SeparableConvolution,
    TransformerLayer,
    resizing,
)
from qa_models.models.word.encoders.own import OwnLayer
from qa_models.models.word.encoders.recurrent import BiLSTM, RecurrentLayer
from qa_models.runtime.linear import Linear

# The kernels of a block's convolutions.
_CONV_TRANSFORMER = (5, 5)
_QANET = {"contextual": (7, 7, 7, 7), "modeling": (5, 5)}


class Encoder(nn.Module):
    """[B, L, inputs] -> [B, L, config.width]"""

    def __init__(self, config: ModelConfig, stack: Stack, inputs: int) -> None:
        super().__init__()
        width = stack.width or config.width
        distinct, self.repeats = (1, stack.layers) if stack.shared else (stack.layers, 1)
        # A layer that reads its own output cannot be the one to change the width.
        first = width if stack.shared else inputs
        self.enter = resizing(inputs, first)
        self.layers = nn.ModuleList(
            _layer(config, stack, width if level else first, width, level)
            for level in range(distinct)
        )
        self.leave = Linear(width, config.width) if stack.width else nn.Identity()

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        x = self.enter(x)
        for layer in self.repeats * list(self.layers):
            x = layer(x, mask)
        return self.leave(x)


def _layer(config: ModelConfig, stack: Stack, inputs: int, width: int, level: int) -> nn.Module:
    match stack.kind:
        case "lstm":
            return RecurrentLayer(config, BiLSTM(inputs, config.hidden_size), width)
        case "conv_transformer":
            full = [Convolution(config, width, kernel) for kernel in _CONV_TRANSFORMER]
            return Block(config, inputs, width, full)
        case "qanet":
            separable = [SeparableConvolution(config, width, k) for k in _QANET[stack.role]]
            return Block(config, inputs, width, separable)
        case "transformer":
            return TransformerLayer(config, inputs, width, first=level == 0)
        case own:
            return RecurrentLayer(config, OwnLayer(own, inputs, width), width)


class Joining(nn.Module):
    """Runs an encoder over context, separator and question as one text, and parts them again."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.separator = nn.Parameter(torch.randn(size))

    def forward(
        self,
        encoder: Encoder,
        context: Tensor,
        question: Tensor,
        context_mask: Tensor,
        question_mask: Tensor,
    ) -> tuple[Tensor, Tensor]:
        # The separator takes the place of the question's leading NULL token.
        separator = self.separator.to(context.dtype).expand(len(context), 1, -1)
        text = torch.cat([context, separator, question[:, 1:]], dim=1)  # [B, C + Q, D]
        mask = torch.cat([context_mask, question_mask], dim=1)
        # The context's padding moves to the end, or it would shift the question's positions.
        order = mask.argsort(dim=1, descending=True, stable=True)
        encoded = encoder(_reordered(text, order), mask.gather(1, order))
        encoded = _reordered(encoded, order.argsort(dim=1))
        return encoded[:, : context.shape[1]], encoded[:, context.shape[1] :]


def _reordered(x: Tensor, order: Tensor) -> Tensor:
    return x.gather(1, order[..., None].expand_as(x))
