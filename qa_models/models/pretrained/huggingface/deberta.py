"""DeBERTa's attention, with the library's weights and results, for less work.

It scores each pair of tokens by their distance as well as their content. `transformers` does that
for all 512 distances however short the text, and copies their table for each text of a batch.

Shapes: B texts, H heads, T tokens, D model width.
"""

from typing import Any

import torch
from torch import Tensor
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention

from qa_models.models.family import IMPOSSIBLE
from qa_models.runtime.linear import product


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
        texts, length = states.shape[:2]

        def heads(x: Tensor) -> Tensor:
            """[..., D] -> [H, rows, D / H]"""
            parts = x.flatten(0, -2).unflatten(1, (self.num_attention_heads, -1))
            return parts.transpose(0, 1).contiguous()

        def by_text(x: Tensor) -> Tensor:
            """[H, B * T, width] -> [H * B, T, width]"""
            return x.view(-1, length, x.shape[2])

        def by_distance(content: Tensor, table: Tensor) -> Tensor:
            """[H * B, T, T]. Each token's scores begin one row of the table before the last's."""
            flat = by_text(_products(content, table)).flatten(1)
            flat = flat[:, length - 1 :][:, : length * (2 * length - 1)]
            return flat.unflatten(1, (length, -1))[..., :length]

        scale = (3 * self.attention_head_size) ** -0.5  # for a sum of three scores
        query, key = heads(self.query_proj(states) * scale), heads(self.key_proj(states))
        middle, ahead = self.pos_ebd_size, relative_pos[0, :, 0]
        rising = torch.cat([-ahead.flip(0), ahead[1:], ahead[:1]]) + middle  # the last is unused
        distances = self.pos_dropout(rel_embeddings[rising.clamp(0, 2 * middle - 1)])
        falling = heads(self.key_proj(distances)).flip(1).roll(-1, 1)

        padding = torch.where(allowed[:, 0, :1] == 0, IMPOSSIBLE, 0.0).to(query.dtype)
        scores = by_distance(query, falling) + padding.repeat(self.num_attention_heads, 1, 1)
        scores += by_distance(key, heads(self.query_proj(distances) * scale)).mT
        weights = scores.baddbmm(by_text(query), by_text(key).mT).softmax(dim=-1)
        mixed = weights @ by_text(heads(self.value_proj(states)))
        return mixed.view(-1, texts, length, mixed.shape[2]).permute(1, 2, 0, 3).flatten(2), None


def _products(content: Tensor, table: Tensor) -> Tensor:
    """For each head. In prediction they go the way of the linear layers, which is twice as fast."""
    if torch.is_grad_enabled() or torch.compiler.is_exporting():
        return content @ table.mT
    return torch.stack(list(map(product, content, table)))


def quicken(network: Any) -> None:
    """If it has both scores by distance, from shared weights, as all of version 3 do."""
    for layer in network.modules():
        relative = type(layer) is DisentangledSelfAttention and layer.relative_attention
        if relative and layer.share_att_key and sorted(layer.pos_att_type) == ["c2p", "p2c"]:
            layer.__class__ = _Attention
