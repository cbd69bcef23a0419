"""Outliving the connection or the program that a search was started from."""

import io
import signal
import sys
from typing import Any


class _Forgiving(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:
            return len(data)


def outlive_terminal() -> None:
    """From now on, a hang-up ends nothing, and what can no longer be shown is dropped."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.BufferedWriter(_Forgiving(stream.fileno(), "w", closefd=False)),
            stream.encoding,
            stream.errors,
            line_buffering=True,
        )
        for stream in (sys.stdout, sys.stderr)
    )
