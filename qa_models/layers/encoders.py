"""Stacks of the configured kind of layer. Every encoder is `(x, mask) -> x`."""

from typing import Literal

from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.layers.blocks import Block, Convolution, SeparableConvolution
from qa_models.layers.recurrent import RecurrentLayer

Role = Literal["contextual", "modeling"]

# The number and kernel of a block's convolutions.
_CONV_TRANSFORMER = (2, 5)
_QANET: dict[Role, tuple[int, int]] = {"contextual": (4, 7), "modeling": (2, 5)}


class Encoder(nn.Module):
    """[B, L, inputs] -> [B, L, config.width]"""

    def __init__(self, config: ModelConfig, role: Role, inputs: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            _layer(config, role, config.width if level else inputs) for level in range(depth)
        )

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        for layer in self.layers:
            x = layer(x, mask)
        return x


def _layer(config: ModelConfig, role: Role, inputs: int) -> nn.Module:
    match config.contextual_encoder if role == "contextual" else config.modeling_encoder:
        case "lstm":
            return RecurrentLayer(config, inputs)
        case "conv_transformer":
            count, kernel = _CONV_TRANSFORMER
            return Block(config, inputs, [Convolution(config.width, kernel) for _ in range(count)])
        case "qanet":
            count, kernel = _QANET[role]
            separable = [SeparableConvolution(config.width, kernel) for _ in range(count)]
            return Block(config, inputs, separable)
