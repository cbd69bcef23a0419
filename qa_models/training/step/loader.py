"""What each step of training reads. That depends on the step's number alone, so a resumed run
finds its place, and a GPU's next batches can be made while it is busy.
"""

import math
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np
import torch

from qa_models.config import Config
from qa_models.data.batches.ordering import training_order
from qa_models.data.corpus import Inputs, Ints
from qa_models.models.family import BatchSpec
from qa_models.runtime.tensors import Tensors

MICRO_BATCH_SIZE = 2**20  # context words times a model's `footprint`
_SHORT_ANSWERS = 32  # tokens at most, as SQuAD's are


class BatchLoader:
    """`make` is the `batch` of a model, or of its pretext."""

    def __init__(
        self,
        config: Config,
        inputs: Inputs,
        make: Callable[[BatchSpec], Tensors],
        footprint: int,
        device: torch.device,
    ) -> None:
        self._config, self._inputs, self._make = config, inputs, make
        self._footprint, self._on_gpu = footprint, device.type == "cuda"
        self._epochs: dict[int, list[Ints]] = {}
        self._thread = ThreadPoolExecutor(1)
        self._ready: dict[tuple[int, bytes], Future[Tensors]] = {}

    def questions(self, step: int) -> Ints:
        split, size = self._inputs.split, self._config.step_size
        epoch, number = divmod(step, math.ceil(len(split) / size))
        if epoch not in self._epochs:
            self._epochs = {epoch: training_order(split, size, self._config.seed, epoch)}
        return self._epochs[epoch][number]

    def length(self, step: int, questions: Ints) -> int:
        """Of the longest context that the step reads."""
        length = int(self._inputs.split.context_lengths[questions].max())
        return min(length, self._excerpt(step) or length)

    def micro_batches(self, step: int, questions: Ints, most_tokens: int) -> list[Ints]:
        """On a CPU, a batch of long contexts is split further, which bounds the memory."""
        length = self.length(step, questions)
        largest = min(self._config.in_effect("batch_size"), max(1, most_tokens // length))
        count = math.ceil(len(questions) / largest)
        if not self._on_gpu:
            count = max(
                count, math.ceil(len(questions) * length * self._footprint / MICRO_BATCH_SIZE)
            )
        return np.array_split(questions, min(len(questions), count))

    def prepare(self, step: int, most_tokens: int) -> None:
        """Start on a later step's batches in the background."""
        self._ready = {key: batch for key, batch in self._ready.items() if key[0] >= step - 1}
        for questions in self.micro_batches(step, self.questions(step), most_tokens):
            self._ready[step, questions.tobytes()] = self._thread.submit(
                self._made, step, questions
            )

    def batch(self, step: int, questions: Ints) -> Tensors:
        ready = self._ready.pop((step, questions.tobytes()), None)
        return ready.result() if ready else self._made(step, questions)

    def _made(self, step: int, questions: Ints) -> Tensors:
        rng = np.random.default_rng([self._config.seed, step, questions[0]])
        batch = self._make(BatchSpec(self._inputs, questions, self._excerpt(step), rng))
        return batch.coarse().pinned() if self._on_gpu else batch

    def _excerpt(self, step: int) -> int | None:
        """Steps with and without are spread evenly. Long answers need text around them too."""
        share = self._config.excerpt_share
        reads_one = math.floor((step + 1) * share) > math.floor(step * share)
        extra = 2 * max(0, self._config.in_effect("longest_answer") - _SHORT_ANSWERS)
        return self._config.excerpt_tokens + extra if reads_one else None
