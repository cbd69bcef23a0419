"""Run, resume or extend a search for the best question-answering model."""

import os
import sys

if __name__ == "__main__" and not __package__:
    # Run as a script: import from the project's root, not from this folder.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120

import argparse
import shlex
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.cli.command import DONE, FAILED, INTERRUPTED, run, say
from qa_models.cli.options import invocation, open_data, output_folder, same_command
from qa_models.errors import is_disk_full
from qa_models.files.storage import check_output_folder, locked
from search.arguments import limits_of, make_parser, request_of
from search.cluster.terminal import outlive_terminal
from search.plan import PLAN, Plan

if TYPE_CHECKING:
    from search.ablation.effects import Ablation
    from search.cluster.store import Store
    from search.interrupt import Reason
    from search.records import Run
    from search.resources import Compute


def main() -> None:
    run(make_parser(__doc__), _search)


def _search(arguments: argparse.Namespace) -> int:
    resumed = arguments.out and not arguments.storage and (arguments.out / PLAN).exists()
    request = request_of(arguments, Plan.read(arguments.out / PLAN) if resumed else None)
    limits = limits_of(arguments, request)
    out = output_folder(arguments, Path(request.space).stem)
    if not arguments.storage:
        check_output_folder(out, PLAN)
    if arguments.address:
        outlive_terminal()

    from search.cluster.store import StorageError, Store
    from search.cluster.stored_run import stored_run, working_copy
    from search.mirror import Mirror
    from search.records import Run

    store = Store.at(arguments.storage, out.resolve().name) if arguments.storage else None
    compute = _compute(arguments, store)

    from qa_models.data.sources import origin_of
    from search.ablation.effects import measure
    from search.driver import search
    from search.planning import open_starts
    from search.preview import preview

    with ExitStack() as held:
        folder, mirror = out, Mirror()
        if store and arguments.dry_run:
            folder = held.enter_context(working_copy(store))
        elif store:
            folder, mirror = held.enter_context(stored_run(store))
        plan = Plan.read(folder / PLAN) if (folder / PLAN).exists() else None
        request, starts = open_starts(request_of(arguments, plan), folder, plan)
        base = request.requested
        corpus = open_data(arguments, base, request.start_of(base), folder)
        if not arguments.dry_run:
            held.enter_context(locked(folder))
        request = request.on(corpus, origin_of(arguments.data, folder))
        if exists := (folder / PLAN).exists():
            request.check_continues(Plan.read(folder / PLAN), str(store or folder))
        say(corpus.describe())
        if arguments.dry_run:
            earlier = Run(folder) if exists else None
            lines = preview(
                earlier, request, starts, corpus, limits, compute, timed=not arguments.address
            )
            print(*lines, sep="\n")
            return DONE

        again = same_command(arguments, out)
        try:
            run, reason = search(folder, mirror, request, starts, corpus, limits, compute)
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
        from search.cluster.joining import Cluster

        return Cluster(arguments.address, store, *sizes)
    from search.local_ray import ThisMachine

    return ThisMachine(*sizes)


def _show(run: Run, ablation: Ablation | None) -> None:
    from rich.console import Console

    from search.ablation.tables import MARKDOWN, markdown
    from search.comparison import comparison
    from search.display import leaderboard
    from search.records import RECORD
    from search.report.page import REPORT
    from search.table import TABLE

    shown = run.mirror.shown
    table = comparison(run) if run.plan.definition.compare else leaderboard(run)
    Console(width=None if sys.stdout.isatty() else 160).print(table)
    if ablation:
        print(f"\n{markdown(run, ablation)}\nAblation: {shown(run.folder / MARKDOWN)}", end="")
    print(f"\nAll trials: {shown(run.folder / TABLE)}\nReport: {shown(run.folder / REPORT)}")
    for record in [record for record in run.trials.values() if record.status == "failed"][-3:]:
        say(f"Trial {record.number} failed: {record.cause}")
        say(f"  Its traceback is in {shown(run.trial_folder(record.number) / RECORD)}")


def _ended_early(reason: Reason, again: str) -> int:
    messages = {
        "signal": "Interrupted. To go on",
        "full disk": "The disk is full. Free some space or lower --keep, then go on",
        "failures": "Trials keep failing, so the search has ended. To try them again",
        "lost storage": "The storage is out of reach, or another search took the run. To go on",
    }
    say(f"{messages[reason]}: {again}")
    return INTERRUPTED if reason == "signal" else FAILED


def _conclude(run: Run, ablation: Ablation | None, again: str) -> int:
    interrupted = any(record.status == "interrupted" for record in run.contenders)
    if ablation and ablation.failed:
        say(f"The ablation lacks {ablation.failed} trials that failed. To try them again: {again}")
        return FAILED
    if ablation.outstanding if ablation else interrupted:
        print(f"Time ran out with trials unfinished. To go on, raise --time in: {again}")
    if not run.has_checkpoint:
        say("No trial got as far as a checkpoint, so there is nothing to ensemble.")
        return FAILED
    print(f"Next: {shlex.join([*_ensemble_command(), run.mirror.shown(run.folder)])}")
    return DONE


def _ensemble_command() -> list[str]:
    """Spelled as this command was: a script in a checkout, or an installed program."""
    program = Path(sys.argv[0])
    if program.suffix == ".py":
        return invocation(os.path.relpath(program.resolve().parents[1] / "ensemble" / "select.py"))
    return invocation(str(program.with_name("qa-ensemble")))


if __name__ == "__main__":
    main()
