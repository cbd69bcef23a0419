"""A search on simulated workers, and what it costs to reach a task's best configurations."""

import heapq
import math
import random
from abc import ABC, abstractmethod
from itertools import count
from typing import Any, NamedTuple

from benchmarks.search_efficiency.tasks import TOPS, Task
from search.spaces.axes import Options


class Stretch(NamedTuple):
    """Training from one step to another, and the evaluation after it."""

    trial: Any  # whatever the method knows it by
    row: int
    done: int
    step: int


class Method(ABC):
    def __init__(self, task: Task, workers: int, seed: int) -> None:
        self.task, self.workers, self.rng = task, workers, random.Random(seed)
        self._used: list[int] = []

    @abstractmethod
    def ask(self) -> Stretch | None:
        """For a free worker."""

    @abstractmethod
    def tell(self, stretch: Stretch, score: float) -> None:
        """NaN if it has diverged."""

    @property
    def has_rows(self) -> bool:
        return len(self._used) < len(self.task.rows)

    def take(self, point: Options | None = None) -> int:
        """The unused row that is nearest to a proposal, or any."""
        if point is None:
            while (row := self.rng.randrange(len(self.task.rows))) in self._used:
                pass
        else:
            row = self.task.nearest(point, self._used)
        self._used.append(row)
        return row


def replay(method: Method, most: float = math.inf) -> tuple[list[float], float]:
    """The workers' time until a row of each top has been trained to its end, and until the replay
    ended. It is infinite for a top that is not reached by the `most`, or by the search's own end.
    """
    task, order, now = method.task, count(), 0.0
    tops, costs = [task.top(share) for share in TOPS.values()], len(TOPS) * [math.inf]
    running: list[tuple[float, int, Stretch]] = []
    while max(costs) == math.inf:
        while len(running) < method.workers and (stretch := method.ask()):
            heapq.heappush(running, (now + task.cost(*stretch[1:]), next(order), stretch))
        if not running:
            break
        now, _, stretch = heapq.heappop(running)
        if now * method.workers > most:
            break
        method.tell(stretch, float(task.scores[stretch.row, stretch.step - 1]))
        if stretch.step == len(task.questions):
            spent = (now * method.workers if top[stretch.row] else math.inf for top in tops)
            costs = list(map(min, costs, spent))
    return costs, now * method.workers
