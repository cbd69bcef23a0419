"""From a batch's tokens to vectors.

Shapes: B questions, C context positions, Q question positions, U distinct tokens, E embedding.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.batches import Batch
from qa_models.data.corpus import ALPHABET
from qa_models.layers.dropout import Dropout


class CharacterCNN(nn.Module):
    """Always reads 16 characters, so a word's vector does not depend on its batch."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.kernel = config.character_kernel
        self.table = nn.Embedding(ALPHABET, config.character_size, padding_idx=0)
        self.filters = nn.Linear(self.kernel * config.character_size, config.character_channels)

    def forward(self, characters: Tensor) -> Tensor:
        windows = self.table(characters).unfold(1, self.kernel, 1).flatten(2)
        return F.relu(self.filters(windows).max(dim=1).values)  # [U, channels]


class Highway(nn.Module):
    def __init__(self, size: int) -> None:
        super().__init__()
        self.gate = nn.Linear(size, size)
        self.transform = nn.Linear(size, size)

    def forward(self, x: Tensor) -> Tensor:
        return x + torch.sigmoid(self.gate(x)) * (F.relu(self.transform(x)) - x)


class Embedding(nn.Module):
    """Embeds each distinct token once, then hands the results out to context and question."""

    def __init__(self, config: ModelConfig, vector_size: int) -> None:
        super().__init__()
        size = config.embedding_size
        self.characters = CharacterCNN(config) if config.characters else None
        inputs = vector_size + (config.character_channels if config.characters else 0)
        self.layers = nn.Sequential(
            Dropout(config),
            nn.Linear(inputs, size, bias=False),
            *(Highway(size) for _ in range(config.highway_layers)),
            nn.LayerNorm(size) if config.residual else nn.Identity(),
        )

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        tokens = batch.vectors
        if self.characters is not None:
            tokens = torch.cat([tokens, self.characters(batch.characters)], dim=-1)
        table = self.layers(tokens)  # [U, E]
        # In float32, because a common word's gradient is a sum of hundreds of terms.
        rows = table.float()
        context, question = F.embedding(batch.context, rows), F.embedding(batch.question, rows)
        return context.to(table.dtype), question.to(table.dtype)  # [B, C, E], [B, Q, E]
