"""Run, resume or extend a search for the best question-answering model."""

import argparse
import os
import shlex
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from qa_models.cli.command import DONE, FAILED, INTERRUPTED, run
from qa_models.cli.hangup import outlive_terminal
from qa_models.cli.options import invocation, same_command
from qa_models.console import say, show
from search.calls.options import SearchOptions
from search.calls.searching import dry_run, searched
from search.cli.arguments import make_parser

if TYPE_CHECKING:
    from search.ablation.effects import Ablation
    from search.runs.folder import RunFolder


def main() -> None:
    run(make_parser(__doc__), _search)


def _search(arguments: argparse.Namespace) -> int:
    options = SearchOptions.of(vars(arguments))
    out = options.folder()
    if options.address:
        outlive_terminal()
    if options.dry_run:
        print(dry_run(options, out))
        return DONE
    again = same_command(arguments, out)
    with searched(options, out) as outcome:
        if run := outcome.run:
            _show(run, outcome.ablation)
        if outcome.out_of_time:
            print(f"Time ran out with trials unfinished. To go on, raise --time in: {again}")
        if problem := outcome.problem(again):
            say(problem)
            return INTERRUPTED if outcome.reason == "signal" else FAILED
        code = (word for path in arguments.code or () for word in ("--code", path))
        print(f"Next: {shlex.join([*_ensemble_command(), outcome.place, *code])}")
        return DONE


def _show(run: RunFolder, ablation: Ablation | None) -> None:
    from search.ablation.tables import MARKDOWN, markdown
    from search.report.comparison import comparison
    from search.report.html.page import REPORT
    from search.report.terminal import leaderboard
    from search.report.trials_csv import TABLE

    shown = run.files.shown
    show(comparison(run) if run.plan.definition.compare else leaderboard(run))
    if ablation:
        print(f"\n{markdown(run, ablation)}\nAblation: {shown(MARKDOWN)}", end="")
    print(f"\nAll trials: {shown(TABLE)}\nReport: {shown(REPORT)}")


def _ensemble_command() -> list[str]:
    """Spelled as this command was: a script in a checkout, or an installed program."""
    program = Path(sys.argv[0])
    if program.suffix == ".py":
        return invocation(os.path.relpath(program.resolve().parents[1] / "ensemble" / "select.py"))
    return invocation(str(program.with_name("qa-ensemble")))
