"""Which sentence a token is in, as far as single tokens tell."""

from typing import Any

from numpy.typing import NDArray
from torch import Tensor

from qa_models.data.corpus import NULL


def sentence_numbers[Array: (NDArray[Any], Tensor)](characters: Array) -> Array:
    """[..., tokens, characters] -> [..., tokens], from 0. NULL is a sentence of its own."""
    first = characters[..., 0]
    marks = (first == ord(".")) | (first == ord("?")) | (first == ord("!")) | (first == NULL)
    ends = 1 * (marks & (characters[..., 1] == 0))
    return ends.cumsum(-1) - ends
