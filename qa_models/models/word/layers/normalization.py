"""Layer normalisation that learns as well in bfloat16 as in float32."""

from torch import Tensor, nn


class LayerNorm(nn.LayerNorm):
    """Given bfloat16, torch's CPU kernel gets the gradients of the weight and the bias wrong by a
    tenth or more over a batch's tokens, and models learn less. CUDA's autocast avoids it already.
    """

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x) if x.is_cuda else super().forward(x.float()).to(x.dtype)
