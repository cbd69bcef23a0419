"""Choose an ensemble on dev and write the submission."""

import os
import sys

if __name__ == "__main__" and not __package__:
    # Run as a script, this file would hide the standard library's `select` from `subprocess`
    # and torch. So its folder leaves the path before anything else is imported.
    sys.path[0] = os.path.dirname(os.path.dirname(os.path.realpath(__file__)))  # noqa: PTH120

import argparse
from pathlib import Path

from qa_models.cli.command import DONE, Parser, positive, run
from qa_models.cli.options import RUNS
from qa_models.scoring import Scores


def main() -> None:
    parser = Parser("qa-ensemble", __doc__)
    parser.add_argument(
        "runs",
        nargs="*",
        type=Path,
        metavar="RUN",
        help="folders of qa-search or qa-train; the result goes into the first "
        f"(default: the newest search in {RUNS}/)",
    )
    parser.add_argument(
        "--top",
        type=positive,
        default=10,
        metavar="K",
        help="choose among this many of the best checkpoints (default: %(default)s)",
    )
    run(parser, _ensemble)


def _ensemble(arguments: argparse.Namespace) -> int:
    from ensemble.build import DEV_SUBMISSION, TEST_SUBMISSION, build
    from ensemble.candidates import newest_run
    from search.records import ENSEMBLE

    runs = arguments.runs or [newest_run()]
    folder = runs[0] / ENSEMBLE
    summary = build(runs, arguments.top, folder)

    print(f"Members (no-answer threshold {summary.threshold:.2f}):")
    for member in summary.members:
        print(
            f"  {member.weight:.2f} x {member.checkpoint}: {member.epochs:.2f} epochs, "
            f"tuned F1 {member.tuned_f1:.2f}"
        )
    print(f"{'Demo dev' if summary.demo else 'Dev'} scores on {summary.questions:,} questions:")
    for label, scores in {
        "ensemble, chosen on these questions": summary.dev,
        "ensemble, cross-fitted by article": summary.cross_fitted,
        "best single model, cross-fitted": summary.best_single_cross_fitted,
    }.items():
        print(f"  {label:<37}{Scores(**scores) if scores else 'needs two dev articles or more'}")
    print("Checkpoints were also ranked on dev, so even a cross-fitted score leans high.")
    print(f"Submissions: {folder / TEST_SUBMISSION} and {folder / DEV_SUBMISSION}")
    return DONE


if __name__ == "__main__":
    main()
