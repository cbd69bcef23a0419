"""A word model's batches, in which each distinct token is looked up once.

Shapes: B questions, C context positions, Q question positions, U distinct tokens.
"""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from qa_models.data.batches.ordering import word_ids
from qa_models.data.corpus import PADDING, Ints, Split, Vocabulary
from qa_models.runtime.tensors import Padding, Tensors

DISTINCT_STEP = 128  # few distinct shapes let oneDNN and cuDNN reuse their kernels
_TABLE, _TEXT = Padding(dim=0, step=1024), Padding(dim=1, step=32)


@dataclass(frozen=True)
class Batch(Tensors):
    PADDED: ClassVar = {
        **dict.fromkeys(("vectors", "characters", "lower", "stem"), _TABLE),
        **dict.fromkeys(("context", "question"), _TEXT),
    }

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

    def swapped(self) -> Self:
        """With the question in the context's role, and the context in the question's."""
        return replace(self, context=self.question, question=self.context)


def make_batch(vocabulary: Vocabulary, split: Split, questions: Ints) -> Batch:
    context, question = word_ids(split, questions)
    return look_up(vocabulary, context, question, split.span[questions])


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
