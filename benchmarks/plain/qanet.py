"""`qanet-modified-2`."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from benchmarks.plain.layers import Attention, Convolution, Embedding, Highway, Pointer
from qa_models.config import ModelConfig
from qa_models.data.corpus import Vocabulary
from qa_models.models.word.encoders.positions import sinusoids


class SeparableConvolution(nn.Module):
    def __init__(self, width: int, kernel: int) -> None:
        super().__init__()
        self.depthwise = Convolution(width, kernel, groups=width)
        self.pointwise = nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        return F.gelu(self.pointwise(self.depthwise.over(x, mask)))


class SelfAttention(nn.Module):
    """On torch's fused kernel, as `nn.MultiheadAttention` is far slower with a mask."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.inputs, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        q, k, v = (
            y.unflatten(2, (self.heads, -1)).transpose(1, 2) for y in self.inputs(x).chunk(3, 2)
        )
        attended = F.scaled_dot_product_attention(q, k, v, mask[:, None, None])
        return self.output(attended.transpose(1, 2).flatten(2))


class Block(nn.Module):
    def __init__(self, config: ModelConfig, convolutions: int, kernel: int) -> None:
        super().__init__()
        width = config.width
        self.convolutions = nn.ModuleList(
            SeparableConvolution(width, kernel) for _ in range(convolutions)
        )
        self.attention = SelfAttention(width, config.attention_heads)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, width), nn.GELU(), nn.Linear(width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(convolutions + 2))
        self.dropout = nn.Dropout(config.dropout)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        positions = sinusoids(x.shape[1], x.shape[2], x.device)
        x = x + positions
        for norm, convolution in zip(self.norms, self.convolutions, strict=False):
            x = x + self.dropout(convolution(norm(x), mask))
        x = x + positions
        x = x + self.dropout(self.attention(self.norms[-2](x), mask))
        return x + self.dropout(self.feed_forward(self.norms[-1](x)))


class QANet(nn.Module):
    def __init__(self, config: ModelConfig, vocabulary: Vocabulary) -> None:
        super().__init__()
        width = config.width
        self.embed = Embedding(config, vocabulary)
        self.enter = nn.Linear(config.embedding_size, width)
        self.contextual = Block(config, convolutions=4, kernel=7)
        self.attend = Attention(config)
        self.highway = Highway(config, 4 * width)
        self.resize = nn.Linear(4 * width, width)
        self.modeling = nn.ModuleList(Block(config, 2, 5) for _ in range(config.modeling_layers))
        self.start, self.end = Pointer(width, width), Pointer(width, width)

    def forward(self, context: Tensor, question: Tensor) -> Tensor:
        """Log-probabilities [questions, 2, context positions] of start and end."""
        mask, question_mask = context != 0, question != 0
        c = self.contextual(self.enter(self.embed(context)), mask)
        q = self.contextual(self.enter(self.embed(question)), question_mask)
        x, passes = self.resize(self.highway(self.attend(c, q, mask, question_mask))), []
        for _ in range(3):
            for block in self.modeling:
                x = block(x, mask)
            passes.append(x)
        first, second, third = passes
        return torch.stack([self.start(first, second, mask), self.end(first, third, mask)], dim=1)
