"""Greedy selection with replacement, a sorted start and bagging, after Caruana and others."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ensemble.selection.greedy.shortlist import Shortlist
from qa_models.data.corpus import Ints

ROUNDS = 10
BAGS = 10
ENOUGH = 3000  # questions in a bag
LONGEST_START = 5
_BETTER = 1e-3  # points; less is rounding


def ranking(shortlist: Shortlist) -> list[int]:
    """The candidates, each on its own, best first."""
    worths = shortlist.worths
    return sorted(range(len(worths)), key=lambda candidate: -worths[candidate])


def best_prefix(shortlist: Shortlist, picks: list[int]) -> list[int]:
    """The first so many picks whose mean is best; the fewest on a tie."""
    best_worth, best_size = -np.inf, 0
    for size, mixture in enumerate(shortlist.chances[picks].cumsum(axis=0), 1):
        if (worth := shortlist.fit(mixture).worth) > best_worth + _BETTER:
            best_worth, best_size = worth, size
    return picks[:best_size]


def climb(shortlist: Shortlist, rounds: int = ROUNDS, start: int = LONGEST_START) -> list[int]:
    """Start from the best few. Each round adds the candidate, new or repeated, that helps most."""
    picks = best_prefix(shortlist, ranking(shortlist)[:start])
    mixture = shortlist.chances[picks].sum(axis=0)
    for _ in range(rounds):
        worths = [shortlist.fit(mixture + candidate).worth for candidate in shortlist.chances]
        picks.append(int(np.argmax(worths)))
        mixture += shortlist.chances[picks[-1]]
    return best_prefix(shortlist, picks)


def bagged(shortlist: Shortlist, questions: Ints, context_of: Ints) -> dict[int, float]:
    """The mean weights of climbs on random shares of the questions' contexts, heaviest first.

    A candidate that one share likes by luck ends with little weight. Bags of candidates would do
    that too, but force bad ones into an ensemble where there are few good ones.
    """
    weights: Counter[int] = Counter()
    bags = list(_bags(context_of[questions]))
    for bag in bags:
        picks = climb(shortlist.copy_of(questions[bag]))
        weights.update({pick: n / len(picks) / len(bags) for pick, n in Counter(picks).items()})
    return dict(weights.most_common())


def _bags(context_of: Ints) -> Iterator[Ints]:
    """Halves or, of a large dev, fifths or tenths. Every question is used equally often."""
    contexts, numbers = np.unique(context_of, return_inverse=True)
    parts = next((n for n in (10, 5) if len(numbers) >= n * ENOUGH and len(contexts) >= n), 2)
    rng = np.random.default_rng(0)
    for _ in range(BAGS // parts):
        side = rng.permutation(len(contexts))[numbers] % parts
        yield from (np.flatnonzero(side == each) for each in np.unique(side))
