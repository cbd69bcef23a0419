"""What a model is penalised for in answering."""

import torch
from torch import Tensor

from qa_models.config import TrainingConfig
from qa_models.models.family import SpanDistribution


def answer_loss(config: TrainingConfig, spans: SpanDistribution, gold: Tensor) -> Tensor:
    """The mean over a batch whose answers' first and last tokens are `gold` [questions, 2]."""
    loss = spans.nll(gold)
    if config.soft_loss_weight:
        loss = loss + config.soft_loss_weight * misplaced_words(spans.inside(), gold)
    return (loss * torch.where(gold[:, 0] == 0, config.in_effect("unanswerable_weight"), 1)).mean()


def misplaced_words(inside: Tensor, gold: Tensor) -> Tensor:
    """How many words are expected on the wrong side of the answer's bounds: [questions]."""
    positions = torch.arange(1, inside.shape[1] + 1, device=inside.device)
    in_answer = (gold[:, :1] <= positions) & (positions <= gold[:, 1:])
    return torch.where(in_answer, 1 - inside, inside).sum(dim=1)
