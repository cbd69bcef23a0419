"""What the trainer, the evaluation and the ensemble ask of a model, whatever its family.

Shapes: B questions, C positions of the family's own choosing, of which the first is no answer.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from qa_models.data.corpus import Corpus, Floats, Inputs, Ints
from qa_models.runtime.tensors import Tensors

# Finite, so that a masked position's probability is zero and its gradient is never NaN.
IMPOSSIBLE = -1e9


class SpanDistribution(Protocol):
    def marginals(self) -> Tensor:
        """Log-probabilities [B, 2, C] of start and end."""

    def nll(self, span: Tensor) -> Tensor:
        """[B, 2] -> [B]"""

    def inside(self) -> Tensor:
        """The chance [B, C - 1] that each token, from position 1 on, is in the answer."""


@dataclass(frozen=True)
class Independent:
    """Start and end, each on its own."""

    sides: Tensor  # [B, 2, C], log-probabilities

    def marginals(self) -> Tensor:
        return self.sides

    def nll(self, span: Tensor) -> Tensor:
        return -self.sides.gather(2, span[..., None]).sum(dim=(1, 2))

    def inside(self) -> Tensor:
        start, end = self.sides[..., 1:].exp().unbind(1)
        return start.cumsum(1) * end.flip(1).cumsum(1).flip(1)


class BatchSpec(NamedTuple):
    """What one training batch is made of."""

    inputs: Inputs
    questions: Ints
    excerpt: int | None  # the tokens to read of each context, if not all
    rng: np.random.Generator


# Runs a model on a batch, wherever it lives, and gives its marginals on the CPU.
Read = Callable[[Any], Tensor]


class Model(nn.Module, ABC):
    """Turns questions into batches, and batches into start and end distributions."""

    replayable = True  # whether a step never waits for the GPU, as a CUDA graph requires
    rate_factor = 1.0  # on the usual rate of its family
    passages: int | None = None  # as in its configuration

    @abstractmethod
    def batch(self, spec: BatchSpec) -> Tensors:
        """With `span` [B, 2], the answers' first and last positions."""

    @abstractmethod
    def spans(self, batch: Any) -> SpanDistribution: ...

    @abstractmethod
    def probabilities(self, read: Read, inputs: Inputs, tokens: int) -> Floats:
        """Of start and end [2, words], as `decoding` lays them out. `read` is given about so many
        `tokens` at a time.
        """

    @property
    def device(self) -> torch.device:
        return next(self.parameters(), torch.empty(0)).device

    def quantize(self) -> None:
        """From now on it only predicts, in 8 bits on a CPU, if its family gains by that."""

    def unlearned(self) -> list[str]:
        """The names of what it has to store though no gradient moves it, such as a running mean."""
        return []

    def pretext(self, corpus: Corpus) -> "Pretext":
        raise NotImplementedError

    def forward(self, batch: Any) -> Tensor:
        return self.spans(batch).marginals()


class Pretext(nn.Module, ABC):
    """A task that a model learns before it learns to answer, with weights of its own."""

    head: str  # the prefix of the model's weights that it leaves alone

    @abstractmethod
    def batch(self, spec: BatchSpec) -> Tensors: ...

    @abstractmethod
    def loss(self, model: Any, batch: Any) -> Tensor: ...
