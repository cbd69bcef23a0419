"""From encoded text to start and end distributions.

Shapes: B questions, C context positions, Q question positions, D model width.
"""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.layers.dropout import Dropout
from qa_models.layers.encoders import Encoder
from qa_models.layers.masking import IMPOSSIBLE, masked_softmax, weighted_sum
from qa_models.layers.recurrent import BiLSTM


@dataclass(frozen=True)
class Reading:
    """What the model has made of a batch before it points."""

    attended: Tensor  # [B, C, D or 4D]
    modeled: Tensor  # [B, C, D]
    question: Tensor  # [B, Q, D]
    evidence: Tensor  # [B, Q, D], what the context says of each question word
    context_mask: Tensor  # [B, C]
    question_mask: Tensor  # [B, Q]


class QuestionPooling(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.importance = nn.Linear(width, 1, bias=False)

    def forward(self, question: Tensor, mask: Tensor) -> Tensor:
        return weighted_sum(masked_softmax(self.importance(question)[..., 0], mask), question)


class Pointer(nn.Module):
    """A logit for each context position."""

    def __init__(self, config: ModelConfig, attended_size: int) -> None:
        super().__init__()
        self.from_attended = nn.Linear(attended_size, 1, bias=False)
        self.from_states = nn.Linear(config.width, 1, bias=False)
        self.pooling = QuestionPooling(config.width) if config.question_pointer else None
        self.bilinear = nn.Linear(config.width, config.width) if config.question_pointer else None

    def forward(self, reading: Reading, states: Tensor) -> Tensor:
        logits = self.from_attended(reading.attended).float() + self.from_states(states)
        if self.pooling is not None and self.bilinear is not None:
            query = self.bilinear(self.pooling(reading.question, reading.question_mask))
            logits = logits + states @ (query[..., None] * states.shape[-1] ** -0.5)
        return logits[..., 0].masked_fill(~reading.context_mask, IMPOSSIBLE)


class Answerability(nn.Module):
    """The two logits of "no answer", from the likely span and the question's unmet words."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.pooling = QuestionPooling(width)
        self.compare = nn.Linear(3 * width, width)
        self.mismatch = BiLSTM(width, config.hidden_size)
        self.decide = nn.Sequential(
            Dropout(config), nn.Linear(6 * width, width), nn.ReLU(), nn.Linear(width, 2)
        )

    def forward(self, reading: Reading, states: list[Tensor], logits: list[Tensor]) -> Tensor:
        question, mask = reading.question, reading.question_mask
        start, end = (x.softmax(dim=-1) for x in logits)
        differences = torch.cat(
            [question, question - reading.evidence, question * reading.evidence], dim=-1
        )
        mismatch = self.mismatch(F.relu(self.compare(differences)), mask)
        summaries = [
            weighted_sum(start, states[0]),
            weighted_sum(end, states[1]),
            states[1][:, 0],
            self.pooling(question, mask),
            mismatch.masked_fill(~mask[..., None], IMPOSSIBLE).amax(dim=1),
            weighted_sum(mask / mask.sum(dim=1, keepdim=True), mismatch),
        ]
        return self.decide(torch.cat(summaries, dim=-1)).float()  # [B, 2]


class SpanHead(nn.Module):
    """Points at the start, and at the end after one more modeling layer."""

    def __init__(self, config: ModelConfig, attended_size: int) -> None:
        super().__init__()
        self.start = Pointer(config, attended_size)
        self.end_encoder = Encoder(config, "modeling", config.width, depth=1)
        self.end = Pointer(config, attended_size)
        self.answerability = Answerability(config) if config.answerability_head else None

    def forward(self, reading: Reading) -> Tensor:
        """Log-probabilities [B, 2, C] of start and end."""
        states = [reading.modeled, self.end_encoder(reading.modeled, reading.context_mask)]
        logits = [self.start(reading, states[0]), self.end(reading, states[1])]
        both = torch.stack(logits, dim=1)
        if self.answerability is not None:
            # Position 0 is ruled out, but less firmly than padding, for a context with no words.
            spans = [F.pad(x[:, 1:], (1, 0), value=IMPOSSIBLE / 2) for x in logits]
            no_answer = self.answerability(reading, states, spans)
            both = torch.cat([no_answer[..., None], both[..., 1:]], dim=-1)
        return both.log_softmax(dim=-1)
