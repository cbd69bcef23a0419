"""Messages, progress bars and tables. Results go to standard output, and the rest to error."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

PLAIN = {"box": None, "collapse_padding": False}  # a table of one line for each row, and no rule
HEARTBEAT_SECONDS = 45
_UNWRAPPED = 10_000  # columns
_LOOK: dict[str, Any] = {"box": box.SIMPLE_HEAD, "pad_edge": False, "collapse_padding": True}


def say(message: str) -> None:
    print(f"{message}\n", end="", file=sys.stderr, flush=True)  # in one write, as threads share it


_statuses: list[Callable[[], str]] = []


@contextmanager
def heartbeat(status: Callable[[], str]) -> Iterator[None]:
    """Where standard error is no terminal, say the innermost block's `status` now and then. A
    thread does it, as one evaluation can take minutes.
    """
    ended = threading.Event()

    def beat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            say(_statuses[-1]())

    thread = threading.Thread(target=beat, daemon=True)
    _statuses.append(status)
    if len(_statuses) == 1 and not sys.stderr.isatty():
        thread.start()
    try:
        yield
    finally:
        ended.set()
        if thread.ident:
            thread.join()
        _statuses.pop()


def duration(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"


def console(**options: Any) -> Console:
    """It shows users' text as it is, whatever markup that may look like."""
    return Console(markup=False, emoji=False, highlight=False, **options)


def progress_bars() -> Progress:
    """They are drawn only in a terminal, and vanish when the `with` block ends."""
    return Progress(
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


def table(headings: Sequence[str], rows: Iterable[Sequence[str]] = (), **options: Any) -> Table:
    """A cell that is too wide is wrapped, and never cut short."""
    made = Table(*(Column(heading, overflow="fold") for heading in headings), **_LOOK | options)
    for row in rows:
        made.add_row(*row)
    return made


def show(result: Table, file: TextIO | None = None) -> None:
    """In a file or a pipe, each row is one line."""
    file = file or sys.stdout
    console(file=file, width=None if file.isatty() else _UNWRAPPED, force_jupyter=False).print(
        result
    )


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    made = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        made.add_row(*(cell.replace("|", "\\|") for cell in row))
    plain = console(width=_UNWRAPPED, color_system=None, force_jupyter=False)
    with plain.capture() as captured:
        plain.print(made)
    return captured.get().strip()
