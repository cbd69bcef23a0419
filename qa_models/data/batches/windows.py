"""Overlapping windows, in which a context too long for one pass is read."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

LONGEST_WHOLE = 1000  # tokens
WINDOW, OVERLAP = 399, 128  # with NULL in front, a window fills 400 positions


class Window(NamedTuple):
    """Ranges of a context's tokens. Each token is in one core, of the window most centred on it."""

    read: range
    core: range


def windows(length: int, size: int = WINDOW) -> list[Window]:
    """Of equal size and evenly spaced. They overlap by OVERLAP, or by half if they are small."""
    if length <= size:
        return [Window(range(length), range(length))]
    overlap = min(OVERLAP, size // 2)
    count = -((length - overlap) // -(size - overlap))
    starts = np.linspace(0, length - size, count).round().astype(int).tolist()
    seams = [0, *((start + size + next) // 2 for start, next in pairwise(starts)), length]
    return [
        Window(range(start, start + size), range(*core))
        for start, core in zip(starts, pairwise(seams), strict=True)
    ]
