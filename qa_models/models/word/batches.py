"""Batches of similar length, in which each distinct token is looked up once.

Shapes: B questions, C context positions, Q question positions, U distinct tokens.
"""

from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from qa_models.data.corpus import PADDING, Ints, Split, Vocabulary

# Few distinct shapes let oneDNN and cuDNN reuse their kernels.
LENGTH_STEP = 8
DISTINCT_STEP = 128
# Sorting this many batches together leaves little padding and still mixes the data.
POOL_BATCHES = 64


@dataclass(frozen=True)
class Batch:
    vectors: Tensor  # [U, vector width]
    characters: Tensor  # [U, 16]
    lower: Tensor  # [U]
    stem: Tensor  # [U]
    context: Tensor  # [B, C], rows of the four tables above; row 0 is padding
    question: Tensor  # [B, Q], likewise
    span: Tensor  # [B, 2]

    @property
    def context_mask(self) -> Tensor:
        return self.context != PADDING

    @property
    def question_mask(self) -> Tensor:
        return self.question != PADDING

    def swapped(self) -> "Batch":
        """With the question in the context's role, and the context in the question's."""
        return replace(self, context=self.question, question=self.context)

    def pinned(self) -> "Batch":
        """In memory that a GPU copies from without making the host wait."""
        return Batch(*(getattr(self, f.name).pin_memory() for f in fields(self)))

    def to(self, device: torch.device) -> "Batch":
        return Batch(*(getattr(self, f.name).to(device, non_blocking=True) for f in fields(self)))


def make_batch(vocabulary: Vocabulary, split: Split, questions: Ints) -> Batch:
    context, question = word_ids(split, questions)
    return look_up(vocabulary, context, question, split.span[questions])


def word_ids(split: Split, questions: Ints) -> tuple[Ints, Ints]:
    """The padded contexts [B, C] and questions [B, Q]."""
    return (
        _padded(split.context_words, split.context_bounds, split.context_of[questions]),
        _padded(split.question_words, split.question_bounds, questions),
    )


def look_up(vocabulary: Vocabulary, context: Ints, question: Ints, span: Ints) -> Batch:
    everything = np.concatenate([context.ravel(), question.ravel(), [PADDING]])
    distinct, rows = np.unique(everything, return_inverse=True)
    distinct = np.pad(distinct, (0, -len(distinct) % DISTINCT_STEP), constant_values=PADDING)
    return Batch(
        vectors=torch.from_numpy(vocabulary.vectors[distinct]).float(),
        characters=torch.from_numpy(vocabulary.characters[distinct]).long(),
        lower=torch.from_numpy(vocabulary.lower[distinct]),
        stem=torch.from_numpy(vocabulary.stem[distinct]),
        context=torch.from_numpy(rows[: context.size].reshape(context.shape)),
        question=torch.from_numpy(rows[context.size : -1].reshape(question.shape)),
        span=torch.from_numpy(span).long(),
    )


def _padded(words: Ints, bounds: Ints, texts: Ints) -> Ints:
    starts, lengths = bounds[texts, None], (bounds[texts + 1] - bounds[texts])[:, None]
    positions = np.arange(_rounded(int(lengths.max())))
    return np.where(positions < lengths, words.take(starts + positions, mode="clip"), PADDING)


def _rounded(length: int) -> int:
    return length + -length % LENGTH_STEP


def training_order(split: Split, batch_size: int, seed: int, epoch: int) -> list[Ints]:
    """One epoch's batches. They depend on nothing else, so a resumed run finds its place."""
    rng = np.random.default_rng([seed, epoch])
    shuffled = rng.permutation(len(split))
    batches = []
    for pool in _chunks(shuffled, POOL_BATCHES * batch_size):
        batches += _chunks(pool[np.argsort(split.context_lengths[pool], kind="stable")], batch_size)
    return [batches[number] for number in rng.permutation(len(batches))]


def prediction_order(split: Split, questions: Ints, tokens: int) -> list[Ints]:
    """Each of the questions once, longest first, in batches of at most about so many tokens."""
    lengths = np.maximum(split.context_lengths, split.question_lengths)
    waiting: Ints = questions[np.argsort(-lengths[questions], kind="stable")]
    batches = []
    while len(waiting):
        size = max(1, tokens // _rounded(int(lengths[waiting[0]])))
        batches.append(waiting[:size])
        waiting = waiting[size:]
    return batches


def _chunks(items: Ints, size: int) -> list[Ints]:
    return [items[start : start + size] for start in range(0, len(items), size)]
