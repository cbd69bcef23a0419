"""Learning one thing, be it a pretext or answering: from a step's questions to new weights."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from qa_models.data.corpus import Ints
from qa_models.runtime.memory import release_spare_memory
from qa_models.training.feeding import Feeder
from qa_models.training.optimization import Updater


class Phase:
    def __init__(
        self,
        feeder: Feeder,
        loss_of: Callable[[Any], Tensor],
        updater: Updater,
        device: torch.device,
        *,
        bfloat16: bool,
    ) -> None:
        self.feeder, self.updater = feeder, updater
        self._loss_of, self._device, self._bfloat16 = loss_of, device, bfloat16

    def learn(self, step: int, pieces: Sequence[Ints], rate: float) -> Tensor:
        """One update by the gradient of the mean loss, which is summed piece by piece."""
        losses = []
        for piece in pieces:
            batch, share = self.feeder.batch(step, piece), len(piece) / sum(map(len, pieces))
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._bfloat16):
                loss = self._loss_of(batch.to(self._device)) * share
            loss.backward()
            release_spare_memory()
            losses.append(loss.detach())
        self.updater.apply(rate)
        return torch.stack(losses).sum()
