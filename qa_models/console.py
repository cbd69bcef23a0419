"""Messages, progress bars and tables. Results go to standard output, and the rest to error."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import Progress
from rich.table import Column, Table

PLAIN = {"box": None, "collapse_padding": False}  # a table of one line for each row, and no rule
_UNWRAPPED = 10_000  # columns
_LOOK: dict[str, Any] = {"box": box.SIMPLE_HEAD, "pad_edge": False, "collapse_padding": True}


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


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


def show(result: Table) -> None:
    """In a file or a pipe, each row is one line."""
    console(width=None if sys.stdout.isatty() else _UNWRAPPED).print(result)


def markdown_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    made = Table(*headings, box=box.MARKDOWN)
    for row in rows:
        made.add_row(*(cell.replace("|", "\\|") for cell in row))
    plain = console(width=_UNWRAPPED, color_system=None, force_jupyter=False)
    with plain.capture() as captured:
        plain.print(made)
    return captured.get().strip()
