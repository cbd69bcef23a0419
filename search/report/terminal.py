"""A search as a person follows it: a live table, or a line for each event in a log."""

import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from rich.live import Live
from rich.table import Table

from qa_models.config import listed
from qa_models.console import console, duration, heartbeat, say, table
from qa_models.evaluation.evaluator import Evaluation
from search.runs.limits import Clock, Limits
from search.runs.records import Run, TrialRecord, best_first
from search.spaces.comparison import Comparison

ROWS = 12
SAMPLED = "* On a sample of dev, and with no checkpoint."
_COLOURS = {"running": "cyan", "completed": "green", "diverged": "red", "failed": "red"}


class _LiveTable:
    def __init__(self, table: Callable[[], Table], live: Live) -> None:
        self._table, self._live, self._due = table, live, 0.0

    def changed(self, record: TrialRecord) -> None:
        """It is redrawn anyway, for the time that is left."""

    def tick(self) -> None:
        if time.monotonic() > self._due:
            self._live.update(self._table(), refresh=True)
            self._due = time.monotonic() + 1


class _EventLog:
    def __init__(self, run: Run) -> None:
        self._run, self._shown = run, dict[int, object]()

    def changed(self, record: TrialRecord) -> None:
        if self._shown.get(record.number) != record.stage[:2]:
            self._shown[record.number] = record.stage[:2]
            say(_event(self._run, record))

    def tick(self) -> None:
        """Between events, the heartbeat speaks."""


@contextmanager
def live_view(run: Run, limits: Limits, clock: Clock) -> Iterator[_LiveTable | _EventLog]:
    now = partial(standing, run, limits, clock)
    if sys.stderr.isatty():
        with Live(console=console(stderr=True), auto_refresh=False, transient=True) as live:
            yield _LiveTable(lambda: leaderboard(run, now()), live)
    else:
        with heartbeat(now):
            yield _EventLog(run)


def standing(run: Run, limits: Limits, clock: Clock) -> str:
    """The trials so far, what is left, and the best."""
    records = list(run.trials.values())  # at once, as a log's heartbeat has a thread of its own
    parts = [_tally(records, clock.seconds)]
    if limits.trials:
        parts.append(f"{sum(r.purpose == 'search' for r in records)} of {limits.trials} begun")
    if clock.limit:
        parts.append(f"{duration(max(0, clock.limit - clock.seconds))} left")
    for record in best_first(r for r in records if r.purpose != "confirm")[:1]:
        if best := record.progress.best:
            parts.append(f"best so far: trial {record.number}, {_scores(run, best)}")
    return "; ".join(parts)


def leaderboard(run: Run, caption: str = "") -> Table:
    """The running trials and the best of the others, best first."""
    running = [record for record in run.trials.values() if record.status == "running"]
    others = best_first(record for record in run.contenders if record.status != "running")
    shown = [*best_first(running)[: 2 * ROWS], *others[: max(3, ROWS - len(running))]]
    board = table(
        [],
        title=f"{run.dev.capitalize()} scores of each trial's best checkpoint",
        caption=(caption or tally(run)) + f". {SAMPLED}" * any(map(is_sampled, run.contenders)),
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
    return _tally(run.trials.values(), run.plan.seconds)


def _tally(records: Iterable[TrialRecord], seconds: float) -> str:
    counts = Counter(record.status for record in records)
    parts = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"Trials after {seconds / 60:.1f} min: {parts or 'none'}"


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
    return f"{line}: {_scores(run, last)}, NLL {last.nll:.3f}"


def _scores(run: Run, evaluation: Evaluation) -> str:
    scored = f"{run.dev} sample" if evaluation.sample else run.dev
    return f"{scored} score {evaluation.score:.2f}, F1 {evaluation.f1:.2f}"
