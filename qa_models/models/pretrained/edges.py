"""Where within one of an encoder's tokens an answer starts or ends.

A token can hold several of the positions that all models answer in: a word and its particle, a few
Thai letters, or `).`. So each has numbered slots, of which the first is the usual edge.

Shapes: B texts, T tokens, S slots, D model width.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from qa_models.models.family import IMPOSSIBLE, Independent

SLOTS = 16
_UNUSUAL = -5.0  # the log-odds of any other slot, until there is reason to learn otherwise


@dataclass(frozen=True)
class Refined(Independent):
    """A token, and then a slot given that token."""

    slots: Tensor  # [B, 2, T, S], log-probabilities
    gold: Tensor  # [B, 2], the answers' slots

    def marginals(self) -> Tensor:
        """[B, 2, T * S]"""
        return (self.sides[..., None] + self.slots).flatten(2)

    def nll(self, span: Tensor) -> Tensor:
        places = (span * SLOTS + self.gold)[..., None]
        return -self.marginals().gather(2, places).sum(dim=(1, 2))


class Edges(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(2 * SLOTS, width))
        self.bias = nn.Parameter(_UNUSUAL * (torch.arange(2 * SLOTS) % SLOTS > 0))

    def forward(self, states: Tensor, widths: Tensor) -> Tensor:
        """[B, T, D], and the positions [B, T] that each token holds -> [B, 2, T, S]"""
        logits = nn.functional.linear(states, self.weight).float() + self.bias
        logits = logits.unflatten(2, (2, SLOTS)).transpose(1, 2)
        absent = torch.arange(SLOTS, device=widths.device) >= widths[:, None, :, None]
        return logits.masked_fill(absent, IMPOSSIBLE).log_softmax(dim=-1)
