"""Deciding whether a context answers its question at all.

Shapes: B questions, C context positions, Q question positions, D model width.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.family import IMPOSSIBLE
from qa_models.models.word.encoders.recurrent import BiLSTM
from qa_models.models.word.heads.pointers import QuestionPooling, Reading
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.masking import masked_softmax, weighted_sum
from qa_models.runtime.linear import Linear

_ELSEWHERE = 1e-3  # the prior of a word outside the likely answer's sentence


class Answerability(nn.Module):
    """The two logits of "no answer", from the likely span and the question's unmet words."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.pooling = QuestionPooling(width)
        self.compare = Linear(3 * width, width)
        self.mismatch = BiLSTM(width, config.hidden_size)
        self.decide = nn.Sequential(
            Dropout(config), Linear(6 * width, width), nn.ReLU(), Linear(width, 2)
        )
        self.check = SentenceCheck(width) if config.sentence_check else None

    def forward(self, reading: Reading, states: list[Tensor], logits: list[Tensor]) -> Tensor:
        question, mask = reading.question, reading.question_mask
        start, end = (x.softmax(dim=-1) for x in logits)
        differences = self.compare(
            torch.cat([question, question - reading.evidence, question * reading.evidence], dim=-1)
        )
        if self.check is not None:
            differences = differences + self.check(reading, states[1], start.detach())
        mismatch = self.mismatch(F.relu(differences), mask)
        summaries = [
            weighted_sum(start, states[0]),
            weighted_sum(end, states[1]),
            states[1][:, 0],
            self.pooling(question, mask),
            mismatch.masked_fill(~mask[..., None], IMPOSSIBLE).amax(dim=1),
            weighted_sum(mask / mask.sum(dim=1, keepdim=True), mismatch),
        ]
        return self.decide(torch.cat(summaries, dim=-1)).float()  # [B, 2]


class SentenceCheck(nn.Module):
    """What the likely answer's own sentence says of each question word.

    An unanswerable question often has all its words in the paragraph, but not in one sentence.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query = Linear(width, width)
        self.from_matches = Linear(4, width)
        self.from_states = Linear(2 * width, width)
        nn.init.normal_(self.from_matches.weight, std=0.5)

    def forward(self, reading: Reading, states: Tensor, start: Tensor) -> Tensor:
        """`states` [B, C, D] and the start's probabilities [B, C] -> [B, Q, D]"""
        overlap, question, context = reading.overlap, reading.question, reading.context
        near = (start[:, None] @ overlap.sentences @ overlap.sentences.mT).float()  # [B, 1, C]
        pairs = [overlap.lower * near, overlap.stem * near, overlap.cosine * near, overlap.stem]
        matches = torch.stack([pair.amax(dim=2) for pair in pairs], dim=-1)

        query = (question + self.query(question)) * question.shape[-1] ** -0.5
        scores = query @ context.mT + (near + _ELSEWHERE).log()  # [B, Q, C]
        attention = masked_softmax(scores, reading.context_mask[:, None]).to(context.dtype)
        found = torch.cat([question * (attention @ context), attention @ states], dim=-1)
        return self.from_matches(matches) + self.from_states(found)
