"""Pretraining: name every word of a training text in which a few were replaced.

Shapes: B questions, C positions of the text in the context's role, D model width.
"""

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import Config
from qa_models.data.batches.ordering import word_ids
from qa_models.data.corpus import FIRST_WORD, Corpus, Ints
from qa_models.models.family import BatchSpec, Pretext
from qa_models.models.word.batches import Batch, look_up
from qa_models.runtime.tensors import Padding

if TYPE_CHECKING:
    from qa_models.models.word.model import Reader

MOST_REPLACED = 5
# Word ids are frequency ranks, as an adaptive softmax needs. Rarer words share the last class.
CLASSES = 20_000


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


@dataclass(frozen=True)
class Corrupted(Batch):
    """With the words that should be there, and where those of each tail of the softmax are."""

    PADDED: ClassVar = {
        **Batch.PADDED,
        "context_words": Batch.PADDED["context"],
        "question_words": Batch.PADDED["question"],
        "context_rare": Padding(dim=1, step=2048),
        "question_rare": Padding(dim=1, step=2048),
    }

    context_words: Tensor  # [B, C]
    question_words: Tensor  # [B, Q]
    context_rare: Tensor  # [tails, places, 2], as row and position; zeros where a tail has fewer
    question_rare: Tensor


class Denoising(Pretext):
    """Takes the pointers' place. If asked, it restores questions too, with the roles swapped."""

    head = "point."

    def __init__(self, config: Config, corpus: Corpus) -> None:
        super().__init__()
        self._corpus, self._both = corpus, config.pretraining == "context_and_question"
        self._classes = classes = min(CLASSES, corpus.manifest.training_words)
        cutoffs = sorted({max(1, classes // 40), max(1, classes // 5)})
        self.softmax = nn.AdaptiveLogSoftmaxWithLoss(config.width, classes, cutoffs, div_value=2)

    def batch(self, spec: BatchSpec) -> Corrupted:
        inputs, questions, _, rng = spec
        context, question = word_ids(inputs.split, questions)
        clean = look_up(inputs.vocabulary, context, question, inputs.split.span[questions])
        batch = corrupted(clean, self._corpus, rng)
        if self._both:
            batch = corrupted(batch.swapped(), self._corpus, rng).swapped()
        words = [text.clip(max=self._classes - 1) for text in (context, question)]
        labels = (torch.from_numpy(x).long() for x in [*words, *map(self._rare, words)])
        return Corrupted(*vars(batch).values(), *labels)

    def loss(self, model: "Reader", batch: Corrupted) -> Tensor:
        loss = self.naming(model.read(batch).for_end, batch.context_words, batch.context_rare)
        if not self._both:
            return loss
        states = model.read(batch.swapped()).for_end
        return (loss + self.naming(states, batch.question_words, batch.question_rare)) / 2

    def naming(self, states: Tensor, words: Tensor, rare: Tensor) -> Tensor:
        """The mean loss over real words. Not the softmax's own `forward`, which waits for the GPU
        to say where the rare ones are.
        """
        states, real = F.layer_norm(states.float(), states.shape[-1:]), words >= FIRST_WORD
        firsts, total = self.softmax.cutoffs[:-1], states.new_zeros(())
        in_head = words
        for number, (first, tail) in enumerate(zip(firsts, self.softmax.tail, strict=True)):
            in_head = torch.where(words >= first, firsts[0] + number, in_head)
            places = rare[number, :, 0] * words.shape[1] + rare[number, :, 1]
            logits = tail(states.flatten(0, 1).index_select(0, places))
            total = total + _summed(logits, words.take(places) - first, real.take(places))
        return (total + _summed(self.softmax.head(states), in_head, real)) / real.sum()

    def _rare(self, words: Ints) -> Ints:
        tails = np.searchsorted(self.softmax.cutoffs, words, side="right")
        found = [np.argwhere(tails == n + 1) for n in range(self.softmax.n_clusters)]
        most = max(1, *map(len, found))
        return np.stack([np.pad(places, ((0, most - len(places)), (0, 0))) for places in found])


def _summed(logits: Tensor, classes: Tensor, counted: Tensor) -> Tensor:
    classes = classes.masked_fill(~counted, -1).flatten()
    return F.cross_entropy(logits.flatten(0, -2), classes, ignore_index=-1, reduction="sum")
