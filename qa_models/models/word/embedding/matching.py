"""What each token can be told about the other side before any encoder runs.

Shapes: B questions, C context positions, Q question positions, E embedding, S sentences.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import ModelConfig
from qa_models.models.word.embedding.overlap import Overlap
from qa_models.models.word.layers.masking import masked_softmax
from qa_models.runtime.linear import Linear

MATCH_FEATURES, SENTENCE_FEATURES = 4, 5
_SHARPNESS = 10  # a sentence that has a tenth more of the question is e times as likely the best


def match_features(overlap: Overlap) -> tuple[Tensor, Tensor]:
    """Same token, same lower-cased token, same stem, and best cosine: [B, C, 4] and [B, Q, 4]."""
    pairs = [overlap.token, overlap.lower, overlap.stem, overlap.cosine]
    for_context, for_question = (torch.stack([p.amax(dim) for p in pairs], -1) for dim in (1, 2))
    return for_context, for_question


def sentence_features(overlap: Overlap, importance: Tensor) -> tuple[Tensor, Tensor]:
    """[B, C, 5] and [B, Q, 5], given each question word's share [B, Q] of the question.

    Both sides learn whether a match goes on from the word before, and whether it is the only one.
    A context word learns how much of the question its sentence has, whether no sentence has more,
    and how rare it is there. A question word learns whether that best sentence has it, how much
    that sentence has in all, and how much it weighs itself.
    """
    same, sentences = overlap.stem, overlap.sentences
    phrase = F.pad(same[:, 1:, 1:] * same[:, :-1, :-1], (1, 0, 1, 0))
    unique = same / same.sum(dim=2, keepdim=True).clamp(min=1)
    has = (same @ sentences).clamp(max=1)  # [B, Q, S]
    coverage = importance[:, None] @ has  # [B, 1, S]
    best = masked_softmax(_SHARPNESS * coverage, sentences.amax(dim=1, keepdim=True) > 0)
    own_coverage, in_best = (torch.cat([2 * coverage, best], dim=1) @ sentences.mT).unbind(1)
    for_context = [phrase.amax(1), unique.amax(1), own_coverage, in_best, 1 / overlap.repeats]
    most = coverage.amax(dim=2).expand_as(importance)
    for_question = [phrase.amax(2), unique.amax(2), (has * best).sum(dim=2), most, importance]
    return torch.stack(for_context, dim=-1), torch.stack(for_question, dim=-1)


class Matching(nn.Module):
    """Adds match features and aligned embeddings, as configured, to both sides' embeddings."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        size = config.embedding_size
        features = MATCH_FEATURES + SENTENCE_FEATURES * config.sentence_features
        self.features = Linear(features, size) if config.match_features else None
        self.keys = Linear(size, size) if config.aligned_embeddings else None
        self.merge = Linear(2 * size, size) if config.aligned_embeddings else None
        self.importance = Linear(size, 1) if config.sentence_features else None
        if self.features is not None:
            # As loud as the word itself from the first step; most early learning rests on them.
            nn.init.normal_(self.features.weight, std=1.4 * features**-0.5)

    def forward(self, overlap: Overlap, context: Tensor, question: Tensor) -> tuple[Tensor, Tensor]:
        batch, words = overlap.batch, question
        if self.keys is not None and self.merge is not None:
            asking = F.relu(self.keys(question)) * context.shape[-1] ** -0.5
            scores = asking @ F.relu(self.keys(context)).mT  # [B, Q, C]
            of_question = masked_softmax(scores, batch.question_mask[..., None], 1).mT @ question
            of_context = masked_softmax(scores, batch.context_mask[:, None]) @ context
            context = context + self.merge(torch.cat([of_question, of_question * context], -1))
            question = question + self.merge(torch.cat([of_context, of_context * question], -1))
        if self.features is not None:
            for_context, for_question = self._features(overlap, words)
            context = context + self.features(for_context)
            question = question + self.features(for_question)
        return context, question

    def _features(self, overlap: Overlap, question: Tensor) -> tuple[Tensor, Tensor]:
        for_context, for_question = match_features(overlap)
        if self.importance is None:
            return for_context, for_question
        weights = self.importance(question)[..., 0].float().sigmoid() * overlap.batch.question_mask
        with torch.autocast(question.device.type, enabled=False):
            more = sentence_features(overlap, F.normalize(weights, p=1))
        return torch.cat([for_context, more[0]], -1), torch.cat([for_question, more[1]], -1)
