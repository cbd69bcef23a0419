"""From a search's options to its outcome. Ray changes the process that this runs in, for good."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from qa_models.calls.settings import open_data
from qa_models.console import heartbeat, say
from qa_models.errors import is_disk_full
from qa_models.files.storage import check_output_folder, locked
from search.calls.options import SearchOptions
from search.calls.request import limits_of, request_of
from search.runs.limits import Limits
from search.runs.plan import PLAN, Plan, Request

if TYPE_CHECKING:
    from qa_models.data.corpus import Corpus
    from search.ablation.effects import Ablation
    from search.execution.compute.resources import Compute
    from search.execution.interrupt import Reason
    from search.planning import Starts
    from search.runs.folder import RunFolder
    from search.storage.store import Store
    from search.storage.synced_folder import SyncedFolder

_EARLY_ENDS: dict[Reason, str] = {
    "signal": "Interrupted. To go on",
    "full disk": "The disk is full. Free some space or lower --keep, then go on",
    "failures": "Trials keep failing, so the search has ended. To try them again",
    "lost storage": "The storage is out of reach, or another search took the run. To go on",
    "bad GPU": "A node cannot use its GPU. Mend or remove that node, then go on",
}


@dataclass(frozen=True)
class Outcome:
    place: str  # the run's folder, or its address in shared storage
    run: RunFolder | None = None  # unless its disk or storage has failed
    reason: Reason | None = None  # why it ended early
    ablation: Ablation | None = None

    def problem(self, again: str) -> str | None:
        """What keeps the search from being a success. `again` is how to go on with it."""
        if self.reason:
            return f"{_EARLY_ENDS[self.reason]}: {again}"
        if self.ablation and (failed := self.ablation.failed):
            return f"The ablation lacks {failed} trials that failed. To try them again: {again}"
        if not (self.run and self.run.has_checkpoint):
            return "No trial got as far as a checkpoint, so there is nothing to ensemble."
        return None

    @property
    def out_of_time(self) -> bool:
        if self.reason or not self.run:
            return False
        if self.ablation:
            return bool(self.ablation.outstanding) and not self.ablation.failed
        return any(record.status == "interrupted" for record in self.run.contenders)


class _Opened(NamedTuple):
    files: SyncedFolder
    request: Request
    starts: Starts
    corpus: Corpus
    limits: Limits
    compute: Compute


@contextmanager
def searched(options: SearchOptions, out: Path) -> Iterator[Outcome]:
    """The run is held, and its files can be read, until the block ends."""
    with _opened(options, out) as opened:
        yield _outcome(opened)


def dry_run(options: SearchOptions, out: Path) -> str:
    with _opened(options, out) as (files, request, starts, corpus, limits, compute):
        from search.calls.dry_run import preview
        from search.runs.folder import RunFolder

        earlier = RunFolder(files.path) if (files.path / PLAN).exists() else None
        timed = not options.address
        return "\n".join(preview(earlier, request, starts, corpus, limits, compute, timed=timed))


@contextmanager
def _opened(options: SearchOptions, out: Path) -> Iterator[_Opened]:
    with ExitStack() as held:
        held.enter_context(heartbeat(lambda: "Preparing, or writing the report."))
        held.enter_context(options.code.in_use())
        limits = limits_of(options, request_of(options, None if options.storage else _plan_in(out)))
        if not options.storage:
            check_output_folder(out, PLAN)

        from search.runs.remote import held_copy, working_copy
        from search.storage.store import Store
        from search.storage.synced_folder import SyncedFolder

        store = Store.at(options.storage, out.resolve().name) if options.storage else None
        compute = _compute(options, store)

        from qa_models.models.word.encoders.own import try_out
        from search.planning import open_starts

        copy_of = working_copy if options.dry_run else held_copy
        files = held.enter_context(copy_of(store)) if store else SyncedFolder(out)
        plan = _plan_in(folder := files.path)
        request, starts = open_starts(request_of(options, plan), folder, plan)
        base = request.requested
        try_out(request.own_layers, base.width)
        corpus, origin = open_data(options, base, request.start_of(base), folder)
        if not options.dry_run:
            held.enter_context(locked(folder))
        request = request.on(corpus, origin)
        if plan := _plan_in(folder):
            request.check_continues(plan, files.shown())
        say(corpus.describe())
        yield _Opened(files, request, starts, corpus, limits, compute)


def _plan_in(folder: Path) -> Plan | None:
    return Plan.read(folder / PLAN) if (folder / PLAN).exists() else None


def _compute(options: SearchOptions, store: Store | None) -> Compute:
    """This comes before any other import of Ray, as the two need it set up differently."""
    sizes = options.cpus_per_trial, options.gpus_per_trial
    if options.address:
        from search.execution.compute.cluster import Cluster

        return Cluster(options.address, store, *sizes)
    from search.execution.compute.local_ray import ThisMachine

    return ThisMachine(*sizes)


def _outcome(opened: _Opened) -> Outcome:
    from search.ablation.effects import measure
    from search.driver import search
    from search.runs.folder import RECORD, trial_file
    from search.storage.store import StorageError

    shown = opened.files.shown
    try:
        run, reason = search(*opened)
    except Exception as error:
        if is_disk_full(error):
            return Outcome(shown(), reason="full disk")
        if not isinstance(error, StorageError):
            raise
        say(str(error))
        return Outcome(shown(), reason="lost storage")
    for record in [record for record in run.trials.values() if record.status == "failed"][-3:]:
        say(f"Trial {record.number} failed: {record.cause}")
        say(f"  Its traceback is in {shown(trial_file(record.number, RECORD))}")
    return Outcome(shown(), run, reason, measure(run) if opened.limits.confirm else None)
