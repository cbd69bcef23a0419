"""DeBERTa's attention, with the library's weights and results, for less work.

It scores each pair of tokens by their distance as well as their content. `transformers` does that
for all 512 distances however short the text, and copies their table for each text of a batch.

Shapes: B texts, H heads, T tokens, D model width.
"""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention

from qa_models.models.family import IMPOSSIBLE


class _Attention(DisentangledSelfAttention):
    def forward(  # type: ignore[override]
        self,
        states: Tensor,
        allowed: Tensor,
        _output_attentions: bool,
        *,
        relative_pos: Tensor,
        rel_embeddings: Tensor,
        **_: Any,
    ) -> tuple[Tensor, None]:
        """`states` [B, T, D], `allowed` [B, 1, T, T] and distances [1, T, T] -> [B, T, D]"""

        def heads(x: Tensor) -> Tensor:
            return x.unflatten(-1, (self.num_attention_heads, -1)).transpose(-2, -3)

        layers = self.query_proj, self.key_proj, self.value_proj
        query, key, value = (heads(layer(states)) for layer in layers)
        scale = (3 * query.shape[-1]) ** -0.5  # for a sum of three scores

        middle = self.pos_ebd_size
        reach = torch.sym_min(states.shape[1], middle)
        distances = self.pos_dropout(rel_embeddings[middle - reach : middle + reach])
        rows = (relative_pos + reach).clamp(0, 2 * reach - 1)

        def by_distance(content: Tensor, layer: Any, rows: Tensor) -> Tensor:
            scores = torch.einsum("bhtd,hrd->hbtr", content, heads(layer(distances)) * scale)
            return scores.gather(3, rows.expand(*scores.shape[:2], -1, -1)).transpose(0, 1)

        bias = by_distance(query, self.key_proj, rows)
        bias = bias + by_distance(key, self.query_proj, rows.mT).mT
        bias = bias.masked_fill_(allowed[:, :, :1] == 0, IMPOSSIBLE)
        mixed = F.scaled_dot_product_attention(query, key, value, bias, scale=scale)
        return mixed.transpose(1, 2).flatten(2), None


def quicken(network: Any) -> None:
    """If it has both scores by distance, from shared weights, as all of version 3 do."""
    for layer in network.modules():
        relative = type(layer) is DisentangledSelfAttention and layer.relative_attention
        if relative and layer.share_att_key and sorted(layer.pos_att_type) == ["c2p", "p2c"]:
            layer.__class__ = _Attention
