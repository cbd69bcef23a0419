"""A joint distribution over a context's spans. Position 0 as both start and end means no answer.

Shapes: B questions, C context positions, K span lengths, D model width.
"""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from qa_models.config import Config
from qa_models.models.family import IMPOSSIBLE
from qa_models.runtime.linear import Linear


@dataclass(frozen=True)
class Joint:
    """A probability for every span that decoding can return."""

    spans: Tensor  # [B, C, K], the log-probability of the span from c to c + k

    def marginals(self) -> Tensor:
        _, length, lengths = self.spans.shape
        # Read back with one column fewer, row k has moved k to the right: it is indexed by end.
        rows = F.pad(self.spans.mT, (0, lengths), value=IMPOSSIBLE).flatten(1)
        by_end = rows[:, :-lengths].unflatten(1, (lengths, -1))[..., :length]  # [B, K, C]
        return torch.stack([self.spans.logsumexp(dim=2), by_end.logsumexp(dim=1)], dim=1)

    def nll(self, span: Tensor) -> Tensor:
        """An answer that is too long is taught as its first K tokens."""
        first, last = span.unbind(1)
        lengths = self.spans.shape[2]
        place = first * lengths + (last - first).clamp(max=lengths - 1)
        return -self.spans.flatten(1).gather(1, place[:, None])[:, 0]

    def inside(self) -> Tensor:
        start, end = self.marginals()[..., 1:].exp().unbind(1)
        return (start - end).cumsum(1) + end  # begun by now, and not ended before now


class Pairing(nn.Module):
    """Scores each start against the ends within its reach, for the conditional and joint heads."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.conditional = config.span_head == "conditional"
        self.starts = Linear(config.width, config.hidden_size)
        self.ends = Linear(config.width, config.hidden_size, bias=False)
        self.lengths = nn.Parameter(torch.zeros(config.in_effect("longest_answer")))

    def forward(self, logits: Tensor, states: list[Tensor], mask: Tensor) -> Joint:
        """`logits` [B, 2, C] and `states`, two of [B, C, D], are the start's and the end's."""
        start, end = logits.unbind(1)
        starts, ends = self.starts(states[0]), self.ends(states[1])
        fit = (starts[..., None] * self._within_reach(ends)).sum(dim=2) * starts.shape[-1] ** -0.5
        possible = self._within_reach(mask).clone()  # [B, C, K]
        possible[:, 0, 1:] = False
        scores = (self._within_reach(end) + fit + self.lengths).masked_fill(~possible, IMPOSSIBLE)
        if self.conditional:
            return Joint(start.log_softmax(1)[..., None] + scores.log_softmax(2))
        return Joint((start[..., None] + scores).flatten(1).log_softmax(1).view_as(scores))

    def _within_reach(self, x: Tensor) -> Tensor:
        """[B, C, ...] -> [B, C, ..., K]: the entries c to c + K - 1, and zeros past the end."""
        beyond = x.new_zeros(len(x), len(self.lengths) - 1, *x.shape[2:])
        return torch.cat([x, beyond], dim=1).unfold(1, len(self.lengths), 1)

    def _load_from_state_dict(self, state: dict[str, Tensor], prefix: str, *rest: Any) -> None:
        """A model that is trained further may have longer answers than it had, or shorter."""
        known = state[f"{prefix}lengths"]
        nearest = torch.arange(len(self.lengths), device=known.device).clamp(max=len(known) - 1)
        super()._load_from_state_dict(state | {f"{prefix}lengths": known[nearest]}, prefix, *rest)
