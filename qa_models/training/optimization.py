"""From gradients to new weights: the optimizer, its rate over time, and the moving average."""

from collections import defaultdict
from collections.abc import Iterable

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from qa_models.config import TrainingConfig


class Updater:
    def __init__(self, config: TrainingConfig, module: nn.Module) -> None:
        self.config = config
        self._weights = list(module.parameters())
        self._optimizer = _optimizer(config, self._weights)

    def apply(self, rate: float) -> None:
        """Spend the gradients that have been summed since the last call."""
        nn.utils.clip_grad_norm_(self._weights, self.config.gradient_clip, foreach=True)
        if self.config.gradient_centralisation:
            centralise(weight.grad for weight in self._weights if weight.grad is not None)
        for group in self._optimizer.param_groups:
            group["lr"] = rate
        self._optimizer.step()
        self._optimizer.zero_grad()

    def state(self, prefix: str) -> dict[str, Tensor]:
        moments = self._optimizer.state_dict()["state"]
        return {f"{prefix}{n}.{key}": t for n, row in moments.items() for key, t in row.items()}

    def resume(self, state: dict[str, Tensor]) -> None:
        moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
        for name, tensor in state.items():
            number, key = name.split(".")
            moments[int(number)][key] = tensor.clone()
        self._optimizer.load_state_dict(self._optimizer.state_dict() | {"state": dict(moments)})


def _optimizer(config: TrainingConfig, weights: list[nn.Parameter]) -> torch.optim.Optimizer:
    groups = [
        {
            "params": [p for p in weights if p.dim() > 1],
            "weight_decay": config.in_effect("weight_decay"),
        },
        {"params": [p for p in weights if p.dim() <= 1], "weight_decay": 0.0},
    ]
    if config.optimizer == "adadelta":
        return torch.optim.Adadelta(groups, foreach=True)
    adam = torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, betas=(config.beta1, config.beta2), eps=config.epsilon, fused=True)


def centralise(gradients: Iterable[Tensor]) -> None:
    """Make each output unit's gradient sum to zero over its inputs."""
    for gradient in gradients:
        # Not a bias, or a unit with one input, which would be left with nothing.
        if gradient.numel() > len(gradient):
            gradient -= gradient.mean(dim=tuple(range(1, gradient.dim())), keepdim=True)


def learning_rate(config: TrainingConfig, step: int, progress: float) -> float:
    """The rate for the step numbered from 0, with `progress` of the budget spent."""
    peak = config.in_effect("learning_rate")
    warmup = min(1, (step + 1) / max(1, config.warmup_steps))
    decay = min(1, (1 - progress) / config.decay_share) if config.decay_share else 1
    drop = config.drop_factor if config.drop_share and progress >= 1 - config.drop_share else 1
    return peak * warmup * decay * drop


def update_average(average: nn.Module, model: nn.Module, decay: float, step: int) -> None:
    """The decay starts low, so that the average soon forgets the random initial weights."""
    update = get_ema_multi_avg_fn(min(decay, (1 + step) / (10 + step)))
    update(list(average.parameters()), list(model.parameters()), step)
