"""Where sentences end, as far as single tokens tell."""

from torch import Tensor

from qa_models.data.corpus import NULL, Ints


def ends_sentence[Array: (Ints, Tensor)](characters: Array) -> Array:
    """[..., characters] -> [...]. The NULL token is a sentence of its own."""
    first = characters[..., 0]
    ends = (first == ord(".")) | (first == ord("?")) | (first == ord("!")) | (first == NULL)
    return ends & (characters[..., 1] == 0)
