"""Run, resume or extend a search for the best question-answering model."""

import argparse
import os
import shlex
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.cli.command import DONE, FAILED, INTERRUPTED, run
from qa_models.cli.options import invocation, open_data, output_folder, same_command
from qa_models.console import heartbeat, say, show
from qa_models.errors import is_disk_full
from qa_models.files.storage import check_output_folder, locked
from search.cli.arguments import make_parser
from search.cli.hangup import outlive_terminal
from search.cli.request import limits_of, request_of
from search.runs.plan import PLAN, Plan

if TYPE_CHECKING:
    from search.ablation.effects import Ablation
    from search.execution.compute.resources import Compute
    from search.execution.interrupt import Reason
    from search.runs.folder import RunFolder
    from search.storage.store import Store


def main() -> None:
    run(make_parser(__doc__), _search)


@heartbeat(lambda: "Preparing, or writing the report.")
def _search(arguments: argparse.Namespace) -> int:
    resumed = arguments.out and not arguments.storage and (arguments.out / PLAN).exists()
    request = request_of(arguments, Plan.read(arguments.out / PLAN) if resumed else None)
    limits = limits_of(arguments, request)
    out = output_folder(arguments, Path(request.space).stem)
    if not arguments.storage:
        check_output_folder(out, PLAN)
    if arguments.address:
        outlive_terminal()

    from search.runs.folder import RunFolder
    from search.runs.remote import held_copy, working_copy
    from search.storage.store import StorageError, Store
    from search.storage.synced_folder import SyncedFolder

    store = Store.at(arguments.storage, out.resolve().name) if arguments.storage else None
    compute = _compute(arguments, store)

    from qa_models.data.sources.opening import origin_of
    from search.ablation.effects import measure
    from search.cli.dry_run import preview
    from search.driver import search
    from search.planning import open_starts

    with ExitStack() as held:
        opened = working_copy if arguments.dry_run else held_copy
        files = held.enter_context(opened(store)) if store else SyncedFolder(out)
        folder = files.path
        plan = Plan.read(folder / PLAN) if (folder / PLAN).exists() else None
        request, starts = open_starts(request_of(arguments, plan), folder, plan)
        base = request.requested
        corpus = open_data(arguments, base, request.start_of(base), folder)
        if not arguments.dry_run:
            held.enter_context(locked(folder))
        request = request.on(corpus, origin_of(arguments.data, folder))
        if exists := (folder / PLAN).exists():
            request.check_continues(Plan.read(folder / PLAN), files.shown())
        say(corpus.describe())
        if arguments.dry_run:
            earlier = RunFolder(folder) if exists else None
            lines = preview(
                earlier, request, starts, corpus, limits, compute, timed=not arguments.address
            )
            print(*lines, sep="\n")
            return DONE

        again = same_command(arguments, out)
        try:
            run, reason = search(files, request, starts, corpus, limits, compute)
        except Exception as error:
            if is_disk_full(error):
                return _ended_early("full disk", again)
            if not isinstance(error, StorageError):
                raise
            say(str(error))
            return _ended_early("lost storage", again)
        ablation = measure(run) if limits.confirm else None
        _show(run, ablation)
        return _ended_early(reason, again) if reason else _conclude(run, ablation, again)


def _compute(arguments: argparse.Namespace, store: Store | None) -> Compute:
    """This comes before any other import of Ray, as the two need it set up differently."""
    sizes = arguments.cpus_per_trial, arguments.gpus_per_trial
    if arguments.address:
        from search.execution.compute.cluster import Cluster

        return Cluster(arguments.address, store, *sizes)
    from search.execution.compute.local_ray import ThisMachine

    return ThisMachine(*sizes)


def _show(run: RunFolder, ablation: Ablation | None) -> None:
    from search.ablation.tables import MARKDOWN, markdown
    from search.report.comparison import comparison
    from search.report.html.page import REPORT
    from search.report.terminal import leaderboard
    from search.report.trials_csv import TABLE
    from search.runs.folder import RECORD, trial_file

    shown = run.files.shown
    show(comparison(run) if run.plan.definition.compare else leaderboard(run))
    if ablation:
        print(f"\n{markdown(run, ablation)}\nAblation: {shown(MARKDOWN)}", end="")
    print(f"\nAll trials: {shown(TABLE)}\nReport: {shown(REPORT)}")
    for record in [record for record in run.trials.values() if record.status == "failed"][-3:]:
        say(f"Trial {record.number} failed: {record.cause}")
        say(f"  Its traceback is in {shown(trial_file(record.number, RECORD))}")


def _ended_early(reason: Reason, again: str) -> int:
    messages = {
        "signal": "Interrupted. To go on",
        "full disk": "The disk is full. Free some space or lower --keep, then go on",
        "failures": "Trials keep failing, so the search has ended. To try them again",
        "lost storage": "The storage is out of reach, or another search took the run. To go on",
    }
    say(f"{messages[reason]}: {again}")
    return INTERRUPTED if reason == "signal" else FAILED


def _conclude(run: RunFolder, ablation: Ablation | None, again: str) -> int:
    interrupted = any(record.status == "interrupted" for record in run.contenders)
    if ablation and ablation.failed:
        say(f"The ablation lacks {ablation.failed} trials that failed. To try them again: {again}")
        return FAILED
    if ablation.outstanding if ablation else interrupted:
        print(f"Time ran out with trials unfinished. To go on, raise --time in: {again}")
    if not run.has_checkpoint:
        say("No trial got as far as a checkpoint, so there is nothing to ensemble.")
        return FAILED
    print(f"Next: {shlex.join([*_ensemble_command(), run.files.shown()])}")
    return DONE


def _ensemble_command() -> list[str]:
    """Spelled as this command was: a script in a checkout, or an installed program."""
    program = Path(sys.argv[0])
    if program.suffix == ".py":
        return invocation(os.path.relpath(program.resolve().parents[1] / "ensemble" / "select.py"))
    return invocation(str(program.with_name("qa-ensemble")))
