"""BiDAF's attention flow.

Shapes: B questions, C context positions, Q question positions, D model width.
"""

import torch
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.layers.dropout import Dropout
from qa_models.layers.masking import masked_softmax


class AttentionFlow(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.dropout = Dropout(config)
        # The trilinear similarity's weights, for c, q and c * q. A bias would cancel in softmax.
        self.weights = nn.Parameter(torch.empty(3, width).uniform_(-1, 1) * (6 / width) ** 0.5)
        self.outputs = width if config.residual else 4 * width
        self.project = (
            nn.Sequential(nn.Linear(4 * width, width), nn.ReLU()) if config.residual else None
        )
        self.norm = nn.LayerNorm(width) if config.residual else None

    def forward(
        self, context: Tensor, question: Tensor, context_mask: Tensor, question_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The question-aware context [B, C, outputs], and the context as seen from the question."""
        c, q = self.dropout(context), self.dropout(question)
        for_context, for_question, for_product = self.weights.to(q.dtype)
        similarity = c @ (q * for_product + for_context).mT + (q @ for_question)[:, None]
        to_question = masked_softmax(similarity, question_mask[:, None])  # [B, C, Q]
        to_context = masked_softmax(similarity.mT, context_mask[:, None])  # [B, Q, C]

        evidence = to_context @ context  # [B, Q, D]; in this order no C-by-C matrix is made
        a, b = to_question @ question, to_question @ evidence
        flow = torch.cat([context, a, context * a, context * b], dim=-1)
        if self.project is not None and self.norm is not None:
            flow = self.norm(context + self.project(flow))
        return flow, evidence
