"""A search as a person follows it: a live table, or a line for each event in a log."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import box
from rich.console import Console
from rich.live import Live
from rich.table import Table
from rich.text import Text

from qa_models.cli.command import say
from qa_models.config import listed
from search.records import Run, TrialRecord, best_first
from search.spaces.compared import Recipes

ROWS = 12
SAMPLED = "* On a sample of dev, and with no checkpoint."
_COLOURS = {"running": "cyan", "completed": "green", "diverged": "red", "failed": "red"}


@contextmanager
def live_view(run: Run) -> Iterator[Callable[[TrialRecord], None]]:
    """Yield the function to call whenever a trial's record changes."""
    console = Console(stderr=True)
    if console.is_terminal:
        with Live(console=console, auto_refresh=False, transient=True) as live:
            drawn = 0.0

            def draw(_: TrialRecord) -> None:
                nonlocal drawn
                if time.monotonic() > drawn + 0.5:
                    live.update(leaderboard(run), refresh=True)
                    drawn = time.monotonic()

            yield draw
        return

    shown: dict[int, object] = {}

    def log(record: TrialRecord) -> None:
        state = record.stage[:2]
        if shown.get(record.number) != state:
            shown[record.number] = state
            say(_event(run, record))

    yield log


def leaderboard(run: Run) -> Table:
    """The running trials and the best of the others, best first."""
    running = [record for record in run.trials.values() if record.status == "running"]
    others = best_first(record for record in run.contenders if record.status != "running")
    shown = [*best_first(running)[: 2 * ROWS], *others[: max(3, ROWS - len(running))]]
    table = Table(
        title=f"{run.dev.capitalize()} scores of each trial's best checkpoint",
        caption=tally(run) + f". {SAMPLED}" * any(map(is_sampled, run.contenders)),
        box=box.SIMPLE_HEAD,
        pad_edge=False,
        collapse_padding=True,
    )
    for name in ("trial", "status", "epochs", "score", "F1", "EM", "min"):
        table.add_column(name, justify="left" if name == "status" else "right", no_wrap=True)
    table.add_column("changes to the base", overflow="fold")
    for record in best_first([*shown, *(start for start in run.starts if start not in shown)]):
        best = record.progress.best
        table.add_row(
            str(record.number),
            record.status,
            f"{record.epochs:.2f}",
            *(
                [f"{x:.2f}{'*' * bool(best.sample)}" for x in (best.score, best.f1, best.em)]
                if best
                else [""] * 3
            ),
            f"{record.progress.seconds / 60:.1f}",
            Text(changes(run, record)),
            style=_COLOURS.get(record.status),
        )
    return table


def is_sampled(record: TrialRecord) -> bool:
    return bool(record.progress.evaluations) and not record.progress.has_checkpoint


def tally(run: Run) -> str:
    counts = Counter(record.status for record in run.trials.values())
    parts = ", ".join(f"{count} {status}" for status, count in counts.items())
    return f"Trials after {run.plan.seconds / 60:.1f} min: {parts or 'none'}"


def changes(run: Run, record: TrialRecord) -> str:
    if record.purpose == "start":
        return f"{record.config.start_from} as it came"
    if isinstance(run.space, Recipes):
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
