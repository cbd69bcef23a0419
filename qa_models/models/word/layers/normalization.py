"""Layer normalisation that learns as well in bfloat16 as in float32."""

from torch import Tensor, nn

from qa_models.models.word.kernels import operations
from qa_models.models.word.kernels.library import runs_on


class LayerNorm(nn.LayerNorm):
    """Given bfloat16, torch's CPU kernel gets the gradients of the weight and the bias wrong by a
    tenth or more over a batch's tokens, and models learn less. CUDA's autocast avoids it already.
    """

    def forward(self, x: Tensor) -> Tensor:
        if runs_on(x):
            return operations.layer_norm(x, self.weight, self.bias, self.eps)
        return super().forward(x) if x.is_cuda else super().forward(x.float()).to(x.dtype)
