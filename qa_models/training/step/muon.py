"""Torch's Muon for a model's large matrices, convolutions included."""

from typing import Any

import torch
from torch import nn

_SMALLEST_SIDE = 32


def matrices_of(module: nn.Module) -> list[nn.Parameter]:
    """The weights that map many features to many. Tables, pointers and biases are left to AdamW."""
    return [
        weight
        for layer in module.modules()
        if isinstance(layer, nn.Linear | nn.LSTM | nn.Conv2d)
        for weight in layer.parameters()
        if weight.requires_grad and min(len(weight), weight[0].numel()) >= _SMALLEST_SIDE
    ]


class Muon(torch.optim.Muon):
    """Torch's takes only two dimensions, so it is given flat views of the weights."""

    def __init__(self, weights: list[nn.Parameter], decay: float) -> None:
        self._views = {weight: weight.detach().view(len(weight), -1) for weight in weights}
        # With steps of AdamW's size, so that one rate suits both.
        super().__init__(self._views.values(), weight_decay=decay, adjust_lr_fn="match_rms_adamw")

    def step(self, closure: Any = None) -> Any:
        for weight, view in self._views.items():
            view.grad = None if weight.grad is None else weight.grad.flatten(1)
        super().step()
        self.zero_grad()

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        for moments in state_dict["state"].values():
            if "momentum" in moments:  # as formats 1 to 4 have it
                moments["momentum_buffer"] = moments.pop("momentum").flatten(1)
        super().load_state_dict(state_dict)
