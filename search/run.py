"""Run, resume or extend a search for the best question-answering model."""

import os
import sys

if __name__ == "__main__" and not __package__:
    # Run as a script: import from the project's root, not from this folder.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120

import argparse
import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.cli.command import DONE, FAILED, INTERRUPTED, Parser, positive, run, say
from qa_models.cli.options import (
    add_training_options,
    invocation,
    output_folder,
    same_command,
    settings,
)
from qa_models.config import Config
from qa_models.errors import InputError
from qa_models.recipes import recipe
from qa_models.storage import check_output_folder, locked
from search.papers import PAPERS, Papers
from search.spaces import SPACES, Space

if TYPE_CHECKING:
    from search.driver import Outcome

DEFAULT_BASE, DEFAULT_TRIALS = "fast", 20
MOST_SEEDS = 100
_SPACES = (*SPACES, PAPERS)
_SECONDS = {"d": 86_400, "h": 3600, "m": 60, "s": 1}


def main() -> None:
    parser = Parser("qa-search", __doc__)
    add = parser.add_argument
    add("--space", default="ablation", help=f"{', '.join(_SPACES)} (default: %(default)s)")
    add(
        "--base",
        metavar="RECIPE",
        help=f"the recipe that trials vary; see qa-train --list (default: {DEFAULT_BASE})",
    )
    add("--seeds", type=positive, metavar="N", help="of each recipe in --space papers (default: 1)")
    add(
        "--trials",
        type=positive,
        metavar="N",
        help=f"trials in all (default: {DEFAULT_TRIALS}; no limit with --time or for papers)",
    )
    add("--time", type=duration, metavar="90m", help="time in all, such as 45s, 90m or 1h30m")
    add_training_options(parser)
    add("--cpus-per-trial", type=positive, metavar="N", help="(default: share out the cores)")
    add("--gpus-per-trial", type=_share, metavar="X", help="from 0 to 1 (default: 1, if any)")
    run(parser, _search)


def duration(text: str) -> float:
    part = r"(\d+(?:\.\d+)?)([dhms])"
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(part, text))
    if not re.fullmatch(f"({part})+", text) or not seconds:
        raise argparse.ArgumentTypeError(f"expected a time such as 45s, 90m or 1h30m, not {text!r}")
    return seconds


def _share(text: str) -> float:
    if not re.fullmatch(r"0|1(\.0*)?|0?\.\d{1,4}", text):
        raise argparse.ArgumentTypeError(f"expected a share of one GPU, from 0 to 1, not {text!r}")
    return float(text)


def _base_and_fixed(arguments: argparse.Namespace) -> tuple[Config, list[str]]:
    """The base recipe with the command line's settings, and the axes that those fix."""
    given = settings(arguments)
    if arguments.space not in _SPACES:
        raise InputError(f"unknown space {arguments.space!r}; choose from {', '.join(_SPACES)}")
    if arguments.space == PAPERS:
        if arguments.base:
            raise InputError("--space papers runs its own recipes; leave --base out, or use --set")
        if arguments.seeds and arguments.seeds > MOST_SEEDS:
            raise InputError(f"--seeds is how many to run, at most {MOST_SEEDS}; see also --seed")
        return Papers(given).configs()[0], []
    if arguments.seeds:
        raise InputError("--seeds is for --space papers; use --seed to change a search's seed")
    base = recipe(arguments.base or DEFAULT_BASE).changed(given)
    return base, [name for name in Space.named(arguments.space, base).columns if name in given]


def _search(arguments: argparse.Namespace) -> int:
    given, papers = settings(arguments), arguments.space == PAPERS
    base, fixed = _base_and_fixed(arguments)
    folder = output_folder(arguments, arguments.space)

    from qa_models.data.sources import open_corpus
    from search.records import PLAN, Plan, Request

    check_output_folder(folder, PLAN)

    from search.driver import Limits, search
    from search.resources import Machine, allocate

    machine = Machine.detect()
    allocation = allocate(machine, arguments.cpus_per_trial, arguments.gpus_per_trial)
    corpus = open_corpus(arguments.data, arguments.vectors)
    request = Request(
        space=arguments.space,
        seed=base.seed,
        fixed=fixed,
        requested=base,
        source=corpus.manifest.source,
        settings=given if papers else {},
    )
    limits = Limits(
        trials=arguments.trials or (None if arguments.time or papers else DEFAULT_TRIALS),
        seeds=arguments.seeds or 1,
        seconds=arguments.time,
        fit_epochs="epochs" not in given,
    )
    with locked(folder):
        if (folder / PLAN).exists():
            request.check_continues(Plan.read(folder / PLAN), folder)
        say(corpus.describe())
        outcome = search(folder, request, corpus, limits, machine, allocation)
    return _conclude(outcome, arguments)


def _conclude(outcome: "Outcome", arguments: argparse.Namespace) -> int:
    from rich.console import Console

    from search.comparison import comparison
    from search.display import cause, leaderboard
    from search.records import RECORD, TABLE

    run, records = outcome.run, outcome.run.trials.values()
    table = comparison(run) if run.plan.space == PAPERS else leaderboard(run)
    Console(width=None if sys.stdout.isatty() else 160).print(table)
    print(f"\nAll trials: {run.folder / TABLE}")
    failed = [record for record in records if record.status == "failed"]
    for record in failed[-3:]:
        say(f"Trial {record.number} failed: {cause(record)}")
        say(f"  Its traceback is in {run.trial_folder(record.number) / RECORD}")

    again = same_command(arguments, run.folder)
    if outcome.interrupted:
        say(f"Interrupted. To go on: {again}")
        return INTERRUPTED
    if outcome.gave_up:
        say(f"Trials keep failing, so the search has ended. To try them again: {again}")
        return FAILED
    if any(record.status == "interrupted" for record in records):
        print(f"Time ran out with trials unfinished. To go on, raise --time in: {again}")
    if not any(record.progress.best for record in records):
        say("No trial got as far as a checkpoint, so there is nothing to ensemble.")
        return FAILED
    print(f"Next: {shlex.join([*_ensemble_command(), str(run.folder)])}")
    return DONE


def _ensemble_command() -> list[str]:
    """Spelled as this command was: a script in a checkout, or an installed program."""
    program = Path(sys.argv[0])
    if program.suffix == ".py":
        return invocation(os.path.relpath(program.resolve().parents[1] / "ensemble" / "select.py"))
    return invocation(str(program.with_name("qa-ensemble")))


if __name__ == "__main__":
    main()
