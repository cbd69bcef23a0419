"""The optimizer, its learning rate over time, and the moving average of the weights."""

import torch
from torch import nn
from torch.optim.swa_utils import get_ema_multi_avg_fn

from qa_models.config import TrainingConfig

# A rate that suits one optimizer is useless to another, so a change of optimizer brings its own.
_USUAL_RATE = {"adadelta": 0.5, "adam": 2e-3, "adamw": 2e-3}
_USUAL_DECAY = {"adadelta": 0.0, "adam": 0.0, "adamw": 0.05}


def make_optimizer(config: TrainingConfig, module: nn.Module) -> torch.optim.Optimizer:
    decay = _USUAL_DECAY[config.optimizer] if config.weight_decay is None else config.weight_decay
    groups = [
        {"params": [p for p in module.parameters() if p.dim() > 1], "weight_decay": decay},
        {"params": [p for p in module.parameters() if p.dim() <= 1], "weight_decay": 0.0},
    ]
    if config.optimizer == "adadelta":
        return torch.optim.Adadelta(groups, foreach=True)
    adam = torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam
    return adam(groups, betas=(config.beta1, config.beta2), fused=True)


def learning_rate(config: TrainingConfig, step: int, progress: float) -> float:
    """The rate for the step numbered from 0, with `progress` of the budget spent."""
    peak = config.learning_rate or _USUAL_RATE[config.optimizer]
    warmup = min(1, (step + 1) / max(1, config.warmup_steps))
    decay = min(1, (1 - progress) / config.decay_share) if config.decay_share else 1
    return peak * warmup * decay


def update_average(average: nn.Module, model: nn.Module, decay: float, step: int) -> None:
    """The decay starts low, so that the average soon forgets the random initial weights."""
    update = get_ema_multi_avg_fn(min(decay, (1 + step) / (10 + step)))
    update(list(average.parameters()), list(model.parameters()), step)
