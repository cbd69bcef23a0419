"""One start of a run: plan or reopen it, then train what the policy asks for."""

import time
from functools import partial
from pathlib import Path

from qa_models.config import Config
from qa_models.config.code import named_code
from qa_models.console import say
from qa_models.data.corpus import Corpus
from search.execution.compute.resources import Compute, thin_out
from search.execution.interrupt import Interrupt, Reason
from search.execution.supervisor import Supervisor
from search.execution.timing import costs_on_workers, costs_that_fit, subjects_of
from search.execution.tuning import run_trials
from search.execution.worker import Setting
from search.execution.workspace import RunLocation
from search.planning import Starts, demand_of, new_plan
from search.report.terminal import live_view
from search.report.writer import ReportWriter
from search.runs.cleanup import remove_leftovers
from search.runs.folder import RunFolder
from search.runs.limits import Clock, Limits
from search.runs.plan import PLAN, Request
from search.runs.remote import share_corpus, share_start
from search.scheduling.budget import Cost, Situation
from search.scheduling.policy import surplus
from search.spaces.axes import Options
from search.storage.synced_folder import SyncedFolder


def search(
    files: SyncedFolder,
    request: Request,
    starts: Starts,
    corpus: Corpus,
    limits: Limits,
    compute: Compute,
) -> tuple[RunFolder, Reason | None]:
    """The run, and why it ended early if it did.

    The caller holds the run, and has checked that `request` continues it.
    """
    run = RunFolder(files) if (files.path / PLAN).exists() else None
    compute.reserve(demand_of(request, corpus, limits))
    location = RunLocation(
        run=files.store or files.path.absolute(), fingerprint=corpus.manifest.fingerprint
    )
    started, interrupt = time.time(), Interrupt()
    with compute.running() as scratch:
        share_corpus(files, corpus)
        origin = time.time() if compute.waits else started
        clock = Clock(limits.seconds, origin - (run.plan.seconds if run else 0))
        if run is None:
            timed = location if files.store else corpus.folder.absolute()
            measure = partial(_measure, compute, timed, files)
            plan, starts = new_plan(request, starts, corpus, limits, compute, measure)
            plan.write(files.path / PLAN)
            run = RunFolder(files)
        _make_ready(run, request, starts, limits, compute.slots())
        say(
            f"Searching in {files.shown()}: trials of {run.plan.epochs:g} epochs, "
            f"{compute.allocation}."
        )
        corpus, writer = corpus.kept_in(files.path), ReportWriter(run, clock)
        setting = Setting(location=location, starts=run.plan.starts, code=named_code())

        def situation() -> Situation:
            sizes = len(corpus.train), len(corpus.dev)
            return Situation(limits, clock.seconds, compute.slots(), *sizes)

        try:
            with interrupt.catching_signals(), live_view(run, limits, clock) as view:
                supervisor = Supervisor(
                    run,
                    clock,
                    situation,
                    interrupt,
                    [writer, view],
                    crowded=partial(thin_out, compute),
                    sure_of_workers=not compute.waits,
                )
                run_trials(supervisor, setting, compute, scratch)
        finally:
            run.mark_interrupted()
            writer.finish()
    return run, interrupt.reason


def _measure(
    compute: Compute,
    source: RunLocation | Path,
    files: SyncedFolder,
    configs: list[Config],
    starts: Starts,
) -> list[Cost]:
    subjects = subjects_of(configs, starts)
    for start in filter(None, (start for _, start in subjects)):
        share_start(files, start)
    return costs_that_fit(compute, partial(costs_on_workers, subjects, source))


def _make_ready(
    run: RunFolder, request: Request, starts: Starts, limits: Limits, slots: int
) -> None:
    # A trial with no budget for each start that already answers, which the others must beat.
    for name, start in () if run.trials else run.plan.starts.items():
        if start.has_head:
            changes = {"start_from": name, "dropped_layers": 0}
            options: Options = {"start_from": name} if "start_from" in run.space.columns else {}
            run.add("start", options, run.space.base.changed(changes), budget=0)
    for name, weights in starts.items():
        share_start(run.files, weights if run.files.store else weights.kept_in(run.folder))
        say(weights.record.describe(name))
    # Before anything is written, as a lower --keep may be what makes room.
    run.amend(
        keep=limits.keep or run.plan.keep,
        origin=request.origin or run.plan.origin,
        settings=request.settings,
    )
    for record in surplus(run, slots):
        run.update(record.number, status="stopped")
    remove_leftovers(run)
    run.mark_interrupted()
    run.files.sync()
