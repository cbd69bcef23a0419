"""What each token can be told about the other side before any encoder runs.

Shapes: B questions, C context positions, Q question positions, E embedding, D model width.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.data.batches import Batch
from qa_models.layers.masking import masked_softmax

MATCH_FEATURES = 4


@torch.no_grad()
def match_features(batch: Batch) -> tuple[Tensor, Tensor]:
    """Same token, same lower-cased token, same stem, and best cosine: [B, C, 4] and [B, Q, 4]."""
    context, question = batch.context, batch.question
    real = (batch.context_mask[:, :, None] & batch.question_mask[:, None]).float()  # [B, C, Q]
    unit = F.normalize(batch.vectors, dim=-1)
    cosine = torch.bmm(F.embedding(context, unit), F.embedding(question, unit).mT)
    pairs = [
        context[:, :, None] == question[:, None],
        batch.lower[context][:, :, None] == batch.lower[question][:, None],
        batch.stem[context][:, :, None] == batch.stem[question][:, None],
        cosine.clamp(min=0),
    ]
    stacked = torch.stack([pair * real for pair in pairs], dim=1)  # [B, 4, C, Q]
    return stacked.amax(dim=3).mT, stacked.amax(dim=2).mT


class Matching(nn.Module):
    """Adds match features and aligned embeddings, as configured, to both sides' embeddings."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size = config.embedding_size
        self.features = nn.Linear(MATCH_FEATURES, size) if config.match_features else None
        self.keys = nn.Linear(size, size) if config.aligned_embeddings else None
        self.merge = nn.Linear(2 * size, size) if config.aligned_embeddings else None
        if self.features is not None:
            # As loud as the word itself from the first step; most early learning rests on them.
            nn.init.normal_(self.features.weight, std=0.7)

    def forward(self, batch: Batch, context: Tensor, question: Tensor) -> tuple[Tensor, Tensor]:
        if self.keys is not None and self.merge is not None:
            scores = torch.bmm(F.relu(self.keys(context)), F.relu(self.keys(question)).mT)
            scores = scores * context.shape[-1] ** -0.5  # [B, C, Q]
            of_question = masked_softmax(scores, batch.question_mask[:, None]) @ question
            of_context = masked_softmax(scores.mT, batch.context_mask[:, None]) @ context
            context = context + self.merge(torch.cat([of_question, of_question * context], -1))
            question = question + self.merge(torch.cat([of_context, of_context * question], -1))
        if self.features is not None:
            in_question, in_context = match_features(batch)
            context = context + self.features(in_question)
            question = question + self.features(in_context)
        return context, question
