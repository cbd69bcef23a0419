"""Operations that padding must not influence."""

import torch
from torch import Tensor, nn

from qa_models.models.family import IMPOSSIBLE


def masked_softmax(logits: Tensor, mask: Tensor, dim: int = -1) -> Tensor:
    return logits.masked_fill(~mask, IMPOSSIBLE).softmax(dim)


def weighted_sum(weights: Tensor, x: Tensor) -> Tensor:
    """[B, L], [B, L, D] -> [B, D]"""
    return torch.bmm(weights[:, None], x)[:, 0]


class MaskedConvolution(nn.Module):
    """A length-preserving convolution that reads padding as it reads the edge: as zeros."""

    def __init__(self, inputs: int, outputs: int, kernel: int, groups: int = 1) -> None:
        super().__init__()
        self.convolution = nn.Conv2d(inputs, outputs, (1, kernel), padding="same", groups=groups)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        # Seen as an image one pixel high, [B, L, D] is already channels-last: nothing is copied.
        image = (x * mask[..., None])[:, None].permute(0, 3, 1, 2)  # [B, D, 1, L]
        return self.convolution(image).permute(0, 2, 3, 1).squeeze(1)
