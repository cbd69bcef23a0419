"""A search as a person follows it: a live table, or a line for each event in a log."""

import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from rich.live import Live
from rich.table import Table

from qa_models.config import listed
from qa_models.console import console, say, table
from search.runs.records import Run, TrialRecord, best_first
from search.spaces.comparison import Comparison

ROWS = 12
SAMPLED = "* On a sample of dev, and with no checkpoint."
_COLOURS = {"running": "cyan", "completed": "green", "diverged": "red", "failed": "red"}


class _LiveTable:
    def __init__(self, run: Run, live: Live) -> None:
        self._run, self._live, self._stale, self._due = run, live, False, 0.0

    def changed(self, record: TrialRecord) -> None:
        self._stale = True

    def tick(self) -> None:
        if self._stale and time.monotonic() > self._due:
            self._live.update(leaderboard(self._run), refresh=True)
            self._stale, self._due = False, time.monotonic() + 0.5


class _EventLog:
    def __init__(self, run: Run) -> None:
        self._run, self._shown = run, dict[int, object]()

    def changed(self, record: TrialRecord) -> None:
        if self._shown.get(record.number) != record.stage[:2]:
            self._shown[record.number] = record.stage[:2]
            say(_event(self._run, record))

    def tick(self) -> None:
        """A log says nothing between events."""


@contextmanager
def live_view(run: Run) -> Iterator[_LiveTable | _EventLog]:
    if (screen := console(stderr=True)).is_terminal:
        with Live(console=screen, auto_refresh=False, transient=True) as live:
            yield _LiveTable(run, live)
    else:
        yield _EventLog(run)


def leaderboard(run: Run) -> Table:
    """The running trials and the best of the others, best first."""
    running = [record for record in run.trials.values() if record.status == "running"]
    others = best_first(record for record in run.contenders if record.status != "running")
    shown = [*best_first(running)[: 2 * ROWS], *others[: max(3, ROWS - len(running))]]
    board = table(
        [],
        title=f"{run.dev.capitalize()} scores of each trial's best checkpoint",
        caption=tally(run) + f". {SAMPLED}" * any(map(is_sampled, run.contenders)),
    )
    for name in ("trial", "status", "epochs", "score", "F1", "EM", "min"):
        board.add_column(name, justify="left" if name == "status" else "right", no_wrap=True)
    board.add_column("changes to the base", overflow="fold")
    for record in best_first([*shown, *(start for start in run.starts if start not in shown)]):
        best = record.progress.best
        board.add_row(
            str(record.number),
            record.status,
            f"{record.epochs:.2f}",
            *(
                [f"{x:.2f}{'*' * bool(best.sample)}" for x in (best.score, best.f1, best.em)]
                if best
                else [""] * 3
            ),
            f"{record.progress.seconds / 60:.1f}",
            changes(run, record),
            style=_COLOURS.get(record.status),
        )
    return board


def is_sampled(record: TrialRecord) -> bool:
    return bool(record.progress.evaluations) and not record.progress.has_checkpoint


def tally(run: Run) -> str:
    counts = Counter(record.status for record in run.trials.values())
    parts = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"Trials after {run.plan.seconds / 60:.1f} min: {parts or 'none'}"


def changes(run: Run, record: TrialRecord) -> str:
    if record.purpose == "start":
        return f"{record.config.start_from} as it came"
    if isinstance(run.space, Comparison):
        return listed(record.options)
    return listed(record.config.differences(run.space.base)) or "none"


def _event(run: Run, record: TrialRecord) -> str:
    line = f"trial {record.number} {record.status} at epoch {record.epochs:.2f}"
    if record.error:
        return f"{line}: {record.cause}"
    if record.status == "interrupted" and record.deaths:
        return f"{line}: its worker died, so it will go on in another"
    if not record.progress.evaluations:
        return f"{line}; changes to the base: {changes(run, record)}"
    last = record.progress.evaluations[-1]
    scored = f"{run.dev} sample" if last.sample else run.dev
    return f"{line}: {scored} score {last.score:.2f}, F1 {last.f1:.2f}, NLL {last.nll:.3f}"
