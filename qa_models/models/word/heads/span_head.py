"""From a reading to a distribution over spans.

Shapes: B questions, C context positions.
"""

import torch
import torch.nn.functional as F
from torch import nn

from qa_models.config import Config, ModelConfig
from qa_models.models.family import IMPOSSIBLE, Independent, SpanDistribution
from qa_models.models.word.encoders.stacks import Encoder
from qa_models.models.word.heads.answerability import Answerability
from qa_models.models.word.heads.joint_spans import Pairing
from qa_models.models.word.heads.pointers import MultiplicativePointer, Pointer, Reading


class SpanHead(nn.Module):
    """Points at the start and at the end; in BiDAF's layout, after one more layer for the end."""

    def __init__(self, config: Config, attended_size: int) -> None:
        super().__init__()
        bidaf = config.layout == "bidaf"
        self.start = _pointer(config, attended_size)
        self.end_encoder = Encoder(config, config.end, config.width) if bidaf else None
        self.end = _pointer(config, attended_size)
        self.answerability = Answerability(config) if config.answerability_head else None
        self.pairing = Pairing(config) if config.span_head != "independent" else None

    def forward(self, reading: Reading) -> SpanDistribution:
        states = [reading.for_start, reading.for_end]
        if self.end_encoder is not None:
            states[1] = self.end_encoder(states[1], reading.context_mask)
        logits = [self.start(reading, states[0]), self.end(reading, states[1])]
        both = torch.stack(logits, dim=1)  # [B, 2, C]
        if self.answerability is not None:
            # Position 0 is ruled out, but less firmly than padding, for a context with no words.
            spans = [F.pad(x[:, 1:], (1, 0), value=IMPOSSIBLE / 2) for x in logits]
            no_answer = self.answerability(reading, states, spans)
            both = torch.cat([no_answer[..., None], both[..., 1:]], dim=-1)
        if self.pairing is not None:
            return self.pairing(both, states, reading.context_mask)
        return Independent(both.log_softmax(dim=-1))


def _pointer(config: ModelConfig, attended_size: int) -> nn.Module:
    if config.layout == "joint":
        return MultiplicativePointer(config.width)
    return Pointer(config, attended_size)
