"""Bidirectional LSTMs that ignore padding without packing, so that the fused kernels run.

Shapes: B sequences, L positions, D features, H units in each direction.
"""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.runtime.hardware import has_bfloat16

_FLAGS = 8  # extra inputs, of which one would do, but kernels are faster at multiples of eight
_SHUT = -1e4  # on a gate's logit

# cuDNN would like to be given the same weights every time, and copies these instead.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


class BiLSTM(nn.Module):
    """Padding raises extra inputs that shut every gate, so the state is still zero when the
    leftward pass reaches the text.
    """

    def __init__(self, inputs: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, hidden_size)
        self.leftward = nn.LSTM(inputs, hidden_size)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[B, L, D] -> [B, L, 2H], which is zero on padding."""
        # Autocast may give cuDNN float16, in which unscaled gradients underflow.
        half = x.is_cpu and torch.is_autocast_enabled("cpu") and has_bfloat16(x.device)
        dtype = torch.bfloat16 if half else torch.float32
        weights = []
        for direction in (self.rightward, self.leftward):
            for_input, *others = (weight.to(dtype) for weight in direction.parameters())
            weights += [F.pad(for_input, (0, _FLAGS), value=_SHUT), *others]
        padding = (~mask.T[..., None]).to(dtype).expand(-1, -1, _FLAGS)
        x = torch.cat([x.transpose(0, 1).to(dtype), padding], dim=-1)  # [L, B, D + flags]
        zeros = x.new_zeros(2, len(mask), self.rightward.hidden_size)
        with torch.autocast(x.device.type, enabled=False):
            outputs, *_ = torch.lstm(
                x,
                (zeros, zeros),
                weights,
                has_biases=True,
                num_layers=1,
                dropout=0,
                train=torch.is_grad_enabled(),
                bidirectional=True,
                batch_first=False,
            )
        return outputs.transpose(0, 1).contiguous()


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
