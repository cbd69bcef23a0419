"""From a batch's tokens to vectors.

Shapes: B questions, C context positions, Q question positions, U distinct tokens, E embedding.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.corpus import ALPHABET
from qa_models.models.word.batches import Batch
from qa_models.models.word.kernels import operations
from qa_models.models.word.kernels.library import runs_on
from qa_models.models.word.layers.activations import Highway
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.runtime.linear import Linear


class CharacterCNN(nn.Module):
    """Always reads 16 characters, so a word's vector does not depend on its batch."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.kernels, size = config.character_kernel, config.character_size
        self.table = nn.Embedding(ALPHABET, size, padding_idx=0)
        self.dropout = Dropout(config, config.character_dropout or 0)
        share, spare = divmod(config.character_channels, len(self.kernels))
        self.filters, *more = (
            Linear(kernel * size, share + (number < spare))
            for number, kernel in enumerate(self.kernels)
        )
        self.more_filters = nn.ModuleList(more)

    def forward(self, characters: Tensor) -> Tensor:
        banks = [self.filters, *self.more_filters]
        if runs_on(self.table.weight) and not self.dropout.active:
            pooled = [operations.character_cnn(characters, self.table, bank) for bank in banks]
        else:
            x = self.dropout(self.table(characters))
            pooled = [
                bank(x.unfold(1, kernel, 1).flatten(2)).max(dim=1).values
                for kernel, bank in zip(self.kernels, banks, strict=True)
            ]
        return F.relu(torch.cat(pooled, dim=-1))  # [U, channels]


class Embedding(nn.Module):
    """Embeds each distinct token once, then hands the results out to context and question."""

    def __init__(self, config: ModelConfig, vector_size: int) -> None:
        super().__init__()
        self.config, size = config, config.embedding_size
        self.characters = CharacterCNN(config) if config.characters else None
        channels = config.character_channels if config.characters else 0
        inputs, outputs = vector_size + channels, size
        if not config.project_characters:
            inputs, outputs = vector_size, size - channels
        self.layers = nn.ModuleList(
            [
                Dropout(config),
                Linear(inputs, outputs, bias=False),
                *(Highway(config, size) for _ in range(config.highway_layers)),
                LayerNorm(size) if config.residual else nn.Identity(),
            ]
        )

    def _tokens(self, batch: Batch) -> Tensor:
        """[U, E]"""
        dropout, project, *refinements = self.layers
        if self.characters is None:
            x = dropout(batch.vectors)
        elif self.config.character_dropout is None:
            x = dropout(torch.cat([batch.vectors, self.characters(batch.characters)], dim=-1))
        else:
            x = torch.cat([dropout(batch.vectors), self.characters(batch.characters)], dim=-1)
        if self.config.project_characters:
            x = project(x)
        else:
            words, spelling = x.tensor_split([batch.vectors.shape[1]], dim=-1)
            x = torch.cat([project(words), spelling], dim=-1)
        for refine in refinements:
            x = refine(x)
        return x

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        table = self._tokens(batch)
        # In float32, because a common word's gradient is a sum of hundreds of terms.
        rows = table.float()
        context, question = F.embedding(batch.context, rows), F.embedding(batch.question, rows)
        return context.to(table.dtype), question.to(table.dtype)  # [B, C, E], [B, Q, E]
