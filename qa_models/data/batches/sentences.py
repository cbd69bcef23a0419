"""Where sentences end, as far as single tokens tell."""

from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from qa_models.data.corpus import NULL


def ends_sentence[Array: (NDArray[Any], Tensor)](characters: Array) -> Array:
    """[..., characters] -> [...]. The NULL token is a sentence of its own."""
    first = characters[..., 0]
    ends = (first == ord(".")) | (first == ord("?")) | (first == ord("!")) | (first == NULL)
    return ends & (characters[..., 1] == 0)
