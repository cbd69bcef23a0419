"""Bounding a run's disk use."""

from contextlib import suppress

from filelock import FileLock, Timeout
from pydantic import BaseModel

from qa_models.config.start import STARTS
from qa_models.errors import InputError
from qa_models.files.storage import Stored, lock_of
from qa_models.training.checkpoint import CHECKPOINT
from qa_models.training.progress import STATE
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
        if folder.resolve() not in needed:
            run.mirror.remove(folder / CHECKPOINT)

    # A trial that has taken one of these holds it in its own state; others can compute it again.
    for path in run.mirror.newest_first(run.folder / PRETRAINING)[keep:]:
        with suppress(Timeout), FileLock(lock_of(path), blocking=False):
            run.mirror.remove(path)


def sweep(run: Run) -> None:
    """Remove what stopped or killed workers left behind, while none is alive."""
    for record in run.trials.values():
        if record.settled:
            folder = run.trial_folder(record.number)
            for path in [folder / STATE, *folder.glob(".*.partial")]:
                run.mirror.remove(path)
    wanted = {run.folder / start.file for start in run.plan.starts.values()}
    for path in set(run.mirror.newest_first(run.folder / STARTS)) - wanted:
        run.mirror.remove(path)  # it was timed, and found too slow
    prune(run)
