"""Bidirectional LSTMs that ignore padding without packing, so that the fused kernels run.

Shapes: B sequences, L positions, D features, H units in each direction.
"""

import warnings

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.batches.ordering import rounded
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.runtime.hardware import has_bfloat16

_FLAGS = 8  # extra inputs, of which one would do, but kernels are faster at multiples of eight
_SHUT = -1e4  # on a gate's logit
_FEWEST_PAIRED, _FULLEST_PAIRED = 8, 0.7  # texts, and their share of the batch's positions

# cuDNN would like to be given the same weights every time, and copies these instead.
warnings.filterwarnings("ignore", "RNN module weights are not part of single contiguous")


class BiLSTM(nn.Module):
    """Padding raises extra inputs that shut every gate, which sets the state to zero. So either
    direction starts afresh on a text, and two texts can share a row.
    """

    def __init__(self, inputs: int, hidden_size: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(inputs, hidden_size)
        self.leftward = nn.LSTM(inputs, hidden_size)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        """[B, L, D] -> [B, L, 2H], which is zero on padding."""
        if not x.is_cpu or len(mask) < _FEWEST_PAIRED or mask.float().mean() > _FULLEST_PAIRED:
            return self._both_ways(x, mask)
        # Such as questions, which would be half padding. A GPU would have to wait for the shapes.
        places, paired = _in_pairs(mask)
        sources = torch.zeros(paired.numel(), dtype=torch.long)
        sources[places.flatten()] = torch.arange(mask.numel())
        outputs = self._both_ways(_taken(x, sources.view_as(paired)), paired)
        return _taken(outputs, places)

    def _both_ways(self, x: Tensor, mask: Tensor) -> Tensor:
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
        return outputs.transpose(0, 1)


def _in_pairs(mask: Tensor) -> tuple[Tensor, Tensor]:
    """With a long text, padding and a short text in each row: every position's place [B, L] in
    the flattened rows, and their mask.
    """
    lengths, rows = mask.sum(dim=1), (len(mask) + 1) // 2
    order = lengths.argsort(descending=True, stable=True)
    rank = order.argsort()
    row = torch.where(rank < rows, rank, 2 * rows - 1 - rank)
    first = torch.where(rank < rows, 0, lengths[order[row]] + 1)
    width = rounded(int((first + lengths).max()) + 1)  # so that the last place is padding
    places = (row * width + first)[:, None] + torch.arange(mask.shape[1])
    places = places.masked_fill(~mask, rows * width - 1)
    return places, mask.new_zeros(rows * width).index_fill(0, places[mask], True).view(rows, width)


def _taken(x: Tensor, places: Tensor) -> Tensor:
    return x.flatten(0, 1).index_select(0, places.flatten()).unflatten(0, places.shape)


class RecurrentLayer(nn.Module):
    """A BiLSTM, or a user's layer in its place, with dropout: plain as in BiDAF, or with a skip
    connection and a LayerNorm.
    """

    def __init__(self, config: ModelConfig, lstm: nn.Module, width: int) -> None:
        super().__init__()
        self.lstm, self.dropout = lstm, Dropout(config)
        self.norm = LayerNorm(width) if config.residual else None

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        if self.norm is None:
            return self.dropout(self.lstm(x, mask))
        y = self.lstm(self.dropout(x), mask)
        return self.norm(x + y if x.shape == y.shape else y)
