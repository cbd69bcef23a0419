"""From gradients to new weights: the optimizer, its rate over time, and the moving average."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn
from torch.optim import Optimizer
from torch.optim.swa_utils import get_ema_multi_avg_fn

from qa_models.config import TrainingConfig
from qa_models.training.step.muon import Muon, matrices_of


class Updater:
    def __init__(self, config: TrainingConfig, module: nn.Module) -> None:
        self.config = config
        self._weights = [weight for weight in module.parameters() if weight.requires_grad]
        # It is meant for the steps that no graph replays, of which there are always a few.
        warnings.filterwarnings("ignore", "This instance was constructed with capturable=True")
        self._optimizers = _optimizers(config, module, self._weights)

    def apply(self, rate: float | Tensor) -> None:
        """Spend the gradients that have been summed since the last call."""
        nn.utils.clip_grad_norm_(self._weights, self.config.gradient_clip, foreach=True)
        if self.config.gradient_centralisation:
            centralise(weight.grad for weight in self._weights if weight.grad is not None)
        for optimizer in self._optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = rate
            optimizer.step()
        self.discard()

    def discard(self) -> None:
        for weight in self._weights:
            weight.grad = None

    def state(self, prefix: str) -> dict[str, Tensor]:
        return {
            f"{prefix}{name}{number}.{key}": tensor
            for name, optimizer in self._optimizers.items()
            for number, row in optimizer.state_dict()["state"].items()
            for key, tensor in row.items()
        }

    def resume(self, state: dict[str, Tensor], prefix: str = "") -> None:
        for name, optimizer in self._optimizers.items():
            moments: dict[int, dict[str, Tensor]] = defaultdict(dict)
            for path, tensor in state.items():
                if own := re.fullmatch(rf"{re.escape(prefix)}{name}(\d+)\.(.+)", path):
                    moments[int(own[1])][own[2]] = tensor.clone()
            optimizer.load_state_dict(optimizer.state_dict() | {"state": dict(moments)})


def _optimizers(
    config: TrainingConfig, module: nn.Module, learning: list[nn.Parameter]
) -> dict[str, Optimizer]:
    """By the prefix of their state."""
    decay = config.in_effect("weight_decay")
    matrices = matrices_of(module) if config.optimizer == "muon" else []
    taken = set(matrices)
    weights = [weight for weight in learning if weight not in taken]
    groups = [
        {"params": [p for p in weights if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in weights if p.dim() <= 1], "weight_decay": 0.0},
    ]
    replayed = weights[0].is_cuda  # then the rate and the count of steps stay on the GPU
    if config.optimizer == "adadelta":
        return {"": torch.optim.Adadelta(groups, foreach=True, capturable=replayed)}
    adam = torch.optim.Adam if config.optimizer == "adam" else torch.optim.AdamW
    betas = config.beta1, config.beta2
    optimizers: dict[str, Optimizer] = {
        "": adam(groups, betas=betas, eps=config.epsilon, fused=True, capturable=replayed)
    }
    if matrices:
        optimizers["muon"] = Muon(matrices, decay)
    return optimizers


def centralise(gradients: Iterable[Tensor]) -> None:
    """Make each output unit's gradient sum to zero over its inputs."""
    for gradient in gradients:
        # Not a bias, or a unit with one input, which would be left with nothing.
        if gradient.numel() > len(gradient):
            gradient -= gradient.mean(dim=tuple(range(1, gradient.dim())), keepdim=True)


def learning_rate(config: TrainingConfig, step: int, progress: float, steps: float = 0) -> float:
    """The rate for the step numbered from 0 of so many, with `progress` of the budget spent."""
    peak = config.in_effect("learning_rate") * config.rate_scale
    rise = max(1, config.in_effect("warmup_steps"), config.warmup_share * steps)
    warmup = min(1, (step + 1) / rise)
    decay = min(1, (1 - progress) / config.decay_share) if config.decay_share else 1
    drop = config.drop_factor if config.drop_share and progress >= 1 - config.drop_share else 1
    return peak * warmup * decay * drop


def pretraining_schedule(config: TrainingConfig, steps: int) -> TrainingConfig:
    """Not the task's optimizer, so that trials which differ only in that can share the result."""
    return TrainingConfig(
        optimizer="adamw",
        learning_rate=config.pretraining_rate,
        warmup_steps=min(200, steps // 10),
        gradient_clip=1,
    )


def update_average(
    average: Mapping[str, Tensor], model: Mapping[str, Tensor], decay: float
) -> None:
    get_ema_multi_avg_fn(decay)(list(average.values()), list(model.values()), None)
