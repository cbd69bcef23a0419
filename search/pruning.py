"""Bounding a run's disk use."""

from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout
from pydantic import BaseModel

from qa_models.checkpoint import CHECKPOINT
from qa_models.errors import InputError
from qa_models.progress import STATE
from qa_models.storage import Stored
from search.records import ENSEMBLE, PRETRAINING, SUMMARY, Run, best_first


class _Member(BaseModel):
    checkpoint: str


class _Summary(Stored):
    members: list[_Member]


def prune(run: Run) -> None:
    """Keep the best checkpoints, every unfinished trial's, and those of the saved ensemble."""
    keep = run.plan.keep
    if keep is None:
        return
    settled = best_first(record for record in run.trials.values() if record.settled)
    summary = run.folder / ENSEMBLE / SUMMARY
    try:
        members = _Summary.read(summary).members if summary.exists() else []
    except InputError:
        return  # what it needs is unknown, and that is no reason to end a search
    needed = {(run.folder / member.checkpoint).resolve().parent for member in members}
    for folder in (run.trial_folder(record.number) for record in settled[keep:]):
        if (folder / CHECKPOINT).exists() and folder.resolve() not in needed:
            (folder / CHECKPOINT).unlink()

    # A trial that has taken one of these holds it in its own state; others can compute it again.
    shared = (run.folder / PRETRAINING).glob("*.safetensors")
    for path in sorted(shared, key=lambda path: -path.stat().st_mtime_ns)[keep:]:
        with suppress(Timeout), FileLock(path.with_name(f".{path.stem}.lock"), blocking=False):
            path.unlink()


def sweep(run: Run) -> None:
    """Remove what a killed search left behind, while no worker is alive."""
    for record in run.trials.values():
        if record.settled:
            _remove(run.trial_folder(record.number), STATE, ".*.partial")
    prune(run)


def _remove(folder: Path, *patterns: str) -> None:
    for pattern in patterns:
        for path in folder.glob(pattern):
            path.unlink()
