"""Learning one thing, be it a pretext or answering: from a step's questions to new weights."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from qa_models.data.corpus import Ints
from qa_models.runtime.gpu.graphs import CudaGraphs
from qa_models.runtime.memory import release_spare_memory
from qa_models.runtime.tensors import Tensors
from qa_models.training.step.loader import BatchLoader
from qa_models.training.step.optimization import Updater


class Phase:
    def __init__(
        self,
        loader: BatchLoader,
        loss_of: Callable[[Any], Tensor],
        updater: Updater,
        device: torch.device,
        *,
        bfloat16: bool,
        replayed: bool,
    ) -> None:
        self.loader, self.updater = loader, updater
        self._loss_of, self._device, self._bfloat16 = loss_of, device, bfloat16
        self.graphs = CudaGraphs(device) if replayed and device.type == "cuda" else None

    def learn(self, step: int, micro_batches: Sequence[Ints], rate: float) -> Tensor:
        """One update by the gradient of the mean loss, which is summed over micro-batches."""
        batches = [self.loader.batch(step, questions) for questions in micro_batches]
        shares = [len(questions) / sum(map(len, micro_batches)) for questions in micro_batches]
        if self.graphs:
            return self.graphs.run(self._update, batches, shares, rate)
        return self._update([batch.to(self._device) for batch in batches], shares, rate)

    def forget(self) -> None:
        """Drop a half-summed gradient, and the graphs with the memory that they hold."""
        self.updater.discard()
        if self.graphs:
            self.graphs.forget()

    def _update(
        self, batches: Sequence[Tensors], shares: Sequence[float], rate: float | Tensor
    ) -> Tensor:
        losses = []
        for batch, share in zip(batches, shares, strict=True):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
                loss = self._loss_of(batch) * share
            loss.backward()
            release_spare_memory()
            losses.append(loss.detach())
        self.updater.apply(rate)
        return torch.stack(losses).sum()
