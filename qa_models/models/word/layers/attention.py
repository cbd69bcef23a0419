"""Attention between context and question, and of a text to itself.

Shapes: B questions, C context positions, Q question positions, D model width.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.word.layers.activations import Highway
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.masking import masked_softmax
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.runtime.linear import Linear


class AttentionFlow(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        width = config.width
        self.dropout = Dropout(config)
        # The trilinear similarity's weights, for c, q and c * q. A bias would cancel in softmax.
        self.weights = nn.Parameter(torch.empty(3, width).uniform_(-1, 1) * (6 / width) ** 0.5)
        if config.attention_start == "similar":
            self.weights.data[:2] *= 0.1
            self.weights.data[2] = width**-0.5
        self.highway = Highway(config, 4 * width) if config.attention_highway else nn.Identity()
        self.outputs = width if config.residual else 4 * width
        self.project = (
            nn.Sequential(Linear(4 * width, width), nn.ReLU()) if config.residual else None
        )
        self.norm = LayerNorm(width) if config.residual else None

    def forward(
        self, context: Tensor, question: Tensor, context_mask: Tensor, question_mask: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The question-aware context [B, C, outputs], and the context as seen from the question."""
        c, q = self.dropout(context), self.dropout(question)
        for_context, for_question, for_product = self.weights.to(q.dtype)
        similarity = (q * for_product + for_context) @ c.mT + (q @ for_question)[..., None]
        to_question = masked_softmax(similarity, question_mask[..., None], dim=1).mT  # [B, C, Q]
        to_context = masked_softmax(similarity, context_mask[:, None])  # [B, Q, C]

        evidence = to_context @ context  # [B, Q, D]; in this order no C-by-C matrix is made
        a, b = to_question @ question, to_question @ evidence
        flow = self.highway(torch.cat([context, a, context * a, context * b], dim=-1))
        if self.project is not None and self.norm is not None:
            flow = self.norm(context + self.project(flow))
        return flow, evidence


class SelfAttention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.inputs = Linear(width, 3 * width)
        self.output = Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        inputs = self.inputs(x).unflatten(-1, (3, self.heads, -1))
        size = inputs.shape[-1]
        if spare := -size % 8:  # a GPU's fused kernel takes only such sizes
            inputs = F.pad(inputs, (0, spare))
        if inputs.is_cpu and inputs.requires_grad:
            inputs = inputs.float()  # in bfloat16, a CPU's fused kernel is slow backwards
        with torch.autocast("cpu", enabled=False):
            query, key, value = inputs.permute(2, 0, 3, 1, 4)
            attended = F.scaled_dot_product_attention(
                query, key, value, mask[:, None, None], scale=size**-0.5
            )
        return self.output(attended[..., :size].transpose(1, 2).flatten(2))


class SelfMatching(nn.Module):
    """A residual self-attention, so that distant parts of a context can weigh each other."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.norm = LayerNorm(config.width)
        self.attention = SelfAttention(config.width, config.attention_heads)
        self.dropout = Dropout(config)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return x + self.dropout(self.attention(self.norm(x), mask))
