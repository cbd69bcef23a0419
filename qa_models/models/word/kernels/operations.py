"""The kernels as operations that autograd can follow.

Shapes: B sequences, L positions, D features, H units in each direction.
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.autograd import Function
from torch.autograd.function import once_differentiable

from qa_models.models.word.kernels.library import call
from qa_models.runtime.linear import product


def bilstm(x: Tensor, mask: Tensor, directions: list[nn.LSTM]) -> Tensor:
    """[B, L, D] -> [B, L, 2H], by the weights of a rightward and a leftward LSTM."""
    if torch.is_autocast_enabled("cpu"):
        x = x.bfloat16()
    for_input, for_state, first, second = zip(*(d.parameters() for d in directions), strict=True)
    # Added before they are stacked, or the two biases' gradients would share their memory.
    bias = torch.stack([a + b for a, b in zip(first, second, strict=True)])
    weights = torch.cat(for_input).to(x.dtype), torch.stack(for_state), bias
    return _BiLSTM.apply(x, mask.sum(dim=1), *weights)


class _BiLSTM(Function):
    @staticmethod
    def forward(
        ctx: Any, x: Tensor, lengths: Tensor, for_input: Tensor, for_state: Tensor, bias: Tensor
    ) -> Tensor:
        (size, length, _), hidden = x.shape, for_state.shape[2]
        x = x.flatten(0, 1)
        gates = product(x, for_input)
        cells = x.new_empty(2, len(x), hidden) if any(ctx.needs_input_grad) else None
        outputs = x.new_empty(size, length, 2 * hidden)
        ctx.shape = size, length, hidden
        call("lstm_forward", x.dtype, *ctx.shape, lengths, gates, for_state, bias, cells, outputs)
        ctx.save_for_backward(x, for_input, lengths, gates, for_state, cells, outputs)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor | None, ...]:
        x, for_input, *saved = ctx.saved_tensors
        _, gates, for_state, cells, outputs = saved
        of_bias = for_state.new_zeros(for_state.shape[:2])
        call("lstm_backward", x.dtype, *ctx.shape, *saved, incoming.contiguous(), of_bias)
        # Both were overwritten, which saves memory. A second pass over them is now an error.
        torch.autograd.graph.increment_version([gates, cells])
        of_x = product(gates, for_input.T).unflatten(0, outputs.shape[:2])
        sides = zip(gates.chunk(2, dim=1), cells, strict=True)
        of_state = torch.stack([side.T @ before for side, before in sides])
        return of_x, None, gates.T @ x, of_state, of_bias


def self_attention(inputs: Tensor, mask: Tensor) -> Tensor:
    """Queries, keys and values [B, L, 3, heads, D] -> [B, L, heads * D]"""
    return _SelfAttention.apply(inputs.contiguous(), mask.sum(dim=1))


class _SelfAttention(Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, lengths: Tensor) -> Tensor:
        size, length, _, heads, width = inputs.shape
        ctx.shape = size, length, heads, width
        outputs = inputs.new_zeros(size, length, heads * width)
        logs = (
            torch.empty(size, heads, length, dtype=torch.float32)
            if ctx.needs_input_grad[0]
            else None
        )
        call("attention_forward", inputs.dtype, *ctx.shape, lengths, inputs, outputs, logs)
        ctx.save_for_backward(lengths, inputs, outputs, logs)
        return outputs

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, None]:
        _, inputs, *_ = saved = ctx.saved_tensors
        gradient = torch.zeros_like(inputs)
        call(
            "attention_backward", inputs.dtype, *ctx.shape, *saved, incoming.contiguous(), gradient
        )
        return gradient, None


def depthwise(x: Tensor, mask: Tensor, convolution: nn.Conv2d) -> Tensor:
    weights = convolution.weight.flatten(1).T.contiguous()
    return _Depthwise.apply(x.contiguous(), mask.sum(dim=1), weights, convolution.bias)


class _Depthwise(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, lengths: Tensor, weights: Tensor, bias: Tensor) -> Tensor:
        y = torch.empty_like(x)
        call("depthwise", x.dtype, *x.shape, len(weights), lengths, x, weights, bias, y)
        ctx.save_for_backward(x, lengths, weights)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, None, Tensor, Tensor]:
        (x, lengths, weights), incoming = ctx.saved_tensors, incoming.contiguous()
        sums = weights.new_empty(len(x), len(weights) + 1, x.shape[2])
        call("depthwise_sums", x.dtype, *x.shape, len(weights), lengths, x, incoming, sums)
        of_x = _Depthwise.apply(incoming, lengths, weights.flip(0), None)
        return of_x, None, sums[:, :-1].sum(dim=0), sums[:, -1].sum(dim=0)


def dropout(x: Tensor, probability: float) -> Tensor:
    """The mask follows from one draw of torch's generator."""
    return _Dropout.apply(x, int(torch.randint(2**62, ())), float(probability))


class _Dropout(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, seed: int, probability: float) -> Tensor:
        ctx.mask = seed, probability
        y = x.new_empty(x.shape)
        call("dropout", x.dtype, x.numel(), seed, probability, x.contiguous(), y)
        return y

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, None, None]:
        return _Dropout.apply(incoming, *ctx.mask), None, None


def layer_norm(x: Tensor, weight: Tensor, bias: Tensor, epsilon: float) -> Tensor:
    return _LayerNorm.apply(x.contiguous(), weight, bias, epsilon)


class _LayerNorm(Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor, epsilon: float) -> Tensor:
        ctx.shape = x.shape[:-1].numel(), len(weight)
        y, moments = torch.empty_like(x), weight.new_empty(ctx.shape[0], 2)
        call("normalize_forward", x.dtype, *ctx.shape, epsilon, x, weight, bias, y, moments)
        ctx.save_for_backward(x, weight, moments)
        return y

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        x, weight, _ = saved = ctx.saved_tensors
        of_x, sums = torch.empty_like(x), weight.new_zeros(2, len(weight))
        call("normalize_backward", x.dtype, *ctx.shape, *saved, incoming.contiguous(), of_x, sums)
        return of_x, sums[0], sums[1], None


def character_cnn(characters: Tensor, table: nn.Embedding, filters: nn.Linear) -> Tensor:
    """[words, characters] -> [words, channels]: the filters' largest output over each word."""
    with torch.autocast("cpu", enabled=False):
        vectors = table(torch.arange(table.num_embeddings))
        weights = filters.weight.unflatten(1, (table.embedding_dim, -1))
        tables = torch.einsum("ae,dek->akd", vectors, weights)
    return _Spelling.apply(characters, tables.contiguous()) + filters.bias


class _Spelling(Function):
    @staticmethod
    def forward(ctx: Any, characters: Tensor, tables: Tensor) -> Tensor:
        ctx.tables, ctx.shape = tables.shape, (*characters.shape, *tables.shape[1:])
        pooled, winners = (tables.new_empty(len(characters), tables.shape[2]) for _ in range(2))
        call("spelling_forward", tables.dtype, *ctx.shape, characters, tables, pooled, winners)
        ctx.save_for_backward(characters, winners)
        return pooled

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[None, Tensor]:
        sums, saved = incoming.new_zeros(ctx.tables), ctx.saved_tensors
        call("spelling_backward", sums.dtype, *ctx.shape, *saved, incoming.contiguous(), sums)
        return None, sums
