"""Pretraining: name every word of a training text in which a few were replaced.

Shapes: B questions, C positions of the text in the context's role, D model width.
"""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import TrainingConfig
from qa_models.data.corpus import FIRST_WORD, Corpus, Ints
from qa_models.models.word.batches import Batch, look_up, word_ids
from qa_models.models.word.model import Reader

MOST_REPLACED = 5
# Word ids are frequency ranks, as an adaptive softmax needs. Rarer words share the last class.
CLASSES = 20_000


def pretraining_schedule(config: TrainingConfig, steps: int) -> TrainingConfig:
    """Not the task's optimizer, so that trials which differ only in that can share the result."""
    return TrainingConfig(
        optimizer="adamw",
        learning_rate=config.pretraining_rate,
        warmup_steps=min(200, steps // 10),
        gradient_clip=1,
    )


def corrupted(batch: Batch, corpus: Corpus, rng: np.random.Generator) -> Batch:
    """With a run of 1 to 5 random words in each context."""
    size, length = batch.context.shape
    words = batch.context_mask.sum(dim=1).numpy() - 1
    count = rng.integers(1, np.minimum(MOST_REPLACED, words) + 1)
    first = rng.integers(1, words - count + 2)
    place = np.arange(length) - first[:, None]  # [B, C], within the replaced run
    # Each context gets five new rows in the batch's tables, of which it uses `count`.
    new_rows = len(batch.vectors) + MOST_REPLACED * np.arange(size)[:, None] + place
    replaced = (place >= 0) & (place < count[:, None])
    meanings, spellings = rng.integers(
        FIRST_WORD, corpus.manifest.training_words, (2, MOST_REPLACED * size)
    )

    def extended(table: Tensor, rows: np.ndarray) -> Tensor:
        return torch.cat([table, torch.from_numpy(rows).to(table.dtype)])

    vocabulary = corpus.vocabulary
    return replace(
        batch,
        vectors=extended(batch.vectors, vocabulary.vectors[meanings]),
        characters=extended(batch.characters, vocabulary.characters[spellings]),
        lower=extended(batch.lower, vocabulary.lower[meanings]),
        stem=extended(batch.stem, vocabulary.stem[meanings]),
        context=torch.from_numpy(np.where(replaced, new_rows, batch.context.numpy())),
    )


class WordHead(nn.Module):
    """Takes the place of the pointers while pretraining."""

    def __init__(self, width: int, training_words: int) -> None:
        super().__init__()
        self.classes = min(CLASSES, training_words)
        cutoffs = sorted({max(1, self.classes // 40), max(1, self.classes // 5)})
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(width, self.classes, cutoffs, div_value=2)

    def forward(self, states: Tensor, words: Tensor) -> Tensor:
        """The mean loss over real words. [B, C, D], [B, C] -> []"""
        real = words >= FIRST_WORD
        # The adaptive softmax mixes its buffers' types under autocast.
        with torch.autocast(states.device.type, enabled=False):
            normalised = F.layer_norm(states[real].float(), states.shape[-1:])
            return self.softmax(normalised, words[real].clamp(max=self.classes - 1)).loss


def restoration_loss(
    model: Reader,
    head: WordHead,
    corpus: Corpus,
    questions: Ints,
    rng: np.random.Generator,
    *,
    both: bool,
) -> Tensor:
    """Of restoring the contexts and, if `both`, the questions too, with the roles swapped."""
    device = next(model.parameters()).device

    def restoring(batch: Batch, words: Ints) -> Tensor:
        return head(model.read(batch.to(device)).for_end, torch.from_numpy(words).long().to(device))

    context, question = word_ids(corpus.train, questions)
    clean = look_up(corpus.vocabulary, context, question, corpus.train.span[questions])
    batch = corrupted(clean, corpus, rng)
    if not both:
        return restoring(batch, context)
    swapped = corrupted(batch.swapped(), corpus, rng)
    return (restoring(swapped.swapped(), context) + restoring(swapped, question)) / 2
