"""From a batch's tokens to vectors.

Shapes: B questions, C context positions, Q question positions, U distinct tokens, E embedding.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.corpus import ALPHABET
from qa_models.models.word.batches import Batch
from qa_models.models.word.layers.activations import Highway
from qa_models.models.word.layers.dropout import Dropout
from qa_models.models.word.layers.normalization import LayerNorm
from qa_models.runtime.linear import Linear


class CharacterCNN(nn.Module):
    """Always reads 16 characters, so a word's vector does not depend on its batch."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        kernels, size = config.character_kernel, config.character_size
        self.table = nn.Embedding(ALPHABET, size, padding_idx=0)
        self.dropout = Dropout(config, config.character_dropout or 0)
        share, spare = divmod(config.character_channels, len(kernels))
        self.filters, *more = (
            Linear(kernel * size, share + (number < spare)) for number, kernel in enumerate(kernels)
        )
        self.more_filters = nn.ModuleList(more)

    def forward(self, characters: Tensor) -> Tensor:
        """[U, 16] -> [U, channels]"""
        with torch.autocast(characters.device.type, enabled=False):  # its gradients are long sums
            vectors = self.dropout(self.table(torch.arange(ALPHABET, device=characters.device)))
            banks = (self.filters, *self.more_filters)
            return F.relu(torch.cat([_pooled(characters, vectors, bank) for bank in banks], dim=-1))


def _pooled(characters: Tensor, vectors: Tensor, filters: nn.Linear) -> Tensor:
    """Each filter's highest output over a word. There are few characters, so what each adds at
    each place in a window is worked out once, and then looked up.
    """
    weights = filters.weight.unflatten(1, (vectors.shape[1], -1))
    channels, _, kernel = weights.shape
    shares = torch.einsum("ae,cek->akc", vectors, weights).flatten(0, 1)
    rows = characters.unfold(1, kernel, 1) * kernel + torch.arange(kernel, device=vectors.device)
    outputs = F.embedding_bag(rows.flatten(0, 1), shares.detach(), mode="sum")
    image = outputs.view(len(rows), 1, -1, channels).permute(0, 3, 1, 2)  # channels-last
    highest, best = F.max_pool2d(image, (1, image.shape[3]), return_indices=True)
    if not shares.requires_grad:
        return highest.flatten(1) + filters.bias
    # Only the best window has a gradient, so only that one is looked up again with autograd.
    winners = rows.mT.gather(2, best.view(-1, 1, channels).expand(-1, kernel, -1))
    return shares.gather(0, winners.flatten(0, 1)).view_as(winners).sum(dim=1) + filters.bias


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
