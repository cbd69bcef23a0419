"""`--time`, which counts every start of a run."""

import time
from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True)
class Clock:
    limit: float | None
    origin: float  # by time.time(), as if the run had never paused

    @property
    def seconds(self) -> float:
        return time.time() - self.origin

    def shortened(self, share: float) -> Self:
        return replace(self, limit=self.limit and share * self.limit)

    @property
    def deadline(self) -> float | None:
        """When trials must have ended, which leaves time to stop Ray and write the report."""
        return self.limit and self.origin + self.limit - min(15, self.limit / 5)

    def has_time_for_a_trial(self, evaluation: float = 0) -> bool:
        """`evaluation` is the seconds that its checkpoint would take."""
        if self.limit is None or self.deadline is None:
            return True
        return time.time() < self.deadline - max(min(150, self.limit / 20), 2 * evaluation)
