"""Deleting old checkpoints and leftovers, to bound a run's disk use."""

from contextlib import suppress

from filelock import FileLock, Timeout
from pydantic import BaseModel

from qa_models.config.start import STARTS
from qa_models.errors import InputError
from qa_models.files.storage import Stored, lock_of
from qa_models.training.checkpoints.files import CHECKPOINT
from qa_models.training.progress import STATE
from search.runs.folder import PRETRAINING, SUMMARY_FILE, RunFolder, trial_file
from search.runs.records import best_first


class _Member(BaseModel):
    checkpoint: str


class _Summary(Stored):
    members: list[_Member]


def remove_old_checkpoints(run: RunFolder) -> None:
    """Keep the best checkpoints, every unfinished trial's, and those of the saved ensemble."""
    keep, files, summary = run.plan.keep, run.files, run.folder / SUMMARY_FILE
    if keep is None:
        return
    if surplus := best_first(record for record in run.trials.values() if record.finished)[keep:]:
        files.pull([SUMMARY_FILE])  # qa-ensemble may have run meanwhile
        try:
            members = _Summary.read(summary).members if summary.exists() else []
        except InputError:
            return  # what it needs is unknown, and that is no reason to end a search
        needed = {(run.folder / member.checkpoint).resolve() for member in members}
        for name in (trial_file(record.number, CHECKPOINT) for record in surplus):
            if (run.folder / name).resolve() not in needed:
                files.remove(name)

    # A trial that has taken one of these holds it in its own state; others can compute it again.
    for name in _weights_in(run, PRETRAINING)[keep:]:
        with suppress(Timeout), FileLock(lock_of(run.folder / name), blocking=False):
            files.remove(name)


def remove_leftovers(run: RunFolder) -> None:
    """Of stopped or killed workers, while none is alive."""
    for number in (record.number for record in run.trials.values() if record.finished):
        partial = run.trial_folder(number).glob(".*.partial")
        for name in [STATE, *(path.name for path in partial)]:
            run.files.remove(trial_file(number, name))
    for name in set(_weights_in(run, STARTS)) - {start.file for start in run.plan.starts.values()}:
        run.files.remove(name)  # it was timed, and found too slow
    remove_old_checkpoints(run)


def _weights_in(run: RunFolder, folder: str) -> list[str]:
    return [name for name in run.files.names(folder) if name.endswith(".safetensors")]
