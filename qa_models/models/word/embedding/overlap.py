"""Which words a question and its context share, and which sentence each word of the context is in.

Shapes: B questions, C context positions, Q question positions, S sentences.
"""

from dataclasses import dataclass
from functools import cached_property

import torch
import torch.nn.functional as F
from torch import Tensor

from qa_models.data.batches.sentences import sentence_numbers
from qa_models.models.word.batches import Batch

MOST_SENTENCES = 48  # later ones count as one


@dataclass(frozen=True)
class Overlap:
    """Each part is worked out when a layer first asks for it. Padding overlaps with nothing."""

    batch: Batch

    @cached_property
    def token(self) -> Tensor:
        """[B, Q, C], 1 where the two are the same token"""
        return self._same(torch.arange(len(self.batch.lower), device=self.batch.lower.device))

    @cached_property
    def lower(self) -> Tensor:
        return self._same(self.batch.lower)

    @cached_property
    def stem(self) -> Tensor:
        return self._same(self.batch.stem)

    @cached_property
    def cosine(self) -> Tensor:
        """[B, Q, C], of the word vectors, if it is positive"""
        unit = F.normalize(self.batch.vectors, dim=-1)
        if torch.is_autocast_enabled(unit.device.type):
            unit = unit.bfloat16()  # before it is handed out to every position
        question, context = (
            F.embedding(x, unit) for x in (self.batch.question, self.batch.context)
        )
        return (question @ context.mT).float().clamp_(min=0)

    @cached_property
    def repeats(self) -> Tensor:
        """[B, C], how often each word's stem occurs in its context"""
        stems = self._in_context(self.batch.stem)
        return (stems[:, :, None] == stems[:, None]).sum(dim=2, dtype=torch.int16)

    @cached_property
    def sentences(self) -> Tensor:
        """[B, C, S], 1 where a word is in a sentence"""
        numbers = sentence_numbers(self.batch.characters[:, :2][self.batch.context])
        numbers = numbers.clamp(max=MOST_SENTENCES - 1)
        inside = numbers[..., None] == torch.arange(MOST_SENTENCES, device=numbers.device)
        return _counted(inside & self.batch.context_mask[..., None])

    def _same(self, keys: Tensor) -> Tensor:
        asked = keys[self.batch.question].masked_fill(~self.batch.question_mask, -1)
        return _counted(asked[:, :, None] == self._in_context(keys)[:, None])

    def _in_context(self, keys: Tensor) -> Tensor:
        return keys[self.batch.context].masked_fill(~self.batch.context_mask, -2)


def _counted(truths: Tensor) -> Tensor:
    return truths.view(torch.uint8).float()  # several times as fast as from bool
