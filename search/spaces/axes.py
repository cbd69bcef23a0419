"""One option of a space, and the values that it may take."""

import math
import random
from collections.abc import Sequence
from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from qa_models.config.options.fields import spelled

Value = bool | int | float | str | None
Options = dict[str, Value]
MOST_CHOICES = 100
PEAKEDNESS = 4  # of draws from a range; with the peak in its middle, 79% fall in the middle half


def plain(value: object) -> Value:
    """A configuration field's value in a form that Optuna and JSON both keep."""
    return value if isinstance(value, Value) else spelled(value)


class Axis(BaseModel):
    """Either `choices`, or a range from `min` to `max` inclusive."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    choices: tuple[Value, ...] = Field((), max_length=MOST_CHOICES + 1)  # and the base's own
    min: int | float | None = None
    max: int | float | None = None
    step: int | float | None = Field(None, gt=0)
    log: bool = False
    when: dict[str, tuple[Value, ...]] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if self.choices:
            if (self.min, self.max, self.step, self.log) != (None, None, None, False):
                raise ValueError("give either choices or a range, not both")
            return self
        if self.min is None or self.max is None:
            raise ValueError("give a list of choices, or min and max")
        if self.min >= self.max:
            raise ValueError("min must be below max")
        if self.log and (self.min <= 0 or self.step):
            raise ValueError("a log range needs a min above 0, and takes no step")
        if self.whole and not isinstance(self.step, int | None):
            raise ValueError("step must be a whole number")
        if self.step:
            steps = (self.max - self.min) / self.step
            if steps > 10**6 or not math.isclose(steps, round(steps), rel_tol=0, abs_tol=1e-9):
                raise ValueError("step must divide max - min, into a million parts at most")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        assert self.min is not None and self.max is not None
        return self.min, self.max

    @property
    def whole(self) -> bool:
        return isinstance(self.min, int)

    @property
    def count(self) -> float:
        """How many values it has."""
        if self.choices:
            return len(self.choices)
        low, high = self.bounds
        return round((high - low) / (self.step or 1)) + 1 if self.step or self.whole else math.inf

    def values(self) -> Sequence[Value]:
        """All of them, if `count` is finite."""
        return self.choices or [
            self.nearest(self.bounds[0] + n * (self.step or 1)) for n in range(int(self.count))
        ]

    def nearest(self, value: Value) -> Value:
        """`value` or, if that is not on the axis, the best stand-in for it."""
        if self.choices:
            return value if value in self.choices else self.choices[0]
        low, high = self.bounds
        number = value if isinstance(value, int | float) else self._at(0.5)
        if self.step:
            number = low + round((number - low) / self.step) * self.step
        # Few digits, so that a value can be read, and typed again after --set.
        number = round(number) if self.whole else float(f"{number:.{12 if self.step else 4}g}")
        return min(high, max(low, number))

    def sample(self, rng: random.Random) -> Value:
        return rng.choice(self.choices) if self.choices else self.nearest(self._at(rng.random()))

    def sample_around(self, usual: Value, rng: random.Random) -> Value:
        """In a range, values near `usual` are likelier, or near the middle if it lies outside."""
        if self.choices:
            return self.sample(rng)
        peak = self.share_of(usual)
        share = rng.betavariate(1 + PEAKEDNESS * peak, 1 + PEAKEDNESS * (1 - peak))
        return self.nearest(self._at(share))

    def key_values(self, usual: Value) -> Sequence[Value]:
        """The values that stand for the axis in an ablation: of a range, its ends and `usual`."""
        return self.choices or [self.min, self.nearest(usual), self.max]

    def _at(self, share: float) -> float:
        low, high = self.bounds
        return low * (high / low) ** share if self.log else low + (high - low) * share

    def share_of(self, value: Value) -> float:
        """How far along the range it lies, from 0 to 1. Anything else is put in the middle."""
        low, high = self.bounds
        if not isinstance(value, int | float) or not low <= value <= high:
            return 0.5
        return math.log(value / low, high / low) if self.log else (value - low) / (high - low)
