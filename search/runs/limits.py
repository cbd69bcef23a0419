"""What a later start of a run may change."""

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
