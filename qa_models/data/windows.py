"""Overlapping windows, in which a context too long for one pass is read."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

LONGEST_WHOLE = 1000  # tokens
WINDOW, OVERLAP = 399, 128  # with NULL in front, a window fills 400 positions


class Window(NamedTuple):
    """Ranges of a context's words. Each word is in one core, of the window most centred on it."""

    read: range
    core: range


def windows(length: int) -> list[Window]:
    """Of equal size and evenly spaced, for a context of more than WINDOW words."""
    count = -((length - OVERLAP) // -(WINDOW - OVERLAP))
    starts = np.linspace(0, length - WINDOW, count).round().astype(int).tolist()
    seams = [0, *((start + WINDOW + next) // 2 for start, next in pairwise(starts)), length]
    return [
        Window(range(start, start + WINDOW), range(*core))
        for start, core in zip(starts, pairwise(seams), strict=True)
    ]
