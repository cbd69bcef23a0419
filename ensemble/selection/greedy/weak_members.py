"""Which members have earned their place.

A model about as good as the best one nearly always helps an average. A much weaker one can seem to
by luck, as it is tried among many, so it has to show that it does.
"""

import numpy as np

from ensemble.selection.greedy.shortlist import Shortlist
from ensemble.selection.groups import interval
from qa_models.data.corpus import Floats, Ints

NEAR = 3  # F1


def without_weak_members(
    shortlist: Shortlist, shares: dict[int, float], group_of: Ints
) -> dict[int, float]:
    """Without each weak member whose gain to the others could be noise, the most doubtful first."""
    alone = [worth / len(group_of) for worth in shortlist.worths]
    least = max(alone) - NEAR

    def points(members: list[int]) -> Floats:
        weights = np.array([shares[member] for member in members], np.float32)
        return shortlist.points(np.tensordot(weights, shortlist.chances[members], 1))

    kept = list(shares)
    while len(kept) > 1 and (weak := [member for member in kept if alone[member] < least]):
        together = points(kept)
        sure = {
            member: interval(together - points([m for m in kept if m != member]), group_of).low
            for member in weak
        }
        if sure[doubtful := min(weak, key=sure.__getitem__)] > 0:
            break
        kept.remove(doubtful)
    return {member: shares[member] for member in kept}
