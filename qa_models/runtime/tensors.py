"""A batch as a bundle of tensors that move together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor


@dataclass(frozen=True)
class Tensors:
    def pinned(self) -> Self:
        """In memory that a GPU copies from without making the host wait."""
        return self._each(Tensor.pin_memory)

    def to(self, device: torch.device) -> Self:
        return self._each(lambda x: x.to(device, non_blocking=True))

    def _each(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{name: change(x) for name, x in vars(self).items()})
