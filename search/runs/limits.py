"""What a later start of a run may change, and the clock that its time limit goes by."""

import time
from dataclasses import dataclass

DEFAULT_KEEP = 20


@dataclass(frozen=True)
class Limits:
    trials: int | None = None
    trials_given: bool = False
    seeds: int = 1  # of a comparison
    confirm: int = 0  # seeds
    seconds: float | None = None
    fit_epochs: bool = False  # whether a new run's trials may be shortened to suit `seconds`
    keep: int | None = None
    choose_encoders: bool = False  # whether a new run may pick them to suit `seconds`


def deadline_of(limit: float) -> float:
    """When trials must have ended, which leaves time to stop Ray and write the report."""
    return limit - min(15, limit / 5)


@dataclass(frozen=True)
class Clock:
    """`--time`, which counts every start of a run."""

    limit: float | None
    origin: float  # by time.time(), as if the run had never paused

    @property
    def seconds(self) -> float:
        return time.time() - self.origin

    @property
    def is_overdue(self) -> bool:
        return self.limit is not None and self.seconds > deadline_of(self.limit)
