"""Muon (Jordan and others, 2024): momentum whose singular values are all set to about one.

Not torch's, which always works in bfloat16, far too slowly where that is emulated, and on one
matrix at a time.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
_SMALLEST_SIDE = 32
_NEWTON_SCHULZ, _ITERATIONS = (3.4445, -4.775, 2.0315), 5
_ADAM_SIZE = 0.2  # of an element of AdamW's step, so that one rate suits both


def matrices_of(module: nn.Module) -> list[nn.Parameter]:
    """The weights that map many features to many. Tables, pointers and biases are left to AdamW."""
    return [
        weight
        for layer in module.modules()
        if isinstance(layer, nn.Linear | nn.LSTM | nn.Conv2d)
        for weight in layer.parameters()
        if weight.requires_grad and min(len(weight), weight[0].numel()) >= _SMALLEST_SIDE
    ]


class Muon(torch.optim.Optimizer):
    def __init__(self, weights: list[nn.Parameter], decay: float, dtype: torch.dtype) -> None:
        super().__init__([{"params": weights}], {"lr": 0.0, "weight_decay": decay})
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        alike = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
                if not self.state[weight]:
                    self.state[weight]["momentum"] = torch.zeros_like(weight)
        for weights in alike.values():
            gradients = [weight.grad for weight in weights]
            momenta = [self.state[weight]["momentum"] for weight in weights]
            torch._foreach_lerp_(momenta, gradients, 1 - MOMENTUM)
            torch._foreach_lerp_(gradients, momenta, MOMENTUM)  # Nesterov's look ahead
            steps = orthogonalised(torch.stack(gradients).flatten(2).to(self._dtype))
            size = group["lr"] * _ADAM_SIZE * max(steps.shape[1:]) ** 0.5
            steps = (size * steps.float()).reshape(-1, *weights[0].shape)
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_sub_(weights, steps.unbind())


def orthogonalised(matrices: Tensor) -> Tensor:
    """[N, rows, columns] with the same singular vectors, and singular values near one."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT.contiguous()).mT
    a, b, c = _NEWTON_SCHULZ
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x
