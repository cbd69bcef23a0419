"""From encoded text to a logit for each context position.

Shapes: B questions, C context positions, Q question positions, D model width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.family import IMPOSSIBLE
from qa_models.models.word.embedding.overlap import Overlap
from qa_models.models.word.layers.masking import masked_softmax, weighted_sum
from qa_models.runtime.linear import Linear


@dataclass(frozen=True)
class Reading:
    """What the model has made of a batch before it points."""

    attended: Tensor  # [B, C, D or 4D], which both pointers read
    for_start: Tensor  # [B, C, D]
    for_end: Tensor  # [B, C, D], the deepest of the three
    context: Tensor  # [B, C, D], as it was before attention
    question: Tensor  # [B, Q, D]
    evidence: Tensor  # [B, Q, D], what the context says of each question word
    context_mask: Tensor  # [B, C]
    question_mask: Tensor  # [B, Q]
    overlap: Overlap


class QuestionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.importance = Linear(width, 1, bias=False)

    def forward(self, question: Tensor, mask: Tensor) -> Tensor:
        return weighted_sum(masked_softmax(self.importance(question)[..., 0], mask), question)


class Pointer(nn.Module):
    """BiDAF's and QANet's: a linear map of two of the reading's layers."""

    def __init__(self, config: ModelConfig, attended_size: int) -> None:
        super().__init__()
        self.from_attended = Linear(attended_size, 1, bias=False)
        self.from_states = Linear(config.width, 1, bias=False)
        self.pooling = QuestionPooling(config.width) if config.question_pointer else None
        self.bilinear = Linear(config.width, config.width) if config.question_pointer else None

    def forward(self, reading: Reading, states: Tensor) -> Tensor:
        logits = self.from_attended(reading.attended).float() + self.from_states(states)
        if self.pooling is not None and self.bilinear is not None:
            query = self.bilinear(self.pooling(reading.question, reading.question_mask))
            logits = logits + states @ (query[..., None] * states.shape[-1] ** -0.5)
        return logits[..., 0].masked_fill(~reading.context_mask, IMPOSSIBLE)


class MultiplicativePointer(nn.Module):
    """The plain Transformer's: `c W q` summed over the question's words, then scaled."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.bilinear = Linear(width, width, bias=False)
        # Small, since a sum over a dozen words would saturate the softmax from the start.
        self.scale = nn.Parameter(torch.full((1,), 0.1))

    def forward(self, reading: Reading, states: Tensor) -> Tensor:
        # The sum comes first, which spares the [B, C, Q] scores.
        summed = weighted_sum(reading.question_mask.to(states.dtype), reading.question)
        scores = (states @ self.bilinear(summed)[..., None])[..., 0].float()
        logits = scores * (self.scale * states.shape[-1] ** -0.5)
        return logits.masked_fill(~reading.context_mask, IMPOSSIBLE)
