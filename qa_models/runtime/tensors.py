"""A batch as a bundle of tensors that move together."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor


class Padding(NamedTuple):
    """A dimension along which trailing zeros make no difference."""

    dim: int
    step: int

    def padded(self, x: Tensor) -> Tensor:
        """To a multiple of `step`, and to one of four sizes between a size and its double."""
        size = x.shape[self.dim]
        step = max(self.step, 2 ** (size - 1).bit_length() // 8)
        return F.pad(x, (*(0, 0) * (x.dim() - 1 - self.dim), 0, -size % step))


@dataclass(frozen=True)
class Tensors:
    PADDED: ClassVar[dict[str, Padding]] = {}

    def coarse(self) -> Self:
        """Padded to one of a few shapes, each of which needs a CUDA graph."""
        return replace(self, **{k: s.padded(getattr(self, k)) for k, s in self.PADDED.items()})

    def pinned(self) -> Self:
        """In memory that a GPU copies from without making the host wait."""
        return self._each(Tensor.pin_memory)

    def to(self, device: torch.device) -> Self:
        return self._each(lambda x: x.to(device, non_blocking=True))

    def _each(self, change: Callable[[Tensor], Tensor]) -> Self:
        return replace(self, **{name: change(x) for name, x in vars(self).items()})
