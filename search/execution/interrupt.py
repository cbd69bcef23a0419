"""Ending a search early, in a way that it can go on from."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Literal

from ray.tune import Stopper

Reason = Literal["signal", "full disk", "failures", "lost storage", "bad GPU"]


class Interrupt(Stopper):
    """Tune pickles its stopper, so this holds nothing but flags."""

    reason: Reason | None = None
    overdue = False  # time is up, and the trials that are left have no worker

    @contextmanager
    def catching_signals(self) -> Iterator[None]:
        """The first Ctrl-C or SIGTERM lets trials save their work. A second does not wait."""

        def request(*_: object) -> None:
            if self.reason == "signal":
                raise KeyboardInterrupt
            self.reason = "signal"

        before = {s: signal.signal(s, request) for s in (signal.SIGINT, signal.SIGTERM)}
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        """Failures only keep new trials from starting: the running ones may be sound."""
        return self.overdue or self.reason not in (None, "failures")
