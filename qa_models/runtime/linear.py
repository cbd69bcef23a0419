"""A linear layer that predicts at full speed on every maker's processor."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn


def product(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """`F.linear` of a matrix. In float32 torch gives that to MKL, which leaves an AMD processor's
    AVX-512 unused; as a strided convolution it goes to oneDNN, and is over twice as fast there.
    """
    if not x.is_cpu or x.dtype != torch.float32 or min(*x.shape, len(weight)) < 64:
        return F.linear(x, weight, bias)
    image = x.contiguous()[None, None].permute(0, 3, 1, 2)  # one pixel high, and channels-last
    y = F.conv2d(image, weight.contiguous()[..., None, None], bias, stride=(2, 1))
    return y[0, :, 0].T.contiguous()


class Linear(nn.Linear):
    def forward(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"):
            return super().forward(x)
        return product(x.flatten(0, -2), self.weight, self.bias).unflatten(0, x.shape[:-1])
