"""Pretraining: name every word of a training context in which a few were replaced."""

from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.data.batches import Batch, look_up, word_ids
from qa_models.data.corpus import FIRST_WORD, Corpus, Ints

MOST_REPLACED = 5
# Word ids are frequency ranks, as an adaptive softmax needs. Rarer words share the last class.
CLASSES = 20_000


def corrupted_batch(
    corpus: Corpus, questions: Ints, rng: np.random.Generator
) -> tuple[Batch, Tensor]:
    """A batch with a run of 1 to 5 random words in each context, and the true word ids [B, C]."""
    context, question = word_ids(corpus.train, questions)
    batch = look_up(corpus.vocabulary, context, question, corpus.train.span[questions])

    words = corpus.train.context_lengths[questions] - 1
    count = rng.integers(1, np.minimum(MOST_REPLACED, words) + 1)
    first = rng.integers(1, words - count + 2)
    place = np.arange(context.shape[1]) - first[:, None]  # [B, C], within the replaced run
    # Each context gets five new rows in the batch's tables, of which it uses `count`.
    new_rows = len(batch.vectors) + MOST_REPLACED * np.arange(len(questions))[:, None] + place
    replaced = (place >= 0) & (place < count[:, None])
    meanings, spellings = rng.integers(
        FIRST_WORD, corpus.manifest.training_words, (2, MOST_REPLACED * len(questions))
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
    ), torch.from_numpy(context).long()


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
